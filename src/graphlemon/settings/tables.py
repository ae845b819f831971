"""What all tables of settings share: strict reading, and errors that give the fix."""

import ast
import inspect
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from graphlemon.errors import BadInput, did_you_mean
from graphlemon.limits import LIMITS

_FLEET = (
    'It takes database = "postgresql://USER@HOST/NAME", temporal = "HOST:7233" and '
    'exchange = "GIT URL".'
)
_WANTED = {
    "notify": 'It must be a list of Apprise URLs, as in ["ntfys://TOPIC"]',
    "env": 'It must be a list, as in ["NAME", "OTHER=value"]',
    "network": 'It must be true, false or a list such as ["localhost:5432", "*.example.com"]',
    "services": 'It must be a list, as in [{kind = "postgres", port = 5433}, {kind = "redis"}]. '
    'A kind may also be "mysql", and take a user, password and database',
    "ci_env": 'It must be a table of texts, as in {DB_PORT = "5433"}',
    "parts": "Each takes a folder inside the repository, and any of setup, test and checks",
    "forges": 'Each host takes kind = "github" or "gitea", and perhaps api = "https://HOST/PATH"',
}


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, serialize_by_alias=True)

    @classmethod
    def meanings(cls) -> dict[str, str]:
        """Each field's docstring. Pydantic would read them on import, at 20 ms for each command."""
        body = ast.parse(inspect.getsource(cls)).body[0].body  # type: ignore[attr-defined]
        return {name: limit.metadata["description"] for name, limit in LIMITS.items()} | {
            ast.unparse(field.target): inspect.cleandoc(ast.literal_eval(after.value))
            for field, after in pairwise(body)
            if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr)
        }

    @classmethod
    def names(cls) -> list[str]:
        """Its keys, as a file spells them."""
        return [field.alias or name for name, field in cls.model_fields.items()]


T = TypeVar("T", bound=Table)


def validated(
    model: type[T],
    values: Mapping[str, object],
    file: Path | None = None,
    others: Sequence[str] = (),
) -> T:
    """`others` are the file's other settings, at which a misspelt name may have aimed."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        names = [*model.names(), *others]
        problems: dict[str, str] = {}
        for problem in error.errors():
            name = str(problem["loc"][0])
            if problem["type"] == "extra_forbidden" and name not in names:
                hint = did_you_mean(name, names) or f" The settings are: {', '.join(names)}."
                cause = f"there is no setting '{name}'.{hint}"
            elif name in ("notify", "env"):  # Without the value, which may hold a secret.
                cause = f"'{name}' cannot be that. {_WANTED[name]}."
            elif name in ("intake", "schedule") and isinstance(values[name], list):
                place = zip((" number {}", ", '{}'"), problem["loc"][1:], strict=False)
                where = (form.format(at + 1 if isinstance(at, int) else at) for form, at in place)
                why = problem["msg"].removeprefix("Value error, ")
                cause = f"[[{name}]]{''.join(where)}: {why}."
            elif name == "models":
                cause = problem["msg"].removeprefix("Value error, ")
            elif name == "fleet":  # Without the value, which may hold a password.
                key = "".join(f" '{part}'" for part in problem["loc"][1:])
                cause = f"[fleet]{key}: {problem['msg'].removeprefix('Value error, ')}. {_FLEET}"
            else:
                spelt = f"'{name}'" if file else f"--{name.replace('_', '-')}"
                wanted = _WANTED.get(name) or problem["msg"].replace("Input should", "It must")
                cause = f"{spelt} cannot be {values[name]!r:.80}. {wanted}."
            problems.setdefault(name, f"{file}: {cause}" if file else cause)
        raise BadInput("\n".join(problems.values())) from None
