// The event stream. The page draws from snapshots, so any message only means: look again.

import { refresh, token } from "./server.js";
import { query, redraw, ui } from "./state.js";

const RETRY = 2000;
let stream, following, after, timer;

/** Follows one run, or with null all of them. */
export function follow(run) {
  if (run === following) return;
  [following, after] = [run, null];
  connect();
}

function connect() {
  stream?.close();
  clearTimeout(timer);
  // A browser allows six connections to a server, which forgotten tabs would use up.
  if (document.hidden) return;
  stream = new EventSource(`api/events?${query({ token, run: following, after })}`);
  for (const type of ["events", "pulse"]) {
    stream.addEventListener(type, (message) => {
      after = ui.seq = Number(message.lastEventId);
      ui.link = "live";
      if (type === "pulse") ui.paused = JSON.parse(message.data).paused;
      refresh();
    });
  }
  stream.onerror = () => {
    ui.link = "lost";
    redraw();
    // The browser reconnects by itself, but not after a refusal such as a proxy's 502.
    if (stream.readyState === EventSource.CLOSED) timer = setTimeout(connect, RETRY);
  };
}

document.addEventListener("visibilitychange", () => following !== undefined && connect());
