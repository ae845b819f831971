// Where the reader is, which lives in the address, and the little else that the page remembers.

const embedded = document.getElementById("frozen");

/** A shared page holds all its data here. It has no server, so nothing can be acted on. */
export const frozen = embedded && JSON.parse(embedded.textContent);

export const ui = {
  width: 0,
  seq: 0,
  paused: false,
  link: "connecting",
  form: null,
  toast: null,
  choices: new Map(),
};

let draw, due;

export function drawWith(drawing) {
  draw = drawing;
}

export function redraw() {
  if (due) return;
  due = true;
  queueMicrotask(() => {
    due = false;
    draw();
  });
}

/** Gives a small choice, such as a page of a list, and the function that changes it. */
export function choice(key, initial) {
  const change = (value) => {
    ui.choices.set(key, value);
    redraw();
  };
  return [ui.choices.get(key) ?? initial, change];
}

export function route() {
  return {
    ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))),
    ...(frozen && { run: frozen.id }),
  };
}

export function query(values) {
  return String(new URLSearchParams(Object.entries(values).filter(([, value]) => value != null)));
}

export function address(place) {
  return `#${query(place)}`;
}

/** Gives the current address, with some parts changed. */
export function near(changes) {
  return address({ ...route(), ...changes });
}

export function nodeAddress(path) {
  return near({ node: path, view: null, attempt: null });
}
