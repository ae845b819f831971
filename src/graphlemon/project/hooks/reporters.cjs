// Turns each JavaScript runner's results into lines of JSON, one for each case.
"use strict";
const { appendFileSync, existsSync, readFileSync, writeFileSync } = require("fs");
const { resolve } = require("path");
const { fileURLToPath } = require("url");
const { inspect } = require("util");

const REPORT = process.env.GRAPHLEMON_REPORT;
const { stringify } = JSON;

function record(id, status, file, errors = [], unloaded = false) {
  const failures = errors.map((error) => describe(error, file));
  appendFileSync(REPORT, `${stringify({ id, status, file, failures, unloaded })}\n`);
}

// Keeps a note of the tests that are under way, in case one of them hangs.
const running = new Set();
function track(name, isRunning) {
  running[isRunning ? "add" : "delete"](name);
  const lines = ["graphlemon was running these tests:", ...running, ""];
  writeFileSync(`${REPORT}.running`, lines.join("\n"));
}

function finish() {
  appendFileSync(REPORT, `# graphlemon: ${process.pid} ends\n`);
}

function describe(error, file) {
  const isError = error && typeof error.message === "string";
  if (!isError) {
    const text = typeof error === "string" ? error : inspect(error);
    return [text, ...statements(text, file)].join("\n");
  }
  const stack = String(error.stack || "");
  const compared = ["actual", "expected"]
    .filter((side) => error[side] !== undefined && error[side] !== "undefined")
    .map((side) => `${side}: ${inspect(error[side], { depth: 8, sorted: true })}`);
  const frames = stack.split("\n").filter((line) => /^ +at /.test(line));
  // Vitest maps the frames back to the source.
  const places = (error.stacks || []).map((frame) => `at ${frame.file}:${frame.line}:1`);
  const source = statements(places.join("\n") || stack, file);
  const title = `${error.name || "Error"}: ${error.message.trimEnd()}`;
  return [title, ...compared, ...frames, ...source].join("\n");
}

// The lines of the test's own file that the stack went through.
function statements(stack, file) {
  if (!file || !existsSync(file)) return [];
  const lines = readFileSync(file, "utf8").split(/\r?\n/);
  const frames = [...stack.matchAll(/^ *at (?:.*? \(|async )?(.*):(\d+):\d+\)?$/gm)];
  return frames
    .filter(([, place]) => (place.startsWith("file:") ? fileURLToPath(place) : resolve(place)) === file)
    .map(([, , line]) => `> ${(lines[line - 1] || "").trim()}`);
}

exports.jest = (json) => {
  const run = JSON.parse(readFileSync(json, "utf8"));
  for (const { name, status, message, assertionResults: tests } of run.testResults) {
    for (const test of tests) {
      const id = [name, ...test.ancestorTitles, test.title].join(" > ");
      const ran = test.status === "passed" || test.status === "failed";
      record(id, ran ? test.status : "skipped", name, test.failureMessages || []);
    }
    const [, broken] = message.split("Test suite failed to run");
    if (status === "failed" && (broken || tests.every((test) => test.status !== "failed"))) {
      record(name, "failed", name, [broken || message], !tests.length);
    }
  }
  return !run.wasInterrupted;
};

exports.mocha = (runner) => {
  const goOn = (suite) => {
    suite.bail(false);
    suite.suites.forEach(goOn);
  };
  goOn(runner.suite);
  const on = (event, status) =>
    runner.prependListener(event, (test, error) => {
      const file = test.file || (test.parent && test.parent.file) || "";
      const errors = status === "failed" ? [error] : [];
      // After the last test of a suite, a hook has nothing left to keep from running.
      const stops = test.type === "hook" && !test.title.startsWith('"after all"');
      record(test.fullTitle(), status, file, errors, stops);
    });
  runner.on("test", (test) => track(test.fullTitle(), true));
  runner.on("test end", (test) => track(test.fullTitle(), false));
  on("pass", "passed");
  on("pending", "skipped");
  on("fail", "failed");
};

exports.Vitest = class {
  // A test's start is reported late or not at all if it never yields, so its file is noted too.
  onTestModuleQueued(module) {
    track(module.task.name, true);
  }

  onTestModuleEnd(module) {
    track(module.task.name, false);
  }

  onTestCaseReady(test) {
    track(`${test.module.task.name} > ${test.fullName}`, true);
  }

  onTestCaseResult(test) {
    track(`${test.module.task.name} > ${test.fullName}`, false);
  }

  onTestRunEnd(modules, errors, reason) {
    this.onFinished(modules.map((module) => module.task), errors, reason === "interrupted");
  }

  // Version 3 calls both methods, and the earlier ones only this.
  onFinished(files = [], errors = [], interrupted = false) {
    if (this.finished) return;
    this.finished = true;
    const unrun = (task) => (task.tasks || []).some((one) => !verdict(one) || unrun(one));
    const verdict = ({ result }) => ({ pass: "passed", fail: "failed" })[result && result.state];
    const walk = (task, id, file) => {
      const own = (verdict(task) === "failed" && task.result.errors) || [];
      if (!task.tasks) return record(id, verdict(task) || "skipped", file, own);
      if (own.length) record(id, "failed", file, own, !task.tasks.length || unrun(task));
      for (const one of task.tasks) walk(one, `${id} > ${one.name}`, file);
    };
    for (const file of files) walk(file, file.name, file.filepath);
    if (errors.length) record("vitest caught errors outside any test", "failed", "", errors);
    if (interrupted !== true) finish();
  }
};

// A test that has subtests is listed only when it failed on its own account.
exports.node = async function* (events) {
  const open = [];
  const printed = {};
  for await (const { type, data } of events) {
    if (type === "test:stderr") printed[data.file] = (printed[data.file] || "") + data.message;
    if (/^test:(dequeue|complete|pass|fail)$/.test(type)) track(data.name, type === "test:dequeue");
    if (type === "test:start") {
      open.splice(data.nesting, Infinity, { name: data.name });
      if (open[data.nesting - 1]) open[data.nesting - 1].holds = true;
    }
    if (type !== "test:pass" && type !== "test:fail") continue;
    const id = [...open.slice(0, data.nesting).map((one) => one.name), data.name].join(" > ");
    const { error, type: kind } = data.details;
    const holds = kind === "suite" || Boolean((open[data.nesting] || {}).holds);
    const file = (data.file || "").replace(/^file:.*/, (url) => fileURLToPath(url));
    if (data.skip || data.todo) {
      record(id, "skipped", file);
    } else if (!error) {
      if (!holds) record(id, "passed", file);
    } else if ("exitCode" in error) {
      const said = printed[data.file] || printed[data.name] || "";
      record(id, "failed", file, [`${said}\nIt exited with ${error.signal || error.exitCode}.`], true);
    } else if (error.failureType !== "subtestsFailed") {
      record(id, "failed", file, [error.cause === undefined ? error : error.cause], holds);
    }
  }
  finish();
};
