// What the Org Graph and the Work Graphs are drawn with: placed boxes, and arrows between them.

import { h } from "./dom.js";

const HEAD = 5;

export function placed({ x, y, width, height }) {
  return `left:${x - width / 2}px;top:${y - height / 2}px;width:${width}px;height:${height}px`;
}

/** Draws a smooth line from box to box, through any points between, heading right or else down. */
export function curve(from, to, across, between = []) {
  const edge = (box, side) =>
    across
      ? { x: box.x + (side * box.width) / 2, y: box.y }
      : { x: box.x, y: box.y + (side * box.height) / 2 };
  const tip = edge(to, -1);
  const points = [
    edge(from, 1),
    ...between,
    across ? { ...tip, x: tip.x - 2 * HEAD } : { ...tip, y: tip.y - 2 * HEAD },
  ];
  const steps = points.slice(1).map((point, index) => {
    const last = points[index];
    const [x, y] = [(last.x + point.x) / 2, (last.y + point.y) / 2];
    return across
      ? `C${x} ${last.y} ${x} ${point.y} ${point.x} ${point.y}`
      : `C${last.x} ${y} ${point.x} ${y} ${point.x} ${point.y}`;
  });
  return `M${points[0].x} ${points[0].y}${steps.join("")}L${tip.x} ${tip.y}${arrowhead(tip, across)}`;
}

export function arrowhead({ x, y }, across) {
  const side = HEAD * 0.8;
  return across
    ? `M${x - HEAD} ${y - side}L${x} ${y}l${-HEAD} ${side}`
    : `M${x - side} ${y - HEAD}L${x} ${y}l${side} ${-HEAD}`;
}

export function arrow(key, d, target, more = "") {
  // The head is a path of its own, since dashes would break it up.
  const head = d.lastIndexOf("M");
  return h(
    "g.edge",
    { key, class: more, "data-status": target.status },
    h("path", { d: d.slice(0, head) }),
    h("path.head", { d: d.slice(head) }),
  );
}

export function picture({ width, height }, scale, arrows, boxes) {
  return h(
    ".frame",
    { style: `width:${width * scale}px;height:${height * scale}px` },
    h(
      ".picture",
      { style: `width:${width}px;height:${height}px;transform:scale(${scale})` },
      h("svg.edges", { width, height, "aria-hidden": true }, arrows),
      boxes,
    ),
  );
}
