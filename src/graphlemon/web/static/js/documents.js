// A task's BRD, PRD, SDD and report, drawn from their data, so no agent's text is read as markup.

import { h } from "./dom.js";
import { capital, dollars, duration, number, words } from "./format.js";
import { empty, onlySummary, outside } from "./parts.js";
import { concern } from "./readiness.js";
import { screenshotUrl } from "./server.js";
import { gates, resultMark, votes } from "./verdicts.js";

const PROOFS = {
  test: "a test",
  command: "a command",
  existing_suite: "the suite",
  review: "review",
};
const FIRST_CONCERNS = 6;
const OPENINGS = {
  ready: [
    "Ready",
    "It can be merged unread",
    "The gates passed, the tests pin the change, all of it was reviewed, and no doubt is open.",
  ],
  needs_review: ["Needs review", "Read these, the gravest first"],
  nothing_to_do: ["Nothing to do", "No branch was made", "It is already so."],
};

function part(heading, content) {
  return content && content.length !== 0 && h("section.part", h("h3", heading), content);
}

function prose(text) {
  return text && h("p.prose", text);
}

function bullets(items) {
  return (
    items?.length > 0 &&
    h(
      "ul.bullets",
      items.map((item) => h("li", item)),
    )
  );
}

function files(paths) {
  return (
    paths?.length > 0 &&
    h(
      "p.files",
      paths.map((path) => h("code", path)),
    )
  );
}

function requirements(all) {
  const row = (one) =>
    h(
      "li.row",
      one.result && resultMark(one.result),
      h("b.id", one.id),
      h(".grow", prose(one.text), one.command && files([one.command])),
      h("span.muted.figure", `by ${PROOFS[one.proof]}`),
    );
  return all.length > 0 && h("ul.rows", all.map(row));
}

export const ARTIFACTS = {
  brd: (brd) => [
    part("Why", prose(brd.why)),
    part("For whom", prose(brd.for_whom)),
    part("Out of scope", bullets(brd.out_of_scope)),
  ],
  prd: (prd) => [
    part(prd.title, prose(prd.summary)),
    part("Interface", prd.interface && h("pre.text.code", prd.interface)),
    part("Requirements", requirements(prd.requirements)),
    part("Demonstrations", files(prd.demonstrations?.map((one) => one.command))),
    part("Assumed", bullets(prd.assumptions)),
    part("Unlocked", files([...(prd.superseded_tests ?? []), ...(prd.may_change ?? [])])),
    part("Risk", prose(capital(prd.risk))),
  ],
  sdd: (sdd) => [
    part("Overview", prose(sdd.overview)),
    part(
      "Modules",
      h(
        ".modules",
        sdd.modules.map((one) =>
          h(
            "article.module",
            h("h4", one.name),
            prose(one.purpose),
            one.interface && h("pre.text.code", one.interface),
            files(one.writes),
          ),
        ),
      ),
    ),
  ],
};

const TITLES = {
  brd: "Business requirements",
  prd: "Product requirements",
  sdd: "Software design",
};

export function plan(artifacts) {
  if (artifacts.trimmed) return onlySummary();
  const written = Object.keys(ARTIFACTS).filter((name) => artifacts[name]);
  if (!written.length) return empty("The Planner has written nothing yet.");
  return written.map((name) =>
    paper(name.toUpperCase(), TITLES[name], ARTIFACTS[name](artifacts[name])),
  );
}

function paper(title, subtitle, content) {
  return h(
    "article.paper.sheet",
    { key: title },
    h("header", h("h2", title), h("p.muted", subtitle)),
    h(".parts", content),
  );
}

function opening({ readiness, concerns, shown_by: shownBy }, { backtest }) {
  if (!readiness) return null;
  const [title, subtitle, text] = OPENINGS[readiness];
  const rest = concerns.slice(FIRST_CONCERNS);
  const content = h(
    "section.part",
    prose(text),
    bullets(shownBy),
    bullets(concerns.slice(0, FIRST_CONCERNS).map(concern)),
    rest.length > 0 &&
      h("details.more", h("summary", `${number(rest.length)} more`), bullets(rest.map(concern))),
  );
  return paper(title, backtest ? "As it judged itself" : subtitle, content);
}

function demonstration(id, { title, command, page, before, after, doubt }) {
  const output = (seen) => h("pre.text.code", seen.output.trimEnd() || "(no output)");
  const pictured = (name, seen) => [
    h("img", { src: screenshotUrl(id, seen.screenshot), alt: `${name}: ${title}`, tabindex: 0 }),
    h("details.more", h("summary", "The page's text"), output(seen)),
  ];
  const side = (name, seen) =>
    seen &&
    h(
      ".seen",
      h("h4", name, seen.code !== 0 && h("span.muted", `, exit ${seen.code}`)),
      seen.screenshot ? pictured(name, seen) : output(seen),
    );
  return part(title, [
    h("pre.text.code", `$ ${command}`),
    page && files([page]),
    h(".sides", side(after ? "Before" : "Now", before), side("After", after)),
    prose(doubt),
  ]);
}

export function report(tree, data, wording) {
  const remarks = [
    part("The coders' caveats", bullets(wording.Caveats)),
    part("Mended", bullets(data.mended.map(concern))),
    part("Settled", bullets(data.settled.map(concern))),
  ].filter(Boolean);
  const shown = data.demonstrations.map((one) => demonstration(tree.run.id, one));
  return [
    opening(data, tree.run),
    paper("Change", "What was asked and done", [
      part("Asked", prose(data.task)),
      part("Changed", data.changed.length > 0 && [prose(data.summary), files(data.changed)]),
      part("Merged into", data.merged_into && files([data.merged_into])),
      part("Not merged", prose(data.not_merged)),
      part("Pull request", data.pull_request && outside(data.pull_request, data.pull_request)),
      part("Assumed", bullets(data.assumptions)),
      part("Lessons that its agents were given", bullets(wording.Lessons)),
      part("The new tests are in files of their own", prose(data.why_unfolded)),
      part("Stack", prose(data.stack)),
      part("Old tests and settings that the plan unlocked", files(data.unlocked)),
      part("Left out of the commit", files(data.dropped)),
      part("An amended skill is offered on", data.skills_branch && files([data.skills_branch])),
    ]),
    shown.length > 0 && paper("Shown", "From outside, by the engine", shown),
    remarks.length > 0 && paper("Remarks", "And what became of them", remarks),
    paper("Evidence", "What the engine saw for itself", [
      part("Mutants", prose(wording.Mutants[0])),
      part("Requirements", requirements(data.requirements)),
      part("Gates", Object.keys(data.gates).length > 0 && gates(tree, data)),
      part("Acceptance tests", files(data.acceptance_tests)),
      part("Not verified", bullets(wording["Not verified"])),
      part("Left to CI", bullets(wording["Left to CI"])),
    ]),
    data.setbacks.length > 0 &&
      paper(
        "Failed rounds",
        "And what was blamed",
        data.setbacks.map((one) =>
          part(`Round ${one.round}, then ${words(one.route)}`, [
            bullets(one.problems),
            one.judgments && votes(one.root_cause_category, one.judgments),
          ]),
        ),
      ),
    data.stations.length > 0 && paper("Time and cost", "By station", spending(data.stations)),
  ];
}

function spending(stations) {
  const row = (one) =>
    h(
      "tr",
      h("th", { scope: "row" }, one.path),
      [
        one.seconds == null ? "unfinished" : duration(one.seconds),
        one.agent_calls,
        dollars(one.cost_usd),
      ].map((cell) => h("td", cell)),
    );
  return h(
    "table.table",
    h(
      "thead",
      h(
        "tr",
        ["Station", "Time", "Agents", "Cost"].map((name) => h("th", name)),
      ),
    ),
    h("tbody", stations.map(row)),
  );
}

/** The Markdown report of a recipe. Only headings, lists, fences and emphasis count, never HTML or links. */
export function markdown(source) {
  const inline = (line) =>
    line.split(/(`[^`]+`|\*\*[^*]+\*\*)/).map((piece, index) => {
      if (index % 2 === 0) return piece;
      return piece[0] === "`" ? h("code", piece.slice(1, -1)) : h("b", piece.slice(2, -2));
    });
  const block = (lines) => {
    if (/^#+ /.test(lines)) return h("h3", inline(lines.replace(/^#+ /, "")));
    if (/^[-*] /.test(lines))
      return bullets(
        lines
          .split(/^[-*] /m)
          .slice(1)
          .map((item) => inline(item.trim())),
      );
    return h("p.prose", inline(lines));
  };
  const blocks = (text) =>
    text
      .replace(/^#+ .*$/gm, "\n$&\n")
      .split(/\n\s*\n/)
      .map((one) => one.trim())
      .filter(Boolean)
      .map(block);
  return h(
    ".markdown",
    source
      .split(/^```.*\n?/m)
      .map((piece, index) => (index % 2 ? h("pre.text.code", piece) : blocks(piece))),
  );
}
