// Forms: their fields, sending one without losing what was typed, and the dialog that holds some.

import { h } from "./dom.js";
import { button, iconButton } from "./parts.js";
import { choice, redraw, ui } from "./state.js";

export function field(label, name, { hint, options, lines, ...props } = {}) {
  let control = h("input", { name, autocomplete: "off", ...props });
  if (lines) control = h("textarea", { name, rows: lines, ...props });
  if (options)
    control = h(
      "select",
      { name, ...props },
      options.map(([value, text]) => h("option", { value }, text)),
    );
  const parts = [h("span.label", label), control];
  return h(
    "label.field",
    { class: props.type },
    props.type === "checkbox" ? parts.reverse() : parts,
    hint && h("small", hint),
  );
}

export function dollarField(label, name, more) {
  return field(label, name, { type: "number", min: 0, step: "any", ...more });
}

/** `send` gets the fields that are filled in, and the value of the button that was pressed. */
export function form(key, send, fields, buttons) {
  const [{ busy, error }, update] = choice(`form ${key}`, {});
  async function onsubmit(event) {
    event.preventDefault();
    if (busy) return;
    update({ busy: true });
    try {
      await send(valuesOf(event.target), event.submitter?.value);
      update({});
    } catch (refusal) {
      update({ error: refusal.message });
    }
  }
  function onkeydown(event) {
    if (event.key !== "Enter") return;
    const primary = event.currentTarget.querySelector("button.primary");
    if (primary && (event.metaKey || event.ctrlKey)) event.currentTarget.requestSubmit(primary);
  }
  return h(
    "form.form",
    { key, onsubmit, onkeydown, "aria-busy": busy },
    fields,
    error && h("p.refusal", { role: "alert" }, error),
    h(".buttons", buttons),
  );
}

function valuesOf(element) {
  const valueOf = (input) =>
    ({ checkbox: input.checked, number: input.valueAsNumber })[input.type] ?? input.value;
  const filled = [...element.elements].filter((input) => input.name && input.value !== "");
  return Object.fromEntries(filled.map((input) => [input.name, valueOf(input)]));
}

/** Opens `{title, text, fields, verb, danger, send}`. */
export function openDialog(dialog) {
  ui.choices.delete("form dialog");
  ui.form = dialog;
  redraw();
}

export function dialog() {
  if (!ui.form) return null;
  const { title, text, fields, verb, danger, send } = ui.form;
  const close = () => document.querySelector("dialog")?.close();
  const buttons = [
    button("Close", close),
    button(verb, null, { type: "submit", kind: danger ? "danger" : "primary" }),
  ];
  return h(
    "dialog.dialog",
    {
      "aria-labelledby": "dialog-title",
      ready: (node) => node.showModal(),
      onclose: () => openDialog(null),
    },
    h("h2", { id: "dialog-title" }, title),
    text && h("p.muted", text),
    form("dialog", (values) => send(values).then(close), fields?.(), buttons),
    iconButton("close", "Close the dialog", close),
  );
}
