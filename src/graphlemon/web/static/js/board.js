// The board: what needs a person, what is at which station, what is done, and what it all cost.

import { newTask, runButtons, setPaused } from "./actions.js";
import { h } from "./dom.js";
import { ago, capital, dollars, folderName, number } from "./format.js";
import { icon } from "./icons.js";
import {
  badge,
  branch,
  button,
  cost,
  empty,
  facts,
  loaded,
  mark,
  outside,
  scriptedTag,
} from "./parts.js";
import { wants, whyParked } from "./questions.js";
import { gravest, readinessBadge } from "./readiness.js";
import { read } from "./server.js";
import { address } from "./state.js";

const COLUMNS = ["queued", "planner", "coder", "validator", "jury", "landing"];
const COLUMN_OF = {
  scaffold: "planner",
  baseline: "planner",
  learning: "planner",
  amendment: "jury",
  person: "jury",
  approval: "landing",
  merge: "landing",
};

export function boardPage() {
  return loaded(read("board"), (board) => {
    if (!board.counts.all) return [notices(board), welcome()];
    const { needs_you: needy, at_work: working, finished, counts } = board;
    return [
      h("header.overview", headline(counts, board.readiness), spending(board.spending)),
      notices(board),
      needy.length > 0 &&
        section("Needs you", counts.needs_you, needy, h(".needs", needy.map(needsCard))),
      section("On the floor", counts.at_work, working, floor(working, counts.queued)),
      section(
        "Finished in the last 24 hours",
        counts.finished,
        finished,
        finished.length
          ? h("ul.rows.sheet", finished.map(finishedRow))
          : empty("Nothing has finished in this time."),
      ),
    ];
  });
}

function headline({ landed, failed, needs_you: needy, at_work: working }, readiness) {
  const { needs_review: unsure, nothing_to_do: idle } = readiness;
  const part = (status, count, text) =>
    h(
      "span.tally",
      { "data-status": count ? status : "pending" },
      h("b", number(count)),
      ` ${text}`,
    );
  return h(
    "h1.headline",
    part("done", landed - idle, "done"),
    " ",
    unsure > 0 && [part("waiting", unsure, "of them to review"), " "],
    idle > 0 && [part("pending", idle, "already so"), " "],
    failed > 0 && [part("failed", failed, "failed"), " "],
    part("waiting", needy, needy === 1 ? "needs you" : "need you"),
    " ",
    part("running", working, "on the floor"),
  );
}

function spending({ today_usd: spent, scripted_usd: scripted, daily_budget_usd: budget }) {
  // A home that has only tried the scripted model sees how the meter would move, marked as such.
  const amount = spent || scripted;
  const share = budget ? Math.min(1, amount / budget) : 1;
  const status = share >= 1 ? "failed" : share >= 0.8 ? "waiting" : "done";
  const range = {
    "aria-valuemin": 0,
    "aria-valuemax": budget,
    "aria-valuenow": Math.min(amount, budget),
  };
  return h(
    ".spending",
    { "data-status": status },
    h(
      "p",
      h("b", dollars(amount)),
      h("span.muted", ` of ${dollars(budget)} today`),
      scriptedTag({ scripted: !spent && scripted > 0 }),
    ),
    h(
      ".meter",
      { role: "meter", "aria-label": "Spent today", ...range },
      h("i", { style: `width:${share * 100}%` }),
    ),
    spent > 0 &&
      scripted > 0 &&
      h("small", `and ${dollars(scripted)} scripted, which is not billed`),
  );
}

function notices({ paused, notices: all }) {
  const notice = (symbol, title, text, action) =>
    h(".notice", icon(symbol), h("p", h("b", title), " ", text), action);
  return [
    paused &&
      notice(
        "pause",
        "Paused.",
        "The service starts nothing, and what it had in progress is kept.",
        button("End the pause", () => setPaused(false)),
      ),
    all.map((one) => notice(one.until ? "queued" : "waiting", `${one.title}.`, whyParked(one))),
  ];
}

function section(title, count, shown, content) {
  const more =
    count > shown.length &&
    h("a.link", { href: address({ page: "runs" }) }, `${number(count - shown.length)} more`);
  return h(
    "section.section",
    { key: title, "aria-label": title },
    h("header", h("h2", title), count > 0 && h("span.count", number(count)), more),
    content,
  );
}

export function titleLink(run) {
  return h("a.title", { href: address({ run: run.id }) }, run.title);
}

function needsCard(run) {
  const plan = h("a.link", { href: address({ run: run.id, tab: "plan" }) }, "Read the plan");
  const where = run.questions.some(({ path }) => path.endsWith("/:approval"))
    ? plan
    : run.station && `${capital(run.station)}, round ${run.round}`;
  return h(
    "article.need.sheet",
    { key: run.id, "data-status": "waiting" },
    h(
      "header",
      h(
        "div",
        h("h3", titleLink(run)),
        facts(
          folderName(run.repo) ?? ago(run.started_at),
          where,
          cost(run.cost_usd),
          scriptedTag(run),
        ),
      ),
      badge("waiting", run.questions.length ? "asks" : "stopped"),
    ),
    wants(run),
    !run.questions.length && h(".buttons", runButtons(run)),
  );
}

function columnOf(run) {
  if (run.status === "queued") return "queued";
  return run.kind === "task" ? (COLUMN_OF[run.station] ?? run.station ?? "planner") : "graphs";
}

function floor(runs, queued) {
  if (!runs.length)
    return empty(
      "The floor is quiet. ",
      h("button.link", { type: "button", onclick: newTask }, "Submit a task"),
    );
  const groups = Map.groupBy(runs, columnOf);
  const count = (name) => number(name === "queued" ? queued : groups.get(name).length);
  const column = (name) =>
    h(
      "section.column",
      {
        key: name,
        class: name === "graphs" ? "wide" : !groups.has(name) && "idle",
        "aria-label": capital(name),
      },
      h("h3", capital(name), groups.has(name) && h("span.count", count(name))),
      h(".stack", groups.get(name)?.map(floorCard)),
    );
  return h(".floor", COLUMNS.map(column), groups.has("graphs") && column("graphs"));
}

function floorCard(run) {
  return h(
    "article.ticket.sheet",
    { key: run.id },
    h("h4", mark(run.reason ? "queued" : run.status), titleLink(run)),
    run.reason
      ? h("p.reason", whyParked(run))
      : run.doing.length > 0 &&
          h("p.doing", run.doing.map((path) => path.split("/").pop()).join(", ")),
    facts(
      run.progress,
      run.round > 1 && `Round ${run.round}`,
      ago(run.started_at),
      cost(run.cost_usd),
      scriptedTag(run),
    ),
  );
}

function finishedRow(run) {
  return h(
    "li.row",
    { key: run.id },
    h(".state", readinessBadge(run.readiness) || badge(run.status)),
    h(
      ".grow",
      titleLink(run),
      gravest(run) || (run.summary && h("p.gist", run.summary)),
      facts(
        folderName(run.repo) ?? h("code", run.id),
        run.round > 1 && `${run.round} rounds`,
        ago(run.ended_at),
        cost(run.cost_usd),
        scriptedTag(run),
      ),
    ),
    h(
      ".aside",
      run.pull_request && outside(run.pull_request, "Pull request"),
      run.branch && branch(run.branch),
      runButtons(run),
    ),
  );
}

function welcome() {
  return h(
    ".welcome",
    h(".logo"),
    h("h1", "The factory is ready"),
    h("p.muted", "Give it a task for one of your repositories, and come back to a tested branch."),
    button("New task", newTask, { kind: "primary", symbol: "plus" }),
    h(
      "p.muted",
      "Or run ",
      h("code", "graphlemon demo"),
      " in a terminal, and watch it here for free.",
    ),
  );
}
