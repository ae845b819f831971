// Reading from the API and acting through it. Views ask for data as they draw, and are drawn again
// when it comes.

import { frozen, query, redraw, ui } from "./state.js";

const SHORTEST_REST = 400;
const resources = new Map();
let drawing = 0;

export const token = frozen ? null : takeToken();

// The token is not kept in a cookie, which every other server on this host would be sent too.
function takeToken() {
  const given = new URLSearchParams(location.search).get("token");
  if (given) {
    localStorage.setItem("token", given);
    history.replaceState(null, "", location.pathname + location.hash);
  }
  return localStorage.getItem("token");
}

export function runUrl(id, what) {
  return `runs/${encodeURIComponent(id)}/${what}`;
}

export function screenshotUrl(id, path) {
  const name = path.split("/").pop();
  if (frozen) return frozen.answers.screenshots[name];
  return `api/${runUrl(id, "screenshot")}?${query({ name, token })}`;
}

/** Gives `{data, error}`, at first with neither. It reads again only when a given `version` changes. */
export function read(url, values = {}, version = undefined) {
  if (frozen) {
    const data =
      frozen.answers[[url.split("/").pop(), values.path, values.attempt].join(" ").trim()];
    return data
      ? { data }
      : { error: { message: "This was left out of the shared page, to keep it small." } };
  }
  const key = `${url}?${query(values)}`;
  if (!resources.has(key)) resources.set(key, { key, stale: true });
  const resource = resources.get(key);
  resource.stale ||= resource.version !== version;
  Object.assign(resource, { version, drawing });
  const settled = resource.data?.settled_at >= Math.max(1, ui.seq);
  if (resource.stale && !resource.busy && !settled) load(resource);
  return resource;
}

async function load(resource) {
  const began = performance.now();
  Object.assign(resource, { stale: false, busy: true });
  try {
    Object.assign(resource, { data: await request(resource.key), error: null });
  } catch (error) {
    resource.error = error;
  }
  redraw();
  // A large run is read less often, so that watching it does not slow it down.
  const rest = Math.max(SHORTEST_REST, 2 * (performance.now() - began));
  setTimeout(() => {
    resource.busy = false;
    if (resource.stale) redraw();
  }, rest);
}

export function refresh() {
  for (const resource of resources.values()) {
    resource.stale ||= resource.version === undefined || Boolean(resource.error);
  }
  redraw();
}

/** Runs a drawing, and forgets whatever it no longer reads. */
export function collecting(draw) {
  drawing += 1;
  draw();
  for (const [key, resource] of resources) {
    if (resource.drawing !== drawing) resources.delete(key);
  }
}

export async function act(url, body = {}) {
  const answer = await request(url, { method: "POST", body: JSON.stringify(body) });
  refresh();
  return answer;
}

async function request(url, options) {
  const headers = {
    Authorization: `Bearer ${encodeURIComponent(token)}`,
    "Content-Type": "application/json",
  };
  const response = await fetch(`api/${url}`, { headers, ...options }).catch(() => {
    throw new Error("The service does not answer. Is `graphlemon serve` still running?");
  });
  if (response.ok) return response.json();
  const said = await response.json().catch(() => ({ error: response.statusText }));
  throw Object.assign(new Error(said.error), { status: response.status });
}
