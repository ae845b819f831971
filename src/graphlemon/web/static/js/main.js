// The frame around every page, and what makes it draw.

import { newTask, setPaused } from "./actions.js";
import { boardPage } from "./board.js";
import { h, render } from "./dom.js";
import { moment } from "./format.js";
import { dialog } from "./forms.js";
import { follow } from "./live.js";
import { button, iconButton } from "./parts.js";
import { runPage } from "./run.js";
import { runsPage } from "./runs.js";
import { collecting, read, token } from "./server.js";
import { address, drawWith, frozen, redraw, route, ui } from "./state.js";

const LINKS = { connecting: "Connecting", live: "Live", lost: "Reconnecting" };
const root = document.documentElement;

function draw() {
  const service = frozen ? {} : token ? read("service", {}, ui.paused) : { error: { status: 401 } };
  const locked = service.error?.status === 401;
  const { title, page, panel, missing } = locked ? lockedPage() : content();
  if (!frozen && !locked) follow(missing ? null : (route().run ?? null));
  document.title = `${title} · graphlemon`;
  render(
    document.getElementById("app"),
    h(
      "button.skip.button",
      { type: "button", onclick: () => document.querySelector("main").focus() },
      "Skip to the content",
    ),
    topBar(service.data),
    h(".stage", { class: panel && "beside" }, h("main", { tabindex: -1, ready: watchWidth }, page)),
    panel,
    dialog(),
    h(".toasts", { role: "status" }, ui.toast && h("p.toast", ui.toast.text)),
  );
}

function content() {
  const { run, page } = route();
  if (run) return runPage(run);
  if (page === "runs") return { title: "Runs", page: runsPage() };
  const needy = read("board").data?.counts.needs_you;
  return { title: needy ? `(${needy}) Board` : "Board", page: boardPage() };
}

function topBar(service) {
  const { run, page } = route();
  const place = (name, href, current) => h("a", { href, "aria-current": current && "page" }, name);
  const paused = service?.paused;
  return h(
    "header.top",
    h(
      "a.brand",
      { href: "#", "aria-label": "graphlemon" },
      h("span.logo"),
      h("span", "graphlemon"),
    ),
    service &&
      h(
        "nav.places",
        { "aria-label": "Pages" },
        place("Board", "#", !run && !page),
        place("Runs", address({ page: "runs" }), Boolean(run || page)),
      ),
    h("span.grow"),
    frozen && h("small", `As of ${moment(frozen.at)}`),
    service &&
      h("span.connection", { role: "status", "data-link": ui.link }, h("span", LINKS[ui.link])),
    iconButton("theme", "Switch between light and dark", switchTheme),
    service &&
      button(paused ? "Paused" : "Pause", () => setPaused(!paused), {
        symbol: paused ? "play" : "pause",
        "aria-pressed": String(paused),
      }),
    service &&
      button("New task", newTask, { symbol: "plus", kind: "primary", "aria-keyshortcuts": "n" }),
  );
}

function lockedPage() {
  const page = h(
    ".welcome",
    h(".logo"),
    h("h1", token ? "That token does not fit" : "This dashboard needs its token"),
    h(
      "p.muted",
      "Open the address that ",
      h("code", "graphlemon serve"),
      " printed when it started, with all that follows ",
      h("code", "?token="),
      " in it.",
    ),
  );
  return { title: "Locked", page };
}

function switchTheme() {
  const dark = root.dataset.theme
    ? root.dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  if (!frozen) localStorage.setItem("theme", root.dataset.theme);
}

function watchWidth(main) {
  const resized = () => {
    ui.width = main.clientWidth;
    redraw();
  };
  resized();
  new ResizeObserver(() => main.clientWidth !== ui.width && requestAnimationFrame(resized)).observe(
    main,
  );
}

addEventListener("keydown", (event) => {
  if (ui.form || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape") document.querySelector(".panel > header > .bare")?.click();
  if (frozen || event.target.matches("input, textarea, select")) return;
  const action = {
    n: newTask,
    b: () => (location.hash = ""),
    r: () => (location.hash = address({ page: "runs" })),
  }[event.key];
  if (action) {
    event.preventDefault();
    action();
  }
});

let last = route();
addEventListener("hashchange", () => {
  const here = route();
  if (here.run !== last.run || here.page !== last.page) {
    ui.choices.clear();
    scrollTo(0, 0);
  }
  last = here;
  redraw();
});

if (!frozen && localStorage.getItem("theme")) root.dataset.theme = localStorage.getItem("theme");
drawWith(() => collecting(draw));
redraw();
