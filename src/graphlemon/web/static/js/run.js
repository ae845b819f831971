// A run: its graphs, its timeline and its documents.

import { runButtons } from "./actions.js";
import { backlogTasks } from "./backlog.js";
import { backtestCases, sideNotice } from "./backtest.js";
import { markdown, plan, report } from "./documents.js";
import { h } from "./dom.js";
import { ago, counted, dollars, duration, folderName, now, seconds } from "./format.js";
import { icon } from "./icons.js";
import { detailOf, nodePanel, outcome } from "./node.js";
import { orgGraph } from "./org.js";
import {
  badge,
  branch,
  empty,
  facts,
  loaded,
  outdated,
  outside,
  scriptedTag,
  tabs,
} from "./parts.js";
import { troubles, wants } from "./questions.js";
import { gravest, readinessBadge } from "./readiness.js";
import { read, runUrl } from "./server.js";
import { address, near, route, ui } from "./state.js";
import { timeline } from "./timeline.js";
import { fullName, lineage, treeOf } from "./tree.js";
import { diff, value } from "./values.js";
import { workGraph } from "./work.js";

const SHEET_PADDING = 42;

/** Gives the page of a run as `{title, page, panel, missing}`. */
export function runPage(id) {
  const answer = read(runUrl(id, "tree"));
  if (answer.error?.status === 404) return { title: id, page: noSuchRun(id), missing: true };
  if (!answer.data) return { title: id, page: loaded(answer) };
  const tree = treeOf(answer.data);
  const { run } = tree;
  const task = run.kind === "task";
  // These are read again only when a node near the top has ended.
  const version = `${run.status} ${tree.root.children.flatMap((node) => (task ? [node, ...node.children] : node)).filter((node) => node.end).length}`;
  const documents = (draw) => () => loaded(read(runUrl(id, "documents"), {}, version), draw);
  // A backlog's tasks move on while its own nodes stand still.
  const tasks = () => loaded(read(runUrl(id, "documents")), (all) => backlogTasks(all.result));
  const backtest = run.kind === "backtest";
  const cases = () =>
    loaded(read(runUrl(id, "documents")), (all) => backtestCases(run, all.cases));
  const views = {
    Cases: backtest && cases,
    Tasks: run.kind === "backlog" && tasks,
    Graph: () => graphs(tree),
    Timeline: () => timeline(tree),
    Plan: task && documents(plan),
    Report: task && documents((all) => report(tree, all.report, all.wording)),
    Result: !task && !backtest && documents((all) => result(all.result)),
    Changes: (task || run.branch) && (() => loaded(read(runUrl(id, "diff"), {}, version), diff)),
  };
  const names = Object.keys(views).filter((name) => views[name]);
  const shown = names.find((name) => name.toLowerCase() === route().tab) ?? names[0];
  const node = route().node && tree.byPath.get(route().node);
  const page = [
    outdated(answer),
    heading(tree),
    run.backtest && sideNotice(run),
    (run.needs_you || run.reason) &&
      h(
        "section.need.sheet",
        {
          class: !run.needs_you && "calm",
          "aria-label": "What holds the run",
          "data-status": "waiting",
        },
        wants(run),
      ),
    run.concern_count > 0 &&
      shown !== "Report" &&
      h(
        ".notice",
        gravest(run),
        h("a.link", { href: near({ tab: "report", node: null }) }, "Read the report"),
      ),
    run.failure_count > 0 && failures(run),
    tabs("Views of the run", names, shown.toLowerCase(), (tab) => near({ tab, node: null })),
    h(".tab", { key: shown }, views[shown]()),
  ];
  return { title: run.title, page, panel: node && nodePanel(tree, node) };
}

function noSuchRun(id) {
  return h(
    ".welcome",
    h(".logo"),
    h("h1", "There is no such run"),
    h("p.muted", `No run in this home has the id “${id}”. It may have been cleared away.`),
    h("a.button", { href: address({ page: "runs" }) }, "See all runs"),
  );
}

function failures(run) {
  const props = { key: "failures", "data-status": "failed" };
  const all = [
    troubles(run, run.failures),
    run.failure_count > run.failures.length &&
      h("small", `${counted(run.failure_count, "failure")} in all`),
  ];
  if (run.status === "failed")
    return h("section.need.sheet", { ...props, "aria-label": "Why it failed" }, all);
  return h(
    "details.more.passed-over",
    { ...props, key: "passed" },
    h("summary", `${counted(run.failure_count, "node")} failed along the way`),
    all,
  );
}

function heading({ run, nodes, root }) {
  const end = run.ended_at ? seconds(run.ended_at) : run.status === "running" && now();
  const figure = (label, fact) => fact && h("div", h("dt", label), h("dd", fact));
  return h(
    "header.run",
    h(
      ".grow",
      h(
        "p.status",
        readinessBadge(run.readiness),
        run.readiness !== "nothing_to_do" &&
          badge(run.status),
        scriptedTag(run),
      ),
      h("h1", run.title),
      h(
        "p.origin",
        facts(
          h("code", run.id),
          ago(run.started_at),
          nodes.length > 1 && counted(nodes.length - 1, "node"),
        ),
        // A side's repository and branch are deleted once it is judged.
        !run.backtest && [
          run.repo && h("span.branch", { title: run.repo }, icon("folder"), folderName(run.repo)),
          run.branch && branch(run.branch),
        ],
        run.pull_request && outside(run.pull_request, "Pull request"),
      ),
    ),
    h(
      "dl.figures",
      figure("Time", end && root.start && duration(end - root.start)),
      figure("Cost", dollars(costOf(run))),
    ),
    h(".buttons", runButtons(run)),
  );
}

/** A backlog's includes that of its tasks. */
function costOf(run) {
  const plan = run.kind === "backlog" && read(runUrl(run.id, "documents")).data?.result;
  return plan?.cost_usd ?? run.cost_usd;
}

function graphs(tree) {
  const room = ui.width - SHEET_PADDING;
  const task = tree.run.kind === "task";
  const holder = tree.byPath.get(route().in) ?? tree.byPath.get(route().node)?.holder ?? tree.root;
  const shown =
    task && holder === tree.root ? (tree.byPath.get(route().node) ?? stationToWatch(tree)) : holder;
  const trail = lineage(shown).slice(task ? 1 : 0);
  const crumb = (node) =>
    h(
      "a",
      { href: near({ in: node.path, node: null }), "aria-current": node === shown },
      node.path ? fullName(node) : "All",
    );
  const strayed = tree.run.status === "running" && route().in;
  const decides =
    shown?.status === "done" &&
    (shown.kind === "jury" || ["jury", "validator"].includes(shown.station)) &&
    !shown.items;
  const decided = decides && outcome(tree, shown, detailOf(tree.run, shown).data?.output);
  return [
    task &&
      h(
        "section.graph.sheet",
        { key: "org", "aria-label": "Org Graph" },
        h(
          "header",
          h("h2", "Org Graph"),
          strayed && h("a.link", { href: near({ in: null, node: null }) }, "Follow the work"),
        ),
        orgGraph(tree, trail[0], room),
      ),
    shown &&
      h(
        "section.graph.sheet",
        { key: "work", "aria-label": "Work Graph" },
        h(
          "header",
          h("h2", "Work Graph"),
          shown.path &&
            h(
              "nav.trail",
              { "aria-label": "Nested graphs" },
              trail.map((node) => [icon("next"), crumb(node)]),
            ),
          shown.path &&
            h(
              "a.link",
              { href: near({ in: shown.path, node: shown.path, view: null, attempt: null }) },
              "Details",
            ),
        ),
        workGraph(shown.station === "jury" ? (shown.children[0] ?? shown) : shown, room),
        decided && h(".decided", decided),
      ),
  ];
}

/** Picks the station at work, or for a finished task the one with the most to show. */
function stationToWatch({ run, root }) {
  if (run.status !== "done") return root.children.at(-1);
  const agents = (visit) => visit.children.filter((node) => node.cost).length;
  return root.children.toSorted((a, b) => agents(b) - agents(a))[0];
}

function result(data) {
  if (data == null) return empty("There is no result.");
  const written = typeof data.report === "string";
  return h(
    "article.result.sheet",
    written
      ? [markdown(data.report), h("details.more", h("summary", "All its data"), value(data))]
      : value(data),
  );
}
