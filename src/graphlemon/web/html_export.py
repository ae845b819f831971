"""A run as one HTML file: the dashboard's own code, with the answers that the API would give."""

import json
import re
import time
from contextlib import suppress
from pathlib import Path

from graphlemon.errors import BadInput
from graphlemon.factory.backtest.records import BacktestResult
from graphlemon.graph.data import Json
from graphlemon.journal import Journal, Status
from graphlemon.process.orphans import supervising
from graphlemon.status import changes, details, embedding, tree
from graphlemon.status.backtests.page import page_of
from graphlemon.status.embedding import STATIC
from graphlemon.status.run_secrets import hidden, secrets_of
from graphlemon.status.screenshots import screenshot
from graphlemon.status.views import view_run

_MOST_NODES, _MOST_DIFFS, _MOST_CHARACTERS = 1000, 100, 10_000_000

_IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./([\w-]+\.js)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:async function|function|const) (\w+))", re.MULTILINE)


def write_shared_page(journal: Journal, run_id: str, file: Path) -> None:
    is_backtest = journal.run(run_id).kind == "backtest"
    page = _backtest_page(journal, run_id) if is_backtest else _page(journal, run_id)
    try:
        file.write_text(page, encoding="utf-8")
    except OSError as error:
        fix = "Name a file that you can write."
        raise BadInput(f"--html {file}: {error.strerror}. {fix}") from None


def _backtest_page(journal: Journal, run_id: str) -> str:
    view = hidden(view_run(journal, run_id), secrets_of(journal, run_id))
    return page_of(BacktestResult.model_validate(view.result or {}), view.title)


def _page(journal: Journal, run_id: str) -> str:
    with supervising(journal.home):
        frozen = {"id": run_id, "at": time.time(), "answers": _answers(journal, run_id)}
    page = _read(STATIC / "index.html")
    style = embedding.style(re.findall(r'href="static/(css/[\w-]+\.css)"', page))
    script = embedding.licences("dagre", "inter", "mono")
    script += _read(STATIC / "vendor/dagre.min.js") + _script()
    # With no "<" in it, no text can end the element that holds it.
    data = json.dumps(frozen, separators=(",", ":")).replace("<", "\\u003c")
    head = f"""\
<meta http-equiv="Content-Security-Policy" content="{embedding.policy(style, script)}">
<link rel="icon" href="{embedding.embedded(STATIC / "icon.svg")}">
<style>{style}</style>
"""
    body = f'<script type="application/json" id="frozen">{data}</script>\n<script>{script}</script>'
    bare = re.sub(r"<(link|script) .*\n", "", page)  # These would fetch what is now embedded.
    return bare.replace("</head>", f"{head}</head>").replace("</body>", f"{body}\n</body>")


def _answers(journal: Journal, run_id: str) -> Json:
    whole, secrets = tree.tree(journal, run_id), secrets_of(journal, run_id)

    def diff(path: str | None) -> Json:
        # The page shows `files`, of which `patch` is a second copy.
        return changes.changes(journal, run_id, path, secrets) | {"patch": None}

    answers = {"tree": whole, "documents": details.documents(journal, run_id), "diff": diff(None)}
    answers["screenshots"] = _screenshots(journal, run_id, answers["documents"])
    begun = [node for node in whole["nodes"][1:] if node["status"] != Status.PENDING]
    characters_left, diffs = _MOST_CHARACTERS, 0
    for node in sorted(begun, key=_most_interesting_first)[:_MOST_NODES]:
        path = node["path"]
        detail = details.node(journal, run_id, path, None, secrets)
        own = {f"node {path}": detail}
        for number in (attempt["attempt"] for attempt in detail["attempts"][:-1]):
            own[f"node {path} {number}"] = details.node(journal, run_id, path, number, secrets)
        if detail["commit"] and node["kind"] in ("agent", "run", "station") and diffs < _MOST_DIFFS:
            own[f"diff {path}"], diffs = diff(path), diffs + 1
        if (size := len(json.dumps(own))) <= characters_left:
            answers, characters_left = answers | own, characters_left - size
    return answers


def _screenshots(journal: Journal, run_id: str, documents: Json) -> dict[str, str]:
    shown = documents["report"]["demonstrations"] if "report" in documents else []
    sides = (side for one in shown for side in (one["before"], one["after"]) if side)
    embedded = {}
    for name in (Path(side["screenshot"]).name for side in sides if side["screenshot"]):
        with suppress(details.NotFound):
            embedded[name] = embedding.data_url("image/png", screenshot(journal, run_id, name))
    return embedded


def _most_interesting_first(node: Json) -> tuple[bool, ...]:
    return "error" not in node, "cost" not in node, "critical" not in node, node["parent"] != ""


def _script() -> str:
    """Joins the modules, each in a function of its own, after those that it imports."""
    wrapped: dict[str, str] = {}

    def add(name: str) -> None:
        source = _read(STATIC / "js" / name)
        for _, needed in _IMPORT.findall(source):
            if needed not in wrapped:
                add(needed)
        body = _EXPORT.sub("", _IMPORT.sub(r'const \1 = modules["\2"];', source))
        exports = ", ".join(_EXPORT.findall(source))
        wrapped[name] = f'modules["{name}"] = (() => {{\n{body}\nreturn {{ {exports} }};\n}})();\n'

    add("main.js")
    return "const modules = {};\n" + "".join(wrapped.values())


def _read(file: Path) -> str:
    return file.read_text(encoding="utf-8")
