"""`verify` and `regenerate`: checks on a node's work, and further generations when one rejects."""

from graphlemon.engine.checks import objection
from graphlemon.engine.generations import Generations
from graphlemon.engine.results import Result
from graphlemon.engine.scope import Scope
from graphlemon.engine.steps import Body
from graphlemon.graph.models import KINDS, Node
from graphlemon.journal import Failure


def applies(node: Node) -> bool:
    return bool(node.verify) or (node.has("writes") and KINDS[node.kind].edits_files)


async def run(scope: Scope, node: Node, body: Body) -> Result:
    absent_jurors: list[Failure] = []

    async def judge(tried: Scope, result: Result) -> str | None:
        seen = tried.on(result.commit).seeing(output=result.output, rejection=None)
        for index, check in enumerate(node.verify or ()):
            inner = seen.child(f":verify[{index}]").after(result.stamp)
            if found := await objection(inner, check, absent_jurors):
                generations.advice = found.advice
                return found.reasons
        return None

    generations = Generations(scope, node, body, judge, absent_jurors)
    return await generations.run()
