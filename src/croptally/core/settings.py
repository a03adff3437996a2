"""The base of every group of settings, and the ranges that several groups share."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from croptally.core.errors import InputError

Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]


class Settings(BaseModel):
    """Frozen, and checked when made: a wrong name or value raises an InputError."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    if not TYPE_CHECKING:  # which must see the fields as the keywords

        def __init__(self, /, **values: Any) -> None:
            try:
                super().__init__(**values)
            except ValidationError as error:
                fault = error.errors()[0]
                where = ".".join(map(str, fault["loc"]))
                cause = fault["msg"].removeprefix("Value error, ")
                raise InputError(
                    f"setting {where}: {cause}, not {fault['input']!r}" if where else cause
                ) from None

        # Pydantic then reads groups and stored settings itself, and its errors keep their path.
        __init__.__pydantic_base_init__ = True

    def changes(self) -> dict[str, Any]:
        """What was set, and not left to its default, by dotted name."""
        flat: dict[str, Any] = {}
        for name in self.model_fields_set:
            if isinstance(value := getattr(self, name), Settings):
                flat |= {f"{name}.{inner}": each for inner, each in value.changes().items()}
            else:
                flat[name] = value
        return flat

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """A checked copy. A dotted name, such as `augment.mosaic`, reaches into a group."""
        values = self.model_dump(exclude_unset=True)
        for name, value in changes.items():
            group, _, inner = name.partition(".")
            earlier = values.get(group)
            others = dict(earlier) if isinstance(earlier, dict | Settings) else {}
            values[group] = {**others, inner: value} if inner else value
        return type(self)(**values)
