// Every run of the home, a page at a time.

import { titleLink } from "./board.js";
import { h } from "./dom.js";
import { ago, capital, dollars, folderName } from "./format.js";
import { icon } from "./icons.js";
import { badge, chips, empty, facts, loaded, pager, scriptedTag } from "./parts.js";
import { gravest, readinessBadge } from "./readiness.js";
import { read } from "./server.js";
import { near, redraw, route } from "./state.js";

const PAGE = 50;
const FILTERS = [
  ["", "All"],
  ...["running", "queued", "waiting", "done", "failed"].map((status) => [status, capital(status)]),
];
let shown;

function narrow(changes) {
  history.replaceState(null, "", near({ offset: null, ...changes }));
  redraw();
}

export function runsPage() {
  const { status, search, offset } = route();
  const start = Number(offset) || 0;
  const found = read("listing", { status, search, offset: start, limit: PAGE });
  // The last list stays while the next is on its way, so that typing does not make it flicker.
  if (found.data || found.error) shown = found;
  const oninput = (event) => narrow({ search: event.target.value || null });
  return [
    h(
      "header.toolbar",
      h("h1", "Runs"),
      chips(FILTERS, status ?? "", (chosen) => narrow({ status: chosen || null })),
      h(
        "label.search",
        icon("search"),
        h("input", {
          type: "search",
          "aria-label": "Search the runs",
          placeholder: "Title, id or repository",
          value: search,
          oninput,
        }),
      ),
    ),
    loaded(shown ?? found, ({ runs, total }) => [
      runs.length ? h("ul.rows.sheet.compact", runs.map(row)) : empty("No run matches."),
      pager(start, PAGE, total, (to) => narrow({ offset: to })),
    ]),
  ];
}

function row(run) {
  return h(
    "li.row",
    { key: run.id },
    h(".state", readinessBadge(run.readiness) || badge(run.status)),
    h(
      ".grow",
      titleLink(run),
      gravest(run),
      facts(h("code", run.id), run.kind, folderName(run.repo), scriptedTag(run)),
    ),
    h("span.figure", dollars(run.cost_usd)),
    h("span.figure.when.muted", ago(run.started_at)),
  );
}
