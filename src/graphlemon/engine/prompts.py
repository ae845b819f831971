"""Putting an agent's prompt together, and the agents that the engine itself starts."""

import json
from collections.abc import Mapping

from graphlemon.engine.results import Result
from graphlemon.engine.scope import Scope
from graphlemon.graph.data import Json
from graphlemon.graph.kinds import AGENT_KEYS
from graphlemon.graph.models import Node


def with_data(prompt: str, data: Mapping[str, Json]) -> str:
    """The prompt, then each value between tags that the value itself cannot close."""
    parts = [prompt.strip()]
    for name, value in data.items():
        text = value if isinstance(value, str) else json.dumps(value, indent=1, ensure_ascii=False)
        tag = "input"
        while f"</{tag}>" in text:
            tag += "_"
        parts.append(f"<{tag} name={json.dumps(name, ensure_ascii=False)}>\n{text}\n</{tag}>")
    return "\n\n".join(parts)


def answer_schema(**fields: Json) -> dict[str, Json]:
    """The schema of a mapping that has all these fields."""
    return {"type": "object", "required": list(fields), "properties": fields}


def agent_keys(node: Node) -> dict[str, Json]:
    """The keys of a jury, plan or best_of node that are meant for the agents under it."""
    return node.model_dump(mode="json", exclude_unset=True, include=set(AGENT_KEYS))


def internal_agent(**keys: Json) -> Node:
    """An agent node whose prompt is the name `briefing`, so that no text is rendered twice."""
    given = {key: value for key, value in keys.items() if value is not None}
    return Node.model_validate({"node_id": "internal", "agent": "{{ briefing }}", **given})


async def run_agent(scope: Scope, briefing: str, **keys: Json) -> Result:
    """Runs an internal agent. `scope` must already be `after` what the briefing came from."""
    inner = scope.seeing(briefing=briefing, rejection=None)
    return await scope.run.run_node(inner, internal_agent(**keys))
