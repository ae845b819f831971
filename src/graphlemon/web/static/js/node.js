// One node, in a panel beside its graph: what it was given, what it did and what came of it.

import { redo } from "./actions.js";
import { ARTIFACTS } from "./documents.js";
import { h } from "./dom.js";
import { counted, dollars, moment, number, took } from "./format.js";
import {
  badge,
  button,
  cost,
  empty,
  facts,
  iconButton,
  loaded,
  look,
  mark,
  onlySummary,
  tabs,
} from "./parts.js";
import { question } from "./questions.js";
import { read, runUrl } from "./server.js";
import { frozen, near, nodeAddress, route } from "./state.js";
import { fullName, nameOf, versionOf } from "./tree.js";
import { diff, text, value } from "./values.js";
import { gates, votes } from "./verdicts.js";

const ENTRY_LABELS = { __proto__: null, say: "Says", run: "Runs", StructuredOutput: "Answers" };

export function detailOf(run, node, attempt) {
  return read(runUrl(run.id, "node"), { path: node.path, attempt }, versionOf(node));
}

/** The graph that holds the node stays in view, and the focus goes back to the node. */
function close(node) {
  const refocus = () =>
    document.querySelector(`main [data-path="${CSS.escape(node.path)}"] a`)?.focus();
  addEventListener("hashchange", () => setTimeout(refocus), { once: true });
  location.hash = near({
    in: route().in ?? (node.parent || null),
    node: null,
    view: null,
    attempt: null,
  });
}

export function nodePanel(tree, node) {
  const { run } = tree;
  const redoable = !frozen && !run.backtest && node.status !== "pending";
  const busy = run.status === "running";
  // As in the Org Graph, a verdict that sends the task back is not green.
  const tone = node.route && look(node) === "done" ? "waiting" : look(node);
  return h(
    "aside.panel",
    {
      key: `panel ${node.path}`,
      "aria-label": `Node ${node.path}`,
      tabindex: -1,
      ready: (panel) => panel.focus(),
    },
    h(
      "header",
      h(
        ".grow",
        h("h2", fullName(node), badge(look(node), node.verdict ?? node.status, tone)),
        node.path !== fullName(node) && h("code.muted", node.path),
      ),
      redoable &&
        button("Redo from here", () => redo(run, node.path), {
          symbol: "redo",
          disabled: busy,
          title: busy && "Wait for the run to stop, or cancel it.",
        }),
      iconButton("close", "Close the panel", () => close(node)),
    ),
    node.about && h("p.about.muted", node.about),
    node.status === "pending"
      ? empty("It has not started yet.")
      : loaded(detailOf(run, node, route().attempt), (detail) => body(tree, node, detail)),
  );
}

function body(tree, node, detail) {
  const { run } = tree;
  const changes = detail.commit && ["agent", "run", "station"].includes(node.kind);
  const views = {
    Output:
      (detail.output != null || !detail.activity.length) && (() => output(tree, node, detail)),
    Activity: (detail.activity.length > 0 || detail.prompt) && (() => activity(node, detail)),
    Prompt: detail.prompt && (() => text(detail.prompt, "code")),
    Inputs: detail.inputs != null && (() => value(detail.inputs)),
    Diff:
      changes &&
      (() => loaded(read(runUrl(run.id, "diff"), { path: node.path }, detail.commit), diff)),
    Attempts: detail.attempts.length > 0 && (() => attempts(detail)),
  };
  const names = Object.keys(views).filter((name) => views[name]);
  const shown =
    names.find((name) => name.toLowerCase() === route().view) ??
    (node.status === "running" && views.Activity ? "Activity" : names[0]);
  const asked = run.questions.find((one) => one.path === node.path);
  const latest = detail.attempts.at(-1)?.attempt;
  return [
    summary(tree, node, detail),
    asked ? question(run, asked, "panel") : trouble(node, detail),
    tabs("Views of the node", names, shown.toLowerCase(), (view) => near({ view })),
    h(
      ".view",
      { key: shown, tabindex: 0, pinned: shown === "Activity" && node.status === "running" },
      detail.attempt !== latest &&
        latest &&
        h(
          "p.notice",
          `This is attempt ${detail.attempt}. `,
          h("a.link", { href: near({ attempt: null }) }, "See the latest"),
        ),
      views[shown](),
    ),
  ];
}

function trouble(node, { error, rejected }) {
  const mended = rejected && node.status === "done" && node.verdict !== "rejected";
  if (mended) return h("pre.text.notice", { tabindex: 0 }, `Its first try was ${error}`);
  return error && h("pre.text.refusal", { tabindex: 0 }, error);
}

function summary({ byPath }, node, detail) {
  const { usage, model } = detail.attempts.find((one) => one.attempt === detail.attempt) ?? {};
  const read = usage && usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens;
  const needs = node.needs
    ?.slice(0, 6)
    .map((path) => h("a.link", { href: nodeAddress(path) }, nameOf(byPath.get(path))));
  const all = {
    Kind: node.kind,
    Model: model,
    Time: took(node),
    Cost: cost(node.cost),
    Tokens: usage && `${number(read)} in, ${number(usage.output_tokens)} out`,
    After:
      needs &&
      h(
        "span.facts",
        needs.map((link) => h("span", link)),
      ),
  };
  return h(
    "dl.figures.small",
    Object.entries(all).map(([name, fact]) => fact && h("div", h("dt", name), h("dd", fact))),
  );
}

/** The factory's own answers have a form of their own. A user's node may hold anything. */
export function outcome(tree, node, data) {
  if (data == null) return null;
  if (node.kind === "jury" && data.judgments) return votes(data.category, data.judgments);
  if (node.station === "jury") return votes(data.root_cause_category, data.judgments);
  if (node.station === "validator") return gates(tree, data);
  const written = node.holder?.station === "planner" && Object.hasOwn(ARTIFACTS, node.name);
  return written && h(".parts", ARTIFACTS[node.name](data));
}

function output(tree, node, { output: data, trimmed }) {
  if (trimmed) return onlySummary();
  if (data == null)
    return empty(
      node.status === "skipped"
        ? "Its condition was false, so it did not run."
        : "There is no output.",
    );
  if (node.kind === "run" && typeof data.stdout === "string" && data.lines) return printed(data);
  return outcome(tree, node, data) || value(data);
}

function printed(ran) {
  const stream = (name) =>
    ran[name] && h("div", h("dt", name), h("dd", text(String(ran[name]), "code")));
  return h(
    "dl.fields",
    h(".brief", h("dt", "exit code"), h("dd", value(ran.code))),
    stream("stdout"),
    stream("stderr"),
  );
}

function activity(node, detail) {
  const entry = ({ kind, text: said, tool }) =>
    h(
      "li.entry",
      { "data-kind": kind },
      kind !== "result" && kind !== "printed" && h("b", ENTRY_LABELS[tool ?? kind] ?? tool ?? kind),
      h("pre", tool ? said.slice(`${tool}: `.length) : said),
    );
  return h(
    "ol.activity",
    { role: "log" },
    detail.activity.map(entry),
    node.status === "running" && h("li.entry.live", { key: "live" }, mark("running"), "At work"),
  );
}

function attempts(detail) {
  const row = (one) =>
    h(
      "li.row",
      { class: one.superseded && "superseded" },
      mark(one.status),
      h(
        ".grow",
        h(
          "a.title",
          {
            href: near({
              attempt: one === detail.attempts.at(-1) ? null : one.attempt,
              view: "activity",
            }),
          },
          `Attempt ${one.attempt}`,
        ),
        one.error && h("p.gist", one.error),
        facts(one.superseded && "Redone since", moment(one.start), took(one), one.model),
      ),
      one.cost_usd > 0 && h("span.figure", dollars(one.cost_usd)),
    );
  return h(
    "ul.rows",
    { "aria-label": counted(detail.attempts.length, "attempt") },
    detail.attempts.toReversed().map(row),
  );
}
