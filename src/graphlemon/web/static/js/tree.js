// A run's nodes, which arrive as a list with parents first, as a tree.

import { capital } from "./format.js";

const trees = new WeakMap();

export function treeOf(answer) {
  if (!trees.has(answer)) {
    const byPath = new Map();
    for (const node of answer.nodes) {
      Object.assign(node, { children: [], holder: byPath.get(node.parent) });
      node.holder?.children.push(node);
      byPath.set(node.path, node);
    }
    trees.set(answer, { ...answer, byPath, root: byPath.get("") });
  }
  return trees.get(answer);
}

/** Lists the node and its ancestors, the outermost first. */
export function lineage(node) {
  return node ? [...lineage(node.holder), node] : [];
}

export function nameOf(node) {
  if (node.station) return capital(node.station);
  if (node.label) return node.label;
  return node.name
    .replace(/^:verify\[(\d+)\]$/, (_, index) => `check ${Number(index) + 1}`)
    .replace(/^~(\d+)$/, "try $1")
    .replace(/^@(\d+)$/, "round $1")
    .replace(/^\[(\d+)\]$/, "item $1")
    .replace(/^:/, "");
}

export function fullName(node) {
  return node.station && node.path.includes("@")
    ? `${nameOf(node)}, round ${node.round}`
    : nameOf(node);
}

/** Changes whenever what is known about a node may have. A running one changes all the time. */
export function versionOf(node) {
  return node.status === "running" ? undefined : [node.status, node.start, node.end].join();
}
