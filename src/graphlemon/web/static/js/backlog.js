// A backlog's tasks, each with the state of its run.

import { h } from "./dom.js";
import { dollars } from "./format.js";
import { badge, branch, empty, facts, outside } from "./parts.js";
import { readinessBadge } from "./readiness.js";
import { address, frozen } from "./state.js";

export function backlogTasks(plan) {
  if (!plan) return empty("There is no plan.");
  if (!plan.tasks.length) return empty("There is nothing to do.");
  const numbers = new Map(plan.tasks.map((task, index) => [task.title, index + 1]));
  return h(
    "ul.rows.sheet.compact",
    { "aria-label": "Tasks" },
    plan.tasks.map((task) => row(task, numbers)),
  );
}

function row(task, numbers) {
  const title = `${numbers.get(task.title)}. ${task.title}`;
  const after = task.after.map((one) => numbers.get(one)).join(", ");
  const ready = task.status === "done" && readinessBadge(task.readiness);
  return h(
    "li.row",
    { key: title },
    h(".state", ready || badge(task.status ?? "pending")),
    h(
      ".grow",
      task.has_run && !frozen
        ? h("a.title", { href: address({ run: task.id }) }, title)
        : h("span.title", title),
      task.detail && h("p.muted", task.detail),
      facts(
        task.id && h("code", task.id),
        after && `after ${after}`,
        task.branch && branch(task.branch),
        task.pull_request && outside(task.pull_request, "Pull request"),
      ),
    ),
    task.cost_usd > 0 && h("span.figure", dollars(task.cost_usd)),
  );
}
