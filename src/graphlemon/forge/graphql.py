"""Questions about a repository that only GitHub's GraphQL answers."""

import json
from dataclasses import replace

from graphlemon.errors import Fault
from graphlemon.forge.reply_cache import Kept
from graphlemon.forge.rest import Rest
from graphlemon.text import head, printable


async def ask(
    rest: Rest, repository: str, query: str, what: str, version: str = "", **variables: object
) -> dict[str, object]:
    """GraphQL has no ETags, so an answer stands for as long as the caller's `version` does."""
    variables["owner"], variables["name"] = repository.split("/")
    question = json.dumps([rest.root, query, variables])
    if rest.cache and (kept := rest.cache.find(rest.token, question)) and kept.version == version:
        return dict(json.loads(kept.content))
    graphql = replace(rest, root=rest.root.removesuffix("/v3"))
    answer = await graphql.send("POST", "/graphql", query=query, variables=variables)
    if errors := answer.get("errors"):  # They come with status 200.
        said = printable(head(errors[0]["message"], 400))
        raise Fault(f"{graphql.root} did not tell {what} ({said}).")
    found: dict[str, object] = answer["data"]["repository"]
    if rest.cache:
        rest.cache.keep(rest.token, question, Kept(version, json.dumps(found).encode()))
    return found
