// Small pieces that every page uses.

import { h } from "./dom.js";
import { dollars, number, words } from "./format.js";
import { icon } from "./icons.js";
import { redraw, ui } from "./state.js";

const TOAST = 4000;
const BAD = new Set([
  "failed",
  "fail",
  "broke_rules",
  "benchmark_at_fault",
  "blocked",
  "rejected",
  "clashed",
  "stuck",
  "untestable",
]);

/** A node that ran well and said no, such as a red gate, looks like what it said. */
export function look(node) {
  return node.status === "done" && BAD.has(node.verdict) ? "failed" : node.status;
}

export function mark(status) {
  return h("span.mark", { "data-status": status }, icon(status, status));
}

export function badge(status, text = status, tone = status) {
  return h("span.badge", { "data-status": tone }, icon(status), words(text));
}

export function scriptedTag(run) {
  const title = "The model is scripted: nothing is billed, and the dollars are made up.";
  return run.scripted && h("span.tag", { title }, "scripted");
}

export function cost(amount) {
  return amount > 0 && dollars(amount);
}

/** Puts short facts in a line, and leaves out the absent ones. */
export function facts(...items) {
  return h(
    "span.facts",
    items.filter(Boolean).map((item) => h("span", item)),
  );
}

export function button(label, onclick, { kind, symbol, ...more } = {}) {
  return h(
    "button.button",
    { type: "button", class: kind, onclick, ...more },
    symbol && icon(symbol),
    h("span", label),
  );
}

export function iconButton(symbol, label, onclick) {
  return h(
    "button.bare",
    { type: "button", "aria-label": label, title: label, onclick },
    icon(symbol),
  );
}

export function tabs(label, names, current, addressOf) {
  const tab = (name) =>
    h(
      "a",
      {
        key: name,
        href: addressOf(name.toLowerCase()),
        "aria-current": name.toLowerCase() === current,
      },
      name,
    );
  return h("nav.tabs", { "aria-label": label }, names.map(tab));
}

export function chips(options, current, choose) {
  const chip = ([value, label]) =>
    h(
      "button.chip",
      {
        key: value,
        type: "button",
        "aria-pressed": String(value === current),
        onclick: () => choose(value),
      },
      label,
    );
  return h(".chips", options.map(chip));
}

export function pager(start, size, total, go) {
  if (total <= size) return null;
  return h(
    ".pager",
    h("span", `${number(start + 1)}–${number(Math.min(start + size, total))} of ${number(total)}`),
    button("Previous", () => go(Math.max(0, start - size)), { disabled: !start }),
    button("Next", () => go(start + size), { disabled: start + size >= total }),
  );
}

export function empty(...content) {
  return h("p.empty", content);
}

export function onlySummary() {
  return empty("Retention has kept only the summary of this run.");
}

/** Says why old data is shown. A lost connection shows in the top bar instead. */
export function outdated({ error }) {
  return error?.status && h("p.refusal", { role: "alert" }, error.message);
}

/** Draws a resource once it is there. */
export function loaded({ data, error }, draw) {
  if (data) return [outdated({ error }), draw(data)];
  return error ? empty(error.message) : h("p.empty.loading", "Loading…");
}

export function toast(text) {
  const shown = (ui.toast = { text });
  setTimeout(() => {
    if (ui.toast === shown) ui.toast = null;
    redraw();
  }, TOAST);
  redraw();
}

export function branch(name) {
  const copy = () =>
    navigator.clipboard.writeText(name).then(() => toast("Copied the branch's name."));
  return h(
    "span.branch",
    icon("branch"),
    h("code", name),
    navigator.clipboard && iconButton("copy", "Copy the branch's name", copy),
  );
}

/** Makes a link only if the address is one that a browser only fetches. */
export function outside(url, label) {
  return /^https?:\/\//.test(url)
    ? h("a.link", { href: url, rel: "noreferrer", target: "_blank" }, label)
    : url;
}
