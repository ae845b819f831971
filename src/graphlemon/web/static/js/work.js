// A Work Graph: one level of nodes, laid out by dagre. What lies inside a node is folded.

import { h } from "./dom.js";
import { arrow, curve, picture, placed } from "./drawing.js";
import { folded, progress, sizeOf } from "./fold.js";
import { counted, number, took, words } from "./format.js";
import { icon } from "./icons.js";
import { cost, empty, facts, look, mark } from "./parts.js";
import { near, nodeAddress, route } from "./state.js";
import { nameOf } from "./tree.js";

const [MOST_NODES, MOST_ITEMS] = [60, 8];
const [HEIGHT, FOLD] = [58, 27];
const SMALLEST_SCALE = 0.78;
let remembered = {};

export function workGraph(holder, room) {
  const nodes = holder.children;
  if (holder.items > MOST_ITEMS || nodes.length > MOST_NODES) return folded(holder);
  if (!nodes.length) return empty(holder.start ? "No nodes run here." : "It has not started yet.");
  const { graph, across, scale } = arranged(nodes, room);
  const arrows = graph.edges().map((edge) => {
    const { points } = graph.edge(edge);
    const between = points.length > 3 ? points.slice(1, -1) : [];
    return arrow(
      `${edge.v} ${edge.w}`,
      curve(graph.node(edge.v), graph.node(edge.w), across, between),
      nodes[edge.w],
    );
  });
  const centre = (canvas) =>
    across || canvas.scrollTo((canvas.scrollWidth - canvas.clientWidth) / 2, 0);
  return h(
    ".canvas",
    { key: `canvas ${holder.path}`, ready: centre },
    picture(
      graph.graph(),
      scale,
      arrows,
      nodes.map((node, index) => card(node, graph.node(String(index)))),
    ),
  );
}

/** On a phone, boxes are narrowed only where they would not fit whole. */
function arranged(nodes, room) {
  const key = JSON.stringify([
    room,
    nodes.map((node) => [node.path, node.needs, sizeOf(node) > 0]),
  ]);
  if (remembered.key !== key) {
    const longest = Math.max(...nodes.map((node) => nameOf(node).length));
    const whole = fitted(nodes, room, Math.min(260, Math.max(188, 56 + longest * 7.5)));
    remembered = { key, ...(room < 500 && whole.scale < 1 ? fitted(nodes, room, 164) : whole) };
  }
  return remembered;
}

/** Lays out left to right where that fits, and else whichever way is narrower. */
function fitted(nodes, room, width) {
  const [wide, tall] = ["LR", "TB"].map((direction) => layout(nodes, direction, width));
  const fits = (graph) => graph.graph().width * SMALLEST_SCALE <= room;
  const abreast = !wide.edgeCount() && fits(tall);
  const across = !abreast && (fits(wide) || wide.graph().width < tall.graph().width);
  const graph = across ? wide : tall;
  const scale = Math.max(SMALLEST_SCALE, Math.min(1, room / graph.graph().width));
  return { graph, across, scale };
}

function layout(nodes, rankdir, width) {
  const graph = new dagre.graphlib.Graph().setGraph({
    rankdir,
    nodesep: 16,
    edgesep: 12,
    ranksep: rankdir === "LR" ? 52 : 36,
  });
  // Nodes go by number, since dagre keeps nodes in plain objects, and one may be called "constructor".
  const numbers = new Map(nodes.map((node, index) => [node.path, String(index)]));
  for (const node of nodes)
    graph.setNode(numbers.get(node.path), { width, height: HEIGHT + (sizeOf(node) ? FOLD : 0) });
  for (const [from, to] of directEdges(nodes))
    graph.setEdge(numbers.get(from), numbers.get(to), {});
  dagre.layout(graph);
  return graph;
}

/** Keeps the edges that no longer path implies. The others would only hide the order. */
function directEdges(nodes) {
  const needs = new Map(nodes.map((node) => [node.path, node.needs ?? []]));
  const known = new Map();
  const before = (path) => {
    if (!known.has(path))
      known.set(path, new Set(needs.get(path).flatMap((need) => [need, ...before(need)])));
    return known.get(path);
  };
  return [...needs].flatMap(([path, own]) =>
    own.filter((need) => !own.some((other) => before(other).has(need))).map((need) => [need, path]),
  );
}

function contents({ items, kind, children }) {
  if (items) return `${number(children.filter((child) => child.end).length)} of ${number(items)}`;
  const all = (start) => children.every((child) => child.name.startsWith(start));
  return counted(
    children.length,
    all(":verify") ? "check" : all("@") ? "round" : kind === "jury" ? "juror" : "node",
  );
}

function card(node, place) {
  const size = sizeOf(node);
  const idle =
    ["skipped", "blocked", "waiting", "interrupted"].includes(node.status) && node.status;
  const detail = node.activity
    ? h("span.doing", node.activity)
    : facts(words(node.verdict ?? (idle || node.kind)), took(node), cost(node.cost));
  return h(
    ".box.node",
    { key: node.path, style: placed(place), "data-status": look(node), "data-path": node.path },
    h(
      "a.face",
      {
        href: nodeAddress(node.path),
        title: node.error ?? node.about ?? node.path,
        "aria-current": route().node === node.path,
      },
      h(
        "span.name",
        mark(look(node)),
        h("b", nameOf(node)),
        node.attempts > 1 &&
          h("span.count", { title: counted(node.attempts, "attempt") }, `×${node.attempts}`),
      ),
      detail,
    ),
    size > 0 &&
      h(
        "a.inside",
        { href: near({ in: node.path, node: null }), "aria-label": `Open ${nameOf(node)}` },
        progress(node),
        contents(node),
        icon("next"),
      ),
  );
}
