// Has Node's runner, jest, vitest and mocha report every test, however they were started.
// Each Node of a test command loads this first.
"use strict";
const childProcess = require("child_process");
const fs = require("fs");
const path = require("path");

const { env, argv, execArgv } = process;
const OWN_OPTIONS = /--require "[^"]*\/\.hooks\/preload\.cjs"/g;
const RUNNERS = [
  [/\/jest(-cli)?\/bin\/jest(\.js)?$|\/react-scripts\/scripts\/test\.js$/, jest],
  [/\/vitest\/vitest\.mjs$/, vitest],
  [/\/mocha\/(bin\/_?mocha|lib\/cli\/cli)(\.c?js)?$/, mocha],
];

// Opens the run's file, and marks what the run prints. `finish` says whether every test had its
// turn. Without it, the reporter says so.
function begin(runner, finish) {
  const file = path.join(__dirname, "..", `${Date.now()}000000-${process.pid}`);
  const start = `# graphlemon: ${process.pid} starts ${runner} ${process.cwd()}/\n`;
  const end = `# graphlemon: ${process.pid} ends\n`;
  const forProgram = /(reporter|-R)[= ](json|[jx]unit)/.test([...execArgv, ...argv].join(" "));
  const { appendFileSync, writeSync } = fs; // Tests may mock them.
  const mark = (line) => {
    for (const descriptor of forProgram ? [2] : [1, 2]) {
      try {
        writeSync(descriptor, line);
      } catch (error) {
        // A full pipe or one that is closed must not change the exit code.
      }
    }
  };
  env.GRAPHLEMON_RUNNER = runner;
  env.GRAPHLEMON_REPORT = file;
  env.NODE_OPTIONS = (env.NODE_OPTIONS || "").replace(OWN_OPTIONS, "").trim();
  env.PATH = (env.PATH || "").split(`${__dirname}/bin:`).join("");
  appendFileSync(file, start);
  mark(start);
  process.on("exit", () => {
    if (finish && finish()) appendFileSync(file, `\n${end}`);
    mark(end);
  });
}

// Flags go last, in place of those that `replaced` matches.
function addFlags(flags, replaced) {
  const end = argv.includes("--") ? argv.indexOf("--") : argv.length;
  const isDropped = (word, at) =>
    replaced.test(word) || (/^\d+$/.test(word) && replaced.test(argv[at - 1]));
  argv.splice(0, end, ...argv.slice(0, end).filter((word, at) => !isDropped(word, at)), ...flags);
}

// The flag that chooses tests by name, if only some are wanted and the project has not chosen.
function narrowing(runner, flag, theirs) {
  const only = env[`GRAPHLEMON_ONLY_${runner}`];
  return only && ![...execArgv, ...argv].some((word) => theirs.test(word)) ? [`${flag}=${only}`] : [];
}
const BY_NAME = /^(-t|--test-?[nN]ame-?[pP]attern)(=|$)/;

// Jest reads its flags as its script loads. Tests that run in its process then get the project's own.
function restoreArguments(own = [...argv]) {
  const restore = () => (process.mainModule ? argv.splice(0, Infinity, ...own) : restoreArguments(own));
  setImmediate(restore).unref();
}

function jest() {
  if (argv.some((word) => /^--(version|help|listTests|showConfig|clearCache)$/.test(word))) return;
  restoreArguments();
  const theirs = /\0--output-?[fF]ile[=\0]([^\0]+)/.exec(argv.join("\0"));
  if (argv.includes("--json") && !theirs) return addFlags(["--bail=0"], /^(--bail|-b)(=|$)/);
  const json = theirs ? path.resolve(theirs[1]) : path.join(__dirname, `${process.pid}.json`);
  begin("jest", () => fs.existsSync(json) && require("./reporters.cjs").jest(json));
  const output = theirs ? [] : [`--outputFile=${json}`];
  const only = narrowing("JEST", "--testNamePattern", BY_NAME);
  addFlags(["--json", ...output, ...only, "--bail=0"], /^(--bail|-b|--json)(=|$)/);
}

function vitest() {
  if (/^(list|bench|init|--version|--help)$/.test(argv[2])) return;
  begin("vitest");
  const shown = argv.some((word) => word.startsWith("--reporter")) ? [] : ["--reporter=default"];
  const reporter = `--reporter=${path.join(__dirname, "node_modules/vitest.mjs")}`;
  const once = argv.includes("--no-watch") ? [] : ["--no-watch"]; // Version 1 watches regardless.
  const only = narrowing("VITEST", "--testNamePattern", BY_NAME);
  addFlags([...shown, reporter, ...only, "--bail=0", ...once], /^--bail(=|$)/);
}

// Mocha takes only one reporter, so this listens beside the project's own.
function mocha() {
  const emitter = require("events").prototype;
  const { emit } = emitter;
  emitter.emit = function (name, ...rest) {
    if (name === "start" && this.suite && this.suite.root) {
      emitter.emit = emit;
      let ended = false;
      if (env.GRAPHLEMON_ONLY_MOCHA) this.grep(new RegExp(env.GRAPHLEMON_ONLY_MOCHA));
      begin("mocha", () => ended);
      this.prependListener("end", () => (ended = true));
      require("./reporters.cjs").mocha(this);
    }
    return emit.call(this, name, ...rest);
  };
}

// Node has read its options by now, so it is started again with one more reporter.
function node() {
  begin("node");
  const options = `${env.NODE_OPTIONS} ${execArgv.join(" ")}`;
  const flags = [
    ...(/--test-reporter[= ]/.test(options) ? [] : ["--test-reporter=tap"]),
    ...(/--test-reporter-destination/.test(options) ? [] : ["--test-reporter-destination=stdout"]),
    `--test-reporter=${require("url").pathToFileURL(path.join(__dirname, "node.mjs"))}`,
    "--test-reporter-destination=stderr",
    ...narrowing("NODE", "--test-name-pattern", BY_NAME),
  ];
  const words = [...execArgv.filter((word) => word !== "--"), ...flags, ...argv.slice(1)];
  const { status, signal } = childProcess.spawnSync(process.execPath, words, { stdio: "inherit" });
  process.exit(signal ? 128 + require("os").constants.signals[signal] : status === null ? 1 : status);
}

// As in `node a.test.js`. A script that calls `run` has reporters of its own.
function holdsTests(script) {
  const own = /\.[cm]?[jt]s$/.test(script) && !script.includes("/node_modules/");
  const source = own && fs.existsSync(script) ? fs.readFileSync(script, "utf8") : "";
  return /(require\(|from )["']node:test["']/.test(source) && !/\brun\(\{/.test(source);
}

// The shim restores a replaced NODE_OPTIONS. It has left PATH, and yarn adds a `node` of its own.
function keepShimsFirst(script) {
  env.PATH = `${__dirname}/bin:${env.PATH}`;
  if (!/yarn[^/]*$/.test(script)) return;
  const { prototype } = childProcess.ChildProcess;
  const { spawn } = prototype;
  const first = (pair) => pair.replace(/^PATH=/, () => `PATH=${__dirname}/bin:`);
  prototype.spawn = function (options) {
    if (options.envPairs) options.envPairs = options.envPairs.map(first);
    return spawn.call(this, options);
  };
}

if (!env.GRAPHLEMON_RUNNER && require("worker_threads").isMainThread) {
  const script = argv[1] && fs.existsSync(argv[1]) ? fs.realpathSync(argv[1]) : argv[1] || "";
  const known = RUNNERS.find(([pattern]) => pattern.test(script));
  const testing = execArgv.some((word) => /^--test(-reporter)?(=|$)/.test(word));
  const canReport = process.allowedNodeEnvironmentFlags.has("--test-reporter");
  if (canReport && (testing || holdsTests(script))) node();
  else if (known) known[1]();
  else keepShimsFirst(script);
}
