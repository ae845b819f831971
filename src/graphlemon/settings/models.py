"""The `[models]` table: a model and an effort for each role."""

from typing import Literal, get_args

from pydantic import SerializerFunctionWrapHandler, model_serializer, model_validator

from graphlemon.errors import did_you_mean
from graphlemon.settings.tables import Table

Effort = Literal["low", "medium", "high", "xhigh", "max"]
Role = Literal["planner", "tester", "coder", "fixer", "reviewer", "juror", "reader"]
ROLES: tuple[Role, ...] = get_args(Role)

LONGEST_MODEL = 2048
"""As long as an ARN may be."""
MOST_JURORS = 25
_FORMS = 'Write "sonnet", or {model = "sonnet", effort = "high"}.'
_THE_ROLES = f" The roles are: {', '.join(ROLES)}. Any other setting goes above the [models] line."


class _Sparse(Table):
    @model_serializer(mode="wrap")
    def _as_a_file_has_it(self, dump: SerializerFunctionWrapHandler) -> dict[str, object]:
        return {key: value for key, value in dump(self).items() if value}


class Choice(_Sparse):
    """What it leaves out stays as the node or its profile has it."""

    model: str | None = None
    effort: Effort | None = None

    def over(self, other: "Choice") -> "Choice":
        """An effort that was chosen for another model may not suit this one."""
        return self if self.model else Choice(model=other.model, effort=self.effort or other.effort)


class Models(_Sparse):
    planner: Choice = Choice()
    tester: Choice = Choice()
    coder: Choice = Choice()
    fixer: Choice = Choice()
    reviewer: Choice = Choice()
    juror: list[Choice] = []
    """A jury's seats take these in turn."""
    reader: Choice = Choice()

    @model_validator(mode="before")
    @classmethod
    def _read(cls, table: object) -> dict[str, Choice | list[Choice]]:
        if not isinstance(table, dict):
            raise ValueError("'models' must be a table. Write [models], then: coder = \"sonnet\"")
        for role in table:
            if role not in ROLES:
                hint = did_you_mean(role, ROLES) or _THE_ROLES
                raise ValueError(f"[models] has no role {role!r:.80}.{hint}")
        return {
            role: _jurors(given) if role == "juror" else _choice(f"'{role}'", given)
            for role, given in table.items()
        }

    def choice(self, role: Role | None, seat: int | None = None) -> Choice:
        """For an agent in that role. With `seat`, it is a juror in a jury of that role."""
        if role is None:
            return Choice()
        juror = self.juror[(seat or 0) % len(self.juror)] if self.juror else Choice()
        own: Choice = juror if role == "juror" else getattr(self, role)
        own = own.over(self.planner) if role == "reader" else own
        return own if seat is None else juror.over(own)

    @property
    def chosen(self) -> dict[str, Choice]:
        """What is set, by role. Several jurors are "juror 1", "juror 2" and so on."""
        found: dict[str, Choice] = {role: self.choice(role) for role in ROLES}
        if len(self.juror) > 1:
            del found["juror"]
            found |= {f"juror {at}": one for at, one in enumerate(self.juror, 1)}
        return {name: one for name, one in found.items() if one != Choice()}

    @property
    def named(self) -> list[str]:
        """Each model that is set, once."""
        return [*dict.fromkeys(one.model for one in self.chosen.values() if one.model)]


def _jurors(given: object) -> list[Choice]:
    if not isinstance(given, list):
        return [_choice("'juror'", given)]
    if len(given) > MOST_JURORS:
        raise ValueError(f"[models] 'juror' lists {len(given)}. Give at most {MOST_JURORS}.")
    return [_choice(f"'juror' number {at}", one) for at, one in enumerate(given, 1)]


def _choice(whose: str, given: object) -> Choice:
    given = given.model_dump() if isinstance(given, Choice) else given
    keys = {"model": given} if isinstance(given, str) else given
    if mistake := _mistake(keys):
        raise ValueError(f"[models] {whose}: {mistake}")
    return Choice.model_validate(keys)


def _mistake(keys: object) -> str | None:
    if isinstance(keys, list):
        return f"only 'juror' takes a list, and no list inside it. {_FORMS}"
    if not isinstance(keys, dict):
        return f"it cannot be {keys!r:.80}. {_FORMS}"
    if unknown := [key for key in keys if key not in Choice.model_fields]:
        hint = did_you_mean(unknown[0], Choice.model_fields) or f" {_FORMS}"
        return f"there is no key {unknown[0]!r:.80}.{hint}"
    model, effort = keys.get("model"), keys.get("effort")
    if effort not in (None, *get_args(Effort)):
        return f"the effort cannot be {effort!r:.80}. Use one of: {', '.join(get_args(Effort))}."
    if model is not None and not _is_a_name(model):
        return (
            f'the model cannot be {model!r:.80}. Give an alias such as "sonnet", or an id that '
            f"your provider serves: up to {LONGEST_MODEL:,} visible characters, with no space at "
            "either end."
        )
    return None


def _is_a_name(model: object) -> bool:
    if not isinstance(model, str):
        return False
    return 0 < len(model) <= LONGEST_MODEL and model.isprintable() and model == model.strip()
