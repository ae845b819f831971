// What a person can do to the factory, each with the dialog that asks how.

import { h } from "./dom.js";
import { dollars } from "./format.js";
import { dollarField, field, openDialog } from "./forms.js";
import { button, toast } from "./parts.js";
import { act, read, runUrl } from "./server.js";
import { address, frozen } from "./state.js";

const LANDINGS = [
  ["branch", "A new branch"],
  ["pr", "A pull request"],
  ["merge", "A merge into the base"],
  ["auto", "A merge if it is ready, or else a branch"],
];
const SCRIPT = {
  hint: "A file that stands in for the model.",
  placeholder: "/path/to/script.yaml",
};

export function newTask() {
  openDialog({
    title: "New task",
    verb: "Submit",
    fields: taskFields,
    send: (values) => act("runs", values).then(opened),
  });
}

function taskFields() {
  const known = read("repositories", {}, "once").data ?? [];
  return [
    field("Task", "task", {
      lines: 5,
      required: true,
      autofocus: true,
      placeholder: "Let export take --since DATE",
    }),
    field("Repository", "repo", {
      required: true,
      list: "repositories",
      value: known[0],
      placeholder: "/path/to/a/clone",
    }),
    h(
      "datalist",
      { id: "repositories" },
      known.map((value) => h("option", { value })),
    ),
    h(
      ".pair",
      field("Deliver as", "land", { options: LANDINGS }),
      dollarField("Budget in dollars", "budget", { placeholder: "From the settings" }),
    ),
    field("Ask me to approve the plan", "approve_plan", { type: "checkbox" }),
    h(
      "details.more",
      h("summary", "More options"),
      h(
        ".pair",
        field("Base", "base", { placeholder: "HEAD" }),
        field("Priority", "priority", { type: "number", placeholder: "0" }),
        field("Test command", "test", { placeholder: "Found from the files" }),
        field("Id", "id", { placeholder: "Made up" }),
      ),
      field("Script", "script", SCRIPT),
    ),
  ];
}

function opened(run) {
  toast(`Queued ${run.id}.`);
  location.hash = address({ run: run.id });
}

function revise(run) {
  openDialog({
    title: "Revise",
    text: `A new run takes ${run.branch} further.`,
    verb: "Submit",
    fields: () => [
      field("What should change?", "text", { lines: 5, required: true, autofocus: true }),
      run.scripted && field("Script", "script", { ...SCRIPT, required: true }),
    ],
    send: (values) => act(runUrl(run.id, "revise"), values).then(opened),
  });
}

function cancel(run) {
  openDialog({
    title: "Cancel this run?",
    text: `“${run.title}” stops now. Its work is kept, and you can resume it.`,
    verb: "Cancel the run",
    danger: true,
    send: () => act(runUrl(run.id, "cancel")).then(() => toast(`Cancelled ${run.id}.`)),
  });
}

function resuming(run, dialog, fixed) {
  const same = { placeholder: "As it was" };
  openDialog({
    fields: () =>
      h(
        ".pair",
        dollarField("The run's budget", "budget", {
          ...same,
          hint: `${dollars(run.cost_usd)} is spent.`,
        }),
        dollarField("Each node's budget", "node_budget", same),
      ),
    send: (values) =>
      act(runUrl(run.id, "resume"), { ...values, ...fixed }).then(() => toast(`Queued ${run.id}.`)),
    ...dialog,
  });
}

export function redo(run, path) {
  const text = "It runs again, and so does all that follows from it. Other results are kept.";
  resuming(run, { title: `Redo ${path}?`, text, verb: "Redo" }, { from_path: path });
}

export function setPaused(paused) {
  const said = paused ? "Paused. Work in progress is kept." : "The pause is over.";
  act("pause", { paused }).then(
    () => toast(said),
    (error) => toast(error.message),
  );
}

/** Gives the buttons that make sense for a run in its present state. */
export function runButtons(run) {
  if (frozen || run.backtest) return null;
  const stopped =
    ["waiting", "interrupted", "failed", "cancelled"].includes(run.status) && !run.questions.length;
  const resume = () =>
    resuming(run, {
      title: "Resume",
      text: "It goes on where it stopped. Finished nodes are not repeated.",
      verb: "Resume",
    });
  return [
    run.status === "done" &&
      run.kind === "task" &&
      run.branch &&
      button("Revise", () => revise(run), { symbol: "edit" }),
    stopped && button("Resume", resume, { symbol: "play", kind: run.needs_you && "primary" }),
    !run.ended_at && button("Cancel", () => cancel(run)),
  ];
}
