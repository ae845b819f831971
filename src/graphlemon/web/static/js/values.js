// Any JSON value, and a patch, for reading.

import { h } from "./dom.js";
import { counted, number } from "./format.js";
import { empty } from "./parts.js";

const [MOST_ENTRIES, LONGEST_TEXT, DEEPEST] = [100, 50_000, 4];

export function text(content, more = "") {
  const left = content.length - LONGEST_TEXT;
  return [
    h("pre.text", { class: more }, content.slice(0, LONGEST_TEXT)),
    left > 0 && h("small", `${counted(left, "more character")} in the JSON API`),
  ];
}

export function value(data, depth = 0) {
  if (typeof data === "string" && data)
    return text(data, /^\s{2}|^[-=]{5}/m.test(data) ? "code" : "");
  if (data === null || typeof data !== "object" || !Object.keys(data).length)
    return h("code.scalar", JSON.stringify(data));
  if (depth >= DEEPEST) return text(JSON.stringify(data, null, 1), "code");
  const entries = Object.entries(data);
  const shown = entries.slice(0, MOST_ENTRIES);
  const more =
    entries.length > shown.length &&
    h("small", `and ${number(entries.length - shown.length)} more`);
  if (Array.isArray(data))
    return [
      h(
        "ul.list",
        shown.map(([, item]) => h("li", value(item, depth + 1))),
      ),
      more,
    ];
  const brief = (item) =>
    typeof item === "string"
      ? item.length < 48 && !item.includes("\n")
      : typeof item !== "object" || !Object.keys(item ?? {}).length;
  return [
    h(
      "dl.fields",
      shown.map(([name, item]) =>
        h("div", { class: brief(item) && "brief" }, h("dt", name), h("dd", value(item, depth + 1))),
      ),
    ),
    more,
  ];
}

const DEEPEST_HANG = 12;
const patches = new WeakMap();

export function diff(answer) {
  if (!answer.files.length) return empty(answer.note);
  if (!patches.has(answer)) patches.set(answer, answer.files.map(file));
  return h(".diff", patches.get(answer), answer.note && h("p.muted", answer.note));
}

function file({ name, patch }) {
  const [, ...lines] = patch.replace(/\n$/, "").split("\n");
  const first = lines.findIndex((line) => line.startsWith("@@"));
  const body = first < 0 ? [] : lines.slice(first);
  const count = (sign) => body.filter((line) => line[0] === sign).length;
  let at = 0;
  const row = (line) => {
    const kind = { "+": "added", "-": "removed", " ": "same" }[line[0]] ?? "hunk";
    if (line[0] === "@") at = Number(/\+(\d+)/.exec(line)?.[1]);
    return h(
      "span.line",
      {
        class: kind,
        style: `--indent:${Math.min(DEEPEST_HANG, /^.?( *)/.exec(line)[1].length)}`,
        "data-line": kind === "added" || kind === "same" ? at++ : "",
      },
      line,
    );
  };
  return h(
    "details.file.sheet",
    { open: body.length < 500 },
    h(
      "summary",
      h("code", name),
      h("span.added", `+${count("+")}`),
      h("span.removed", `−${count("-")}`),
    ),
    h(
      "pre",
      h("code", first < 0 ? lines.map((line) => h("span.line.hunk", line)) : body.map(row)),
    ),
  );
}
