"""Rewrites the table in settings.md from the settings' own definitions."""

import json
import re
from pathlib import Path

from pydantic_core import to_jsonable_python

from graphlemon.settings import HomeSettings, Settings

PAGE = Path(__file__).with_name("settings.md")


def current() -> str:
    rows = ["| Setting | Default | Meaning |", "|---|---|---|"]
    meanings = Settings.meanings() | HomeSettings.meanings()
    for name, field in (Settings.model_fields | HomeSettings.model_fields).items():
        if name == next(iter(HomeSettings.model_fields)):
            rows += ["", "These hold across all runs, so only the home's file has them:", ""]
            rows += rows[:2]
        default = (
            "" if field.default is None else f"`{json.dumps(to_jsonable_python(field.default))}`"
        )
        rows.append(f"| `{field.alias or name}` | {default} | {meanings[name]} |")
    table = "\n".join(rows) + "\n"
    text = PAGE.read_text(encoding="utf-8")
    return re.sub(r"(?s)(?<=this table. -->\n).*(?=<!-- end)", lambda _: table, text)


if __name__ == "__main__":
    PAGE.write_text(current(), encoding="utf-8")
