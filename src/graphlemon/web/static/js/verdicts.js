// A jury's votes side by side, and the Validator's gates.

import { h } from "./dom.js";
import { capital, words } from "./format.js";
import { mark } from "./parts.js";

const LOOKS = {
  passed: "done",
  pass: "done",
  failed: "failed",
  fail: "failed",
  unverified: "waiting",
};

export function resultMark(result) {
  return mark(LOOKS[result] ?? "pending");
}

export function votes(category, judgments) {
  const agreeing = judgments.filter((one) => one.category === category).length;
  return h(
    ".jury",
    h(
      "p.finding",
      h("b", capital(category)),
      h(
        "span.muted",
        agreeing ? ` by ${agreeing} of ${judgments.length} votes` : ": no answer won two thirds",
      ),
    ),
    h(
      ".votes",
      judgments.map((one) =>
        h(
          "article.vote",
          { class: one.category === category && "carried" },
          h("h4", capital(one.juror)),
          h("span.ballot", words(one.category)),
          h("p", one.detail),
        ),
      ),
    ),
  );
}

export function gates({ gate_titles: titles }, { gates: results, review }) {
  const row = (result, name, note, ...detail) =>
    h(
      "li.row",
      resultMark(result),
      h(".grow", h("header", h("b", name), h("span.muted.figure", note)), detail),
    );
  const tally = ({ status, tests, skipped, empty }) => {
    if (empty && status !== "failed") return "none were run";
    if (tests == null) return status;
    const counts = [`${tests} passing`, skipped && `${skipped} skipped`];
    return [status !== "passed" && status, ...counts].filter(Boolean).join(", ");
  };
  const problem = ({ summary, evidence }) =>
    evidence
      ? h("details.problem", h("summary", summary), h("pre.text.code", evidence))
      : h("p", summary);
  return h(
    "ul.rows.gates",
    Object.entries(results).map(([name, gate]) =>
      row(
        gate.empty && gate.status === "passed" ? "empty" : gate.status,
        Object.hasOwn(titles, name) ? titles[name] : name,
        tally(gate),
        gate.problems.map(problem),
        gate.notes.map((note) => h("p.muted", note)),
      ),
    ),
    review &&
      row(
        review.category,
        "Review",
        review.category === "pass" ? "passed" : "failed",
        review.judgments ? votes(review.category, review.judgments) : h("p.muted", review.detail),
      ),
  );
}
