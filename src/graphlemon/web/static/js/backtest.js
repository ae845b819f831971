// A backtest's cases, each with its sides' runs, and how a side says whose it is.

import { h } from "./dom.js";
import { badge, empty, facts } from "./parts.js";
import { runUrl, token } from "./server.js";
import { address, frozen, query } from "./state.js";

const LOOKS = { solved: "done", wording: "waiting", wrong: "failed", stopped: "cancelled" };

export function backtestCases(run, cases) {
  if (!cases.length) return empty(run.ended_at ? "It has no cases." : "No case is chosen yet.");
  const href = `api/${runUrl(run.id, "page")}?${query({ token })}`;
  const page = h("a.link", { href, target: "_blank" }, "Open the table, the plot and the diffs");
  return [
    h(".notice", h("p", run.progress), !frozen && cases.some((one) => one.sides.length) && page),
    h("ul.rows.sheet.compact", { "aria-label": "Cases" }, cases.map(row)),
  ];
}

function row({ commit, subject, date, sides }, index) {
  const side = ({ label, run, verdict }) => {
    const said = badge(LOOKS[verdict], `${label}: ${verdict}`);
    return frozen ? said : h("a", { href: address({ run }) }, said);
  };
  return h(
    "li.row",
    { key: commit },
    h(
      ".grow",
      h("span.title", `${index + 1}. ${subject}`),
      facts(h("code", commit.slice(0, 7)), date),
    ),
    h(".aside", sides.map(side)),
  );
}

export function sideNotice({ backtest }) {
  const owner = frozen ? backtest : h("a.link", { href: address({ run: backtest }) }, backtest);
  const rest = ": an experiment on a past commit, with nothing in it for you to do.";
  return h(".notice", h("p", "This is a side of the backtest ", owner, rest));
}
