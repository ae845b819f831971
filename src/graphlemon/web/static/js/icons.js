import { h } from "./dom.js";

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 1 0 0-12.5z";

// Every status has a shape of its own, so none rests on colour alone.
const PATHS = {
  done: `${RING}M5.3 8.2l1.9 1.9 3.5-4`,
  failed: `${RING}M5.9 5.9l4.2 4.2M10.1 5.9l-4.2 4.2`,
  running: "M8 1.75a6.25 6.25 0 1 1-6.25 6.25",
  waiting: `${RING}M8 4.8v3.7M8 11v.1`,
  queued: `${RING}M8 4.8V8l2.1 1.4`,
  interrupted: `${RING}M6.5 5.8v4.4M9.5 5.8v4.4`,
  cancelled: `${RING}M3.7 12.3l8.6-8.6`,
  blocked: `${RING}M5.3 8h5.4`,
  skipped: "M3.5 4l4 4-4 4M8.5 4l4 4-4 4",
  pending: RING,
  plus: "M8 3v10M3 8h10",
  close: "M4 4l8 8M12 4l-8 8",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  play: "M5 3.2v9.6L12.6 8z",
  redo: "M2.8 8a5.2 5.2 0 1 0 1.7-3.9L2.7 5.8M2.6 2.6v3.3h3.3",
  next: "M6 3.5L10.5 8 6 12.5",
  branch:
    "M4.5 2v8.5M4.5 10.5a1.7 1.7 0 1 0 .01 0M11.5 2.6a1.7 1.7 0 1 0 .01 0M11.5 6c0 3.5-2.5 5.6-5.3 6.1",
  folder: "M2 4.5a1 1 0 0 1 1-1h3l1.5 1.7H13a1 1 0 0 1 1 1V12a1 1 0 0 1-1 1H3a1 1 0 0 1-1-1z",
  copy: "M6 6h7.5v7.5H6zM3.7 10H2.5V2.5H10v1.2",
  theme: "M13.7 9.6A6 6 0 1 1 6.4 2.3a5.2 5.2 0 0 0 7.3 7.3z",
  search: "M7 2.5a4.5 4.5 0 1 0 .01 0M10.3 10.3l3.2 3.2",
  edit: "M10.8 2.7l2.5 2.5-7.6 7.6-3.2.7.7-3.2z",
};

export function icon(name, label) {
  const access = label ? { role: "img", "aria-label": label } : { "aria-hidden": true };
  return h(
    "svg.icon",
    { class: `icon-${name}`, viewBox: "0 0 16 16", ...access },
    h("path", { d: PATHS[name] }),
  );
}
