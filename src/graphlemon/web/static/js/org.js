// The Org Graph: the stations in a line, and a lane for each round.

import { h } from "./dom.js";
import { arrow, arrowhead, curve, picture, placed } from "./drawing.js";
import { capital, took, words } from "./format.js";
import { cost, facts, look, mark } from "./parts.js";
import { near } from "./state.js";
import { fullName, nameOf } from "./tree.js";

const ORDER = [
  "scaffold",
  "merge",
  "baseline",
  "learning",
  "planner",
  "coder",
  "validator",
  "jury",
  "person",
  "amendment",
  "approval",
  "landing",
];
const USUAL = ["baseline", "planner", "coder", "validator", "landing"];
const HEIGHT = 74;
const BEND = 10;

export function orgGraph(tree, selected, room) {
  const visits = [...tree.root.children, ...toCome(tree)];
  const columns = ORDER.filter((station) => visits.some((visit) => visit.station === station));
  const across = room >= columns.length * 108;
  const tight = room < 76 + columns.length * 150;
  const lanes = [];
  visits.forEach((visit, index) => {
    const last = visits[index - 1];
    if (
      !last ||
      last.round !== visit.round ||
      ORDER.indexOf(visit.station) <= ORDER.indexOf(last.station)
    )
      lanes.push([]);
    lanes.at(-1).push(visit);
  });
  const box = (visit, place) => station(visit, visit === selected, place);
  if (!across)
    return h(
      ".org.listed",
      lanes.map((lane, row) => [
        h("h3.lane", facts(`Round ${lane[0].round}`, words(lanes[row - 1]?.at(-1).route || ""))),
        lane.map((visit) => box(visit)),
      ]),
    );

  const [margin, gap, pitch] = tight ? [0, 16, HEIGHT + 44] : [76, 24, HEIGHT + 44];
  const step = Math.min(220, (room - margin + gap) / columns.length);
  const places = lanes.flatMap((lane, row) =>
    lane.map((visit) => ({
      x: margin + columns.indexOf(visit.station) * step + (step - gap) / 2,
      y: row * pitch + HEIGHT / 2,
      width: step - gap,
      height: HEIGHT,
    })),
  );
  const moves = visits
    .slice(1)
    .map((visit, index) => ({
      visit,
      route: visits[index].route,
      from: places[index],
      to: places[index + 1],
    }));
  const arrows = moves.map(({ visit, from, to }, index) =>
    from.y === to.y
      ? arrow(index, curve(from, to, true), visit)
      : arrow(index, wayBack(from, to), visit, "back"),
  );
  const routes = moves
    // Where a person is asked first, the route is not yet taken.
    .filter(({ route, from, to }) => route && from.y !== to.y)
    .map(({ route, from, to }) =>
      h(
        "span.route",
        { style: `left:${(from.x + to.x) / 2}px;top:${(from.y + to.y) / 2}px` },
        words(route),
      ),
    );
  const labels =
    !tight &&
    lanes.map((lane, row) =>
      h("h3.lane", { style: `top:${row * pitch + HEIGHT / 2}px` }, `Round ${lane[0].round}`),
    );
  const size = { width: room, height: (lanes.length - 1) * pitch + HEIGHT };
  return h(
    ".org",
    { class: tight && "tight" },
    picture(size, 1, arrows, [
      labels,
      routes,
      visits.map((visit, index) => box(visit, places[index])),
    ]),
  );
}

/** Gives the stations that are still ahead, if all goes well. */
function toCome({ root, run }) {
  const last = root.children.at(-1);
  if (run.status === "done" || (last && !USUAL.includes(last.station))) return [];
  return USUAL.slice(USUAL.indexOf(last?.station) + 1).map((name) => ({
    station: name,
    round: last?.round ?? 1,
    status: "pending",
  }));
}

function wayBack(from, to) {
  const [middle, top] = [(from.y + to.y) / 2, to.y - HEIGHT / 2];
  const turn = Math.sign(to.x - from.x) * BEND;
  const down = `M${from.x} ${from.y + HEIGHT / 2}V${middle - BEND}q0 ${BEND} ${turn} ${BEND}`;
  return `${down}H${to.x - turn}q${turn} 0 ${turn} ${BEND}V${top}${arrowhead({ x: to.x, y: top }, false)}`;
}

function station(visit, selected, place) {
  const props = {
    key: visit.path ?? `ahead ${visit.station}`,
    style: place && placed(place),
    "data-status": look(visit),
  };
  const content = [
    h("span.name", mark(look(visit)), h("b", nameOf(visit))),
    visit.path &&
      h(
        "span.verdict",
        { class: visit.route && look(visit) === "done" && "blame" },
        capital(visit.verdict ?? visit.status),
      ),
    visit.path && facts(took(visit), cost(visit.cost)),
  ];
  if (!visit.path) return h(".box.station", props, content);
  const href = near({ in: visit.path, node: null });
  // Below a list of stations, the graph that a click opens would be out of sight.
  const onclick =
    !place &&
    (() =>
      setTimeout(
        () =>
          document
            .querySelector(".canvas")
            ?.scrollIntoView({ block: "nearest", behavior: "smooth" }),
        50,
      ));
  return h(
    "a.box.station",
    {
      ...props,
      href,
      onclick,
      title: fullName(visit),
      "aria-current": selected,
      "data-path": visit.path,
    },
    content,
  );
}
