"""Reading a forge's JSON into models."""

from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, ValidationError

from graphlemon.errors import Fault

Shape = TypeVar("Shape", bound=BaseModel)


def _as_text(value: object) -> object:
    return (
        (value or "").encode(errors="replace").decode() if isinstance(value, str | None) else value
    )


Text = Annotated[str, BeforeValidator(_as_text)]
"""A forge gives null for an empty one, and JSON can hold half of a character."""


def parsed(shape: type[Shape], data: object) -> Shape:
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, (shape.__name__.lstrip("_"), *first["loc"])))
        raise Fault(
            f"The forge's reply was not understood ({place}: {first['msg']}). Check that its "
            "version is a supported one."
        ) from None


def each(shape: type[Shape], items: list[object] | None) -> list[Shape]:
    return [parsed(shape, one) for one in items or ()]
