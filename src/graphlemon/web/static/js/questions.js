// What a run wants from a person: an answer, or help with what stopped it.

import { h } from "./dom.js";
import { capital, moment, seconds } from "./format.js";
import { field, form } from "./forms.js";
import { button, toast } from "./parts.js";
import { act, runUrl } from "./server.js";
import { address, frozen, ui } from "./state.js";

const YES_OR_NO = [
  ["true", "Yes"],
  ["false", "No"],
];
const PRINTED = /^\S? {3}/m;

export function wants(run) {
  return [
    run.questions.map((asked) => question(run, asked)),
    troubles(run, run.waits),
    run.reason && h("p.trouble", whyParked(run)),
  ];
}

export function troubles(run, all) {
  const trouble = ({ path, text }) =>
    h(
      ".trouble",
      path && h("a.path", { href: address({ run: run.id, node: path }) }, path),
      said(text),
    );
  return all.map(trouble);
}

export function whyParked({ reason, until }) {
  const lead = ui.paused ? "Not before" : "Until"; // A pause has no end of its own.
  return until ? `${reason} ${lead} ${moment(seconds(until))}.` : reason;
}

function said(text) {
  return h(
    ".said",
    { tabindex: 0 },
    text
      .split(/\n{2,}/)
      .map((paragraph) => h("p", { class: PRINTED.test(paragraph) && "printed" }, paragraph)),
  );
}

export function question(run, { path, question: text, guide, schema }, place = "card") {
  const send = async (values, pressed) => {
    const value = schema ? answerFrom(schema, values) : { approved: pressed === "yes", ...values };
    await act(runUrl(run.id, "answer"), { path, value });
    toast("Answered.");
  };
  const submit = (label, value, kind) => button(label, null, { type: "submit", value, kind });
  const fields = schema
    ? partsOf(schema).map(([name, part, required], index) =>
        control(name, String(index), part, required),
      )
    : field("Note for the agents", "note", { lines: 1, placeholder: "Optional" });
  const buttons = schema
    ? submit("Answer", "", "primary")
    : [submit("Approve", "yes", "primary"), submit("Reject", "no")];
  return h(
    ".question",
    { key: path },
    h("div", said(text), guide && h("p.guide", guide)),
    !frozen && form(`${place} ${run.id} ${path}`, send, fields, buttons),
  );
}

function hasFields(schema) {
  return schema.type === "object" && schema.properties;
}

function partsOf(schema) {
  if (!hasFields(schema)) return [["answer", schema, true]];
  return Object.entries(schema.properties).map(([name, part]) => [
    name,
    part,
    schema.required?.includes(name),
  ]);
}

function control(label, name, schema, required) {
  const common = { required, hint: schema.description };
  const choices = schema.enum?.map((value) => [
    JSON.stringify(value),
    typeof value === "string" ? value : JSON.stringify(value),
  ]);
  const options = choices ?? (schema.type === "boolean" && YES_OR_NO);
  if (options)
    return field(capital(label), name, { ...common, options: [["", "Choose…"], ...options] });
  if (schema.type === "string") return field(capital(label), name, { ...common, lines: 1 });
  if (["number", "integer"].includes(schema.type))
    return field(capital(label), name, { ...common, type: "number", step: "any" });
  return field(`${capital(label)}, as JSON`, name, {
    required,
    lines: 3,
    hint: `It must fit ${JSON.stringify(schema)}`,
  });
}

function answerFrom(schema, values) {
  const given = partsOf(schema).flatMap(([name, part], index) =>
    index in values ? [[name, parsed(name, part, values[index])]] : [],
  );
  return hasFields(schema) ? Object.fromEntries(given) : given[0][1];
}

function parsed(name, schema, typed) {
  try {
    return schema.type === "string" && !schema.enum ? typed : JSON.parse(typed);
  } catch (error) {
    throw new Error(`${capital(name)} is not JSON: ${error.message}`);
  }
}
