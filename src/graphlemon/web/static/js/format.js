// Numbers, times and the product's own names, as people read them.

import { frozen } from "./state.js";

// Making a format is slow, and `toLocaleString` makes one for each call.
const NUMBER = new Intl.NumberFormat("en");
const DOLLARS = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });
const TIME = new Intl.DateTimeFormat([], { hour: "numeric", minute: "2-digit" });
const DAY = new Intl.DateTimeFormat([], { month: "short", day: "numeric" });

export function now() {
  return frozen ? frozen.at : Date.now() / 1000;
}

export function seconds(iso) {
  return Date.parse(iso) / 1000;
}

export function dollars(amount) {
  if (amount > 0 && amount < 0.005) return "<$0.01";
  return DOLLARS.format(amount);
}

export function number(value) {
  return NUMBER.format(value);
}

export function counted(value, noun) {
  return `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
}

export function duration(length) {
  const whole = Math.round(length);
  if (length < 0.001) return "<1ms";
  if (length < 0.1) return `${Math.round(length * 1000)}ms`;
  if (length < 10) return `${length.toFixed(1)}s`;
  if (whole < 60) return `${whole}s`;
  const [large, small, units] =
    whole < 3600 ? [whole / 60, whole % 60, "ms"] : [whole / 3600, (whole / 60) % 60, "hm"];
  return `${Math.floor(large)}${units[0]} ${String(Math.floor(small)).padStart(2, "0")}${units[1]}`;
}

/** How long a node took, or has taken so far. */
export function took(node) {
  const end = node.end ?? (node.status === "running" ? now() : null);
  return node.start && end && !["skipped", "blocked", "waiting"].includes(node.status)
    ? duration(end - node.start)
    : null;
}

export function moment(at) {
  const date = new Date(at * 1000);
  const time = TIME.format(date);
  const today = !frozen && date.toDateString() === new Date().toDateString();
  return today ? time : `${DAY.format(date)}, ${time}`;
}

export function ago(iso) {
  const minutes = Math.floor((now() - seconds(iso)) / 60);
  if (frozen || minutes >= 720) return moment(seconds(iso));
  if (minutes < 1) return "just now";
  return minutes < 60 ? `${minutes} min ago` : `${Math.floor(minutes / 60)} h ago`;
}

export function words(name) {
  return String(name).replaceAll("_", " ");
}

export function capital(text) {
  return text.charAt(0).toUpperCase() + words(text.slice(1));
}

export function folderName(path) {
  return path?.split("/").pop();
}
