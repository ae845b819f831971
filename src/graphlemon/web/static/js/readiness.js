// Whether a task's work can be merged unread, and what to read if not.

import { h } from "./dom.js";
import { number } from "./format.js";
import { badge } from "./parts.js";

const LOOKS = { ready: "done", needs_review: "waiting", nothing_to_do: "skipped" };

/** Only a task that is done has one, and none that release 0.1.0 finished. */
export function readinessBadge(readiness) {
  return readiness && badge(LOOKS[readiness], readiness);
}

export function concern({ path, line, reason }) {
  const place = [path, line].filter(Boolean).join(":");
  const piece = (text, index) => (index % 2 ? h("code.quoted", text) : text);
  return [place && h("code.place", place), place && " ", reason.split(/`([^`]+)`/).map(piece)];
}

export function gravest({ concerns, concern_count: count }) {
  const more = count > 1 && h("span.muted", ` (+${number(count - 1)} more)`);
  return count > 0 && h("p.gist.gravest", concern(concerns[0]), more);
}
