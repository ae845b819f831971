"""GitLab's CI file as one table, with `include`, `extends` and `!reference` written out."""

import re
from fnmatch import fnmatchcase

from graphlemon.project.ci.building import Budget, not_run, unreadable
from graphlemon.project.ci.jobs import Ci
from graphlemon.project.stacks import Tree, table
from graphlemon.project.yaml_files import Reference, as_list, as_text, parse_yaml

_INPUT = re.compile(r"\$\[\[ *inputs\.([\w-]+) *\]\]")


class GitlabFiles:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.data: dict[str, object] = {}
        self.unread: list[Ci] = []
        self._files, self._values = Budget(150), Budget(300_000)

    async def include(self, path: str, given: dict[str, object], depth: int = 0) -> None:
        self._files.spend(depth)
        try:
            own = table(parse_yaml(await self.tree.text(path)))
        except ValueError as error:
            self.unread.append(unreadable(path, error))
            return
        declared = table(own.pop("spec", None), "inputs")
        inputs = {name: table(one).get("default") for name, one in declared.items()} | given
        own = table(_with_inputs(own, inputs)) if inputs else own
        for entry in as_list(own.pop("include", None)):
            local = as_text(table(entry).get("local", entry)).removeprefix("./").lstrip("/")
            paths = sorted(file for file in self.tree.files if fnmatchcase(file, local))
            for found in paths:
                await self.include(found, table(entry, "inputs"), depth + 1)
            if not paths:
                what = local or " ".join(filter(None, map(as_text, table(entry).values())))
                self.unread.append(not_run(what, path, "it is included from elsewhere"))
        self.data = _merged(self.data, own)

    def entry(self, name: str, depth: int = 0) -> object:
        return self._written_out(self._extended(name, depth), depth)

    def _extended(self, name: str, depth: int) -> object:
        self._values.spend(depth)
        if not isinstance(own := self.data.get(name), dict):
            return own
        inherited: dict[str, object] = {}
        for parent in map(as_text, as_list(own.get("extends"))):
            missing = {} if parent in self.data else {"extends_missing": parent}
            inherited = _merged(inherited, table(self._extended(parent, depth + 1)) | missing)
        return _merged(inherited, own)

    def _written_out(self, data: object, depth: int) -> object:
        self._values.spend(depth)
        if isinstance(data, Reference) and data:
            found = self._extended(as_text(data[0]), 0)
            for key in data[1:]:
                found = table(found).get(as_text(key))
            return self._written_out(found, depth + 1)
        if isinstance(data, list):
            return [one for item in data for one in as_list(self._written_out(item, depth))]
        if isinstance(data, dict):
            return {key: self._written_out(value, depth) for key, value in data.items()}
        return data


def _merged(under: dict[str, object], over: dict[str, object]) -> dict[str, object]:
    return under | {
        key: _merged(table(under, key), value) if isinstance(value, dict) else value
        for key, value in over.items()
    }


def _with_inputs(data: object, inputs: dict[str, object]) -> object:
    if isinstance(data, dict):
        return {as_text(_with_inputs(k, inputs)): _with_inputs(v, inputs) for k, v in data.items()}
    if isinstance(data, list):
        return type(data)(_with_inputs(item, inputs) for item in data)
    if not isinstance(data, str):
        return data
    if whole := _INPUT.fullmatch(data):
        return inputs.get(whole[1])
    return _INPUT.sub(lambda found: as_text(inputs.get(found[1]))[:1000], data)
