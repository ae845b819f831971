"""Writing a setting's value as TOML."""

import json


def as_toml(value: object) -> str:
    """Tables are inline, so that each setting is one entry, which can be edited alone."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_key(key)} = {as_toml(one)}" for key, one in value.items()) + "}"
    if isinstance(value, list):
        items = [*map(as_toml, value)]
        return (
            "[\n" + "".join(f"  {x},\n" for x in items) + "]"
            if items[1:]
            else f"[{''.join(items)}]"
        )
    return json.dumps(value, ensure_ascii=False)


def _key(name: str) -> str:
    return name if name.isidentifier() and name.isascii() else as_toml(name)
