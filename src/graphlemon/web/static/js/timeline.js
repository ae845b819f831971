// When each node ran, how many at once, and the chain that set the run's length.

import { h } from "./dom.js";
import { duration, number, took } from "./format.js";
import { icon } from "./icons.js";
import { empty, look } from "./parts.js";
import { choice, nodeAddress, route } from "./state.js";
import { fullName } from "./tree.js";

const [MOST_ROWS, SLICES, SHORTEST_BREAK] = [40, 240, 5];
const measures = new WeakMap();

export function timeline(tree) {
  if (!tree.root.children.some(ran)) return empty("Nothing has run yet.");
  if (!measures.has(tree)) measures.set(tree, measure(tree));
  const scale = measures.get(tree);
  const figure = (value, label) => h("div", h("dt", label), h("dd", value));
  return h(
    "section.timeline.sheet",
    h(
      "header",
      h(
        "dl.figures",
        figure(duration(scale.length), "Elapsed"),
        figure(duration(scale.work), "Sum of nodes"),
        figure(number(scale.peak), "Most at once"),
      ),
      h(
        "p.legend",
        h("span", h("i.bar.critical"), "Critical path"),
        h("span", h("i.bar"), "Other nodes"),
        h("span", h("i.bar", { "data-status": "failed" }), "Failed"),
      ),
    ),
    h(
      ".lanes",
      h(
        ".guides",
        scale.breaks.map(({ at, length }) =>
          h("i.break", {
            style: `left:${scale.place(at)}%`,
            title: `Idle for ${duration(length)}`,
          }),
        ),
      ),
      h(
        ".track.axis",
        h("span"),
        h(
          ".bars",
          [0, 1, 2, 3, 4].map((quarter) =>
            h("span", quarter ? duration((scale.length * quarter) / 4) : "0"),
          ),
        ),
      ),
      h(".track.overlap", h("span.muted", "At once"), overlap(scale)),
      rows(tree.root, 0, scale),
    ),
    scale.breaks.length > 0 &&
      h(
        "small",
        `Dashed lines mark ${duration(scale.breaks.reduce((sum, one) => sum + one.length, 0))} of waiting, which is left out.`,
      ),
  );
}

function ran(node) {
  return node.start && !["skipped", "blocked", "pending"].includes(node.status);
}

function measure(tree) {
  const endOf = (node) => node.end ?? (node.status === "running" ? tree.now : node.start);
  const spans = tree.nodes
    .filter((node) => node.worked)
    .map(({ worked }) => [worked[0], worked[1] ?? tree.now]);
  const steps = spans
    .flatMap(([start, end]) => [
      [start, 1],
      [end, -1],
    ])
    .sort((a, b) => a[0] - b[0]);
  const begin = tree.root.start;
  const end = tree.root.children
    .filter(ran)
    .reduce((last, node) => Math.max(last, endOf(node)), begin);
  // A night spent waiting for an answer would squeeze the work into a sliver.
  const breaks = [];
  let [active, peak, since] = [0, 0, begin];
  for (const [at, change] of [...steps, [end, 0]]) {
    if (!active && at - since > SHORTEST_BREAK) breaks.push({ at: since, length: at - since });
    [active, since] = [active + change, at];
    peak = Math.max(peak, active);
  }
  const clock = (at) =>
    breaks.reduce((time, one) => time - Math.min(one.length, Math.max(0, at - one.at)), at - begin);
  const length = Math.max(clock(end), 0.001);
  const place = (at) => Math.min(100, (100 * clock(at)) / length);
  const slices = Array(SLICES).fill(0);
  for (const span of spans) {
    const [from, to] = span.map((at) => (place(at) * SLICES) / 100);
    for (let slice = Math.floor(from); slice < to; slice += 1)
      slices[slice] += Math.min(to, slice + 1) - Math.max(from, slice);
  }
  return {
    length,
    peak,
    breaks,
    slices,
    place,
    endOf,
    work: spans.reduce((sum, [start, stop]) => sum + stop - start, 0),
  };
}

function overlap({ slices, peak }) {
  const d = `M0 1${slices.map((count, slice) => `V${1 - count / (peak || 1)}H${slice + 1}`).join("")}V1z`;
  return h(
    "svg",
    {
      viewBox: `0 0 ${SLICES} 1`,
      preserveAspectRatio: "none",
      role: "img",
      "aria-label": `Up to ${peak} nodes at once`,
    },
    h("path", { d }),
  );
}

/** Picks the nodes that matter from many: the failed, the critical and the slowest. */
function rows(holder, depth, scale) {
  const nodes = holder.children.filter(ran);
  const weight = (node) =>
    (look(node) === "failed" ? 2e9 : 0) +
    (node.critical ? 1e9 : 0) +
    scale.endOf(node) -
    node.start;
  holder.shown ??= nodes
    .toSorted((a, b) => weight(b) - weight(a))
    .slice(0, MOST_ROWS)
    .sort((a, b) => a.start - b.start);
  const hidden = nodes.length - holder.shown.length;
  return [
    holder.shown.map((node) => row(node, depth, scale)),
    hidden > 0 &&
      h(
        "small.track",
        { key: `more ${holder.path}`, style: `--depth:${depth}` },
        h("span.who", `${number(hidden)} more`),
      ),
  ];
}

function row(node, depth, scale) {
  const [open, setOpen] = choice(
    `open ${node.path}`,
    Boolean(node.station) || (node.kind === "jury" && depth < 2 && !node.items),
  );
  const holds = node.children.some(ran);
  const left = scale.place(node.start);
  const bar = h("i.bar", {
    class: `${node.critical ? "critical" : ""} ${holds && open ? "span" : ""}`,
    style: `left:${left}%;width:${scale.place(scale.endOf(node)) - left}%`,
    "data-status": look(node),
  });
  const label = [fullName(node), look(node), took(node), node.critical && "on the critical path"]
    .filter(Boolean)
    .join(", ");
  return [
    h(
      ".track",
      {
        key: node.path,
        class: node.station && "heading",
        style: `--depth:${depth}`,
        "data-path": node.path,
        "aria-current": route().node === node.path,
      },
      h(
        "span.who",
        holds &&
          h(
            "button.bare",
            {
              type: "button",
              "aria-expanded": String(open),
              "aria-label": `Inside ${fullName(node)}`,
              onclick: () => setOpen(!open),
            },
            icon("next"),
          ),
        h("a", { href: nodeAddress(node.path), "aria-label": label }, fullName(node)),
      ),
      h(
        "a.bars",
        { href: nodeAddress(node.path), tabindex: -1, title: label, "aria-hidden": true },
        bar,
      ),
      h("span.figure.muted", took(node)),
    ),
    holds && open && rows(node, depth + 1, scale),
  ];
}
