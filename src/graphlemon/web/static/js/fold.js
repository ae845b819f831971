// Where nodes are too many to draw, each or each few get a cell, above a list to page through.

import { h } from "./dom.js";
import { capital, number, took, words } from "./format.js";
import { icon } from "./icons.js";
import { chips, cost, facts, look, mark, pager } from "./parts.js";
import { choice, near, nodeAddress } from "./state.js";
import { nameOf } from "./tree.js";

const [MOST_CELLS, PAGE] = [500, 10];
const BY_URGENCY = [
  "failed",
  "waiting",
  "running",
  "interrupted",
  "blocked",
  "pending",
  "done",
  "skipped",
];
const BY_PROGRESS = [
  "done",
  "skipped",
  "failed",
  "blocked",
  "interrupted",
  "waiting",
  "running",
  "pending",
];

/** A fan-out's items are no nodes until they start. */
export function sizeOf(node) {
  return Math.max(node.items ?? 0, node.children.length);
}

function groupsOf(node) {
  return (node.groups ??= Map.groupBy(node.children, look));
}

export function progress(node) {
  const groups = groupsOf(node);
  const part = (status) =>
    h("i", {
      key: status,
      "data-status": status,
      style: `width:${(100 * groups.get(status).length) / sizeOf(node)}%`,
    });
  return h("span.progress", BY_PROGRESS.filter((status) => groups.has(status)).map(part));
}

export function folded(holder) {
  const groups = groupsOf(holder);
  const present = BY_URGENCY.filter((status) => groups.has(status));
  const [{ filter, start }, change] = choice(`fold ${holder.path}`, { filter: "", start: 0 });
  const listed = groups.get(filter) ?? present.flatMap((status) => groups.get(status));
  const first = start < listed.length ? start : 0;
  const options = [
    ["", `All ${number(sizeOf(holder))}`],
    ...present.map((status) => [status, `${capital(status)} ${number(groups.get(status).length)}`]),
  ];
  const each = Math.ceil(sizeOf(holder) / MOST_CELLS);
  const toCome = sizeOf(holder) - holder.children.length;
  return h(
    ".fold",
    h(
      "header",
      chips(options, groups.has(filter) ? filter : "", (chosen) =>
        change({ filter: chosen, start: 0 }),
      ),
      facts(toCome > 0 && `${number(toCome)} not started`, each > 1 && `A cell is ${each} nodes`),
    ),
    cells(holder, each),
    h("ul.rows.compact", listed.slice(first, first + PAGE).map(row)),
    pager(first, PAGE, listed.length, (to) => change({ filter, start: to })),
  );
}

// The list below does the same for a keyboard or a screen reader.
function cells(holder, each) {
  const cell = (_, index) => {
    const nodes = holder.children.slice(index * each, (index + 1) * each);
    const [worst] = nodes.sort((a, b) => BY_URGENCY.indexOf(look(a)) - BY_URGENCY.indexOf(look(b)));
    const link = worst && {
      href: nodeAddress(worst.path),
      title: `${nameOf(worst)}: ${worst.status}`,
      tabindex: -1,
    };
    return h("a.cell", { "data-status": worst ? look(worst) : "pending", ...link });
  };
  return h(
    ".cells",
    { "aria-hidden": true },
    Array.from({ length: Math.ceil(sizeOf(holder) / each) }, cell),
  );
}

function row(node) {
  return h(
    "li.row",
    { key: node.path, "data-path": node.path },
    mark(look(node)),
    h(
      ".grow",
      h("a.title", { href: nodeAddress(node.path) }, nameOf(node)),
      node.activity
        ? h("span.doing", node.activity)
        : node.error && h("span.doing.error", node.error),
    ),
    facts(node.verdict && words(node.verdict), took(node), cost(node.cost)),
    sizeOf(node) > 0 &&
      h(
        "a.bare",
        { href: near({ in: node.path, node: null }), "aria-label": `Open ${nameOf(node)}` },
        icon("next"),
      ),
  );
}
