"""The base of what the sidecar reads and writes as JSON: wire messages, stored entries, settings.

A model is declared as in pydantic, and pydantic's engine checks and writes it. `BaseModel` itself
is not used: importing it and declaring our models with it takes over a third of the sidecar's
start, for which Pi waits when it resumes a session.
"""

from collections.abc import Callable
from functools import cache
from types import NoneType, UnionType
from typing import (
    Any,
    ClassVar,
    Literal,
    NamedTuple,
    Self,
    TypeVar,
    Union,
    cast,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
)

from pydantic_core import PydanticUndefined, SchemaSerializer, SchemaValidator, core_schema
from pydantic_core.core_schema import CoreConfig, CoreSchema

F = TypeVar("F", bound=Callable[..., object])
_SCALARS: dict[object, CoreSchema] = {
    Any: core_schema.any_schema(),
    bool: core_schema.bool_schema(),
    int: core_schema.int_schema(),
    float: core_schema.float_schema(),
    str: core_schema.str_schema(),
}


class Field(NamedTuple):
    # Its name in JSON.
    key: str = ""
    default: Any = PydanticUndefined
    description: str = ""
    minimum: int | None = None
    annotation: Any = Any


def field(**options: Any) -> Any:
    """For a field with more to say than its default. The options are those of `Field`."""
    return Field(**options)


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(field,))
class Model:
    """A value, which mypy holds immutable. Its fields are in snake case, its JSON in camel case."""

    # The engine keeps its own notes in these, and our fields in `__dict__`.
    __slots__ = (
        "__dict__",
        "__pydantic_extra__",
        "__pydantic_fields_set__",
        "__pydantic_private__",
    )

    def __init__(self, **values: Any) -> None:
        _validator(type(self)).validate_python(values, self_instance=self)

    @classmethod
    def from_data(cls, data: object) -> Self:
        model: Self = _validator(cls).validate_python(data)
        return model

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        model: Self = _validator(cls).validate_json(text)
        return model

    def to_data(self) -> dict[str, Any]:
        data: dict[str, Any] = _serializer(type(self)).to_python(self, mode="json", by_alias=True)
        return data

    def to_json(self) -> str:
        return _serializer(type(self)).to_json(self, by_alias=True).decode()

    def replace(self, **changes: Any) -> Self:
        return type(self)(**{**vars(self), **changes})

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({vars(self)})"


class StrictModel(Model):
    """Refuses an unknown key, and a value that would have to be converted."""


def _cached(function: F) -> F:
    """With `cache` itself, mypy wrongly doubts that a model's class can be hashed."""
    return cast(F, cache(function))


@_cached
def fields_of(model: type[Model]) -> dict[str, Field]:
    fields = {}
    for name, annotation in get_type_hints(model).items():
        if get_origin(annotation) is ClassVar:
            continue
        given = getattr(model, name, PydanticUndefined)
        declared = given if isinstance(given, Field) else Field(default=given)
        fields[name] = declared._replace(key=declared.key or _camel(name), annotation=annotation)
    return fields


def _camel(name: str) -> str:
    first, *others = name.split("_")
    return first + "".join(word.capitalize() for word in others)


# These two are built at first use, since most runs use few of the models.
@_cached
def _validator(model: type[Model]) -> SchemaValidator:
    return SchemaValidator(schema_of(model))


@_cached
def _serializer(model: type[Model]) -> SchemaSerializer:
    return SchemaSerializer(schema_of(model))


@_cached
def schema_of(model: type[Model]) -> CoreSchema:
    fields = {name: _field_schema(declared) for name, declared in fields_of(model).items()}
    strict = issubclass(model, StrictModel)
    config = CoreConfig(
        title=model.__name__,
        validate_by_name=True,
        strict=strict,
        extra_fields_behavior="forbid" if strict else "ignore",
    )
    content = core_schema.model_fields_schema(fields)
    return core_schema.model_schema(model, content, config=config, ref=model.__name__)


def _field_schema(declared: Field) -> core_schema.ModelField:
    schema = _type_schema(declared.annotation)
    if declared.minimum is not None:
        schema = core_schema.int_schema(ge=declared.minimum)
    if declared.default is not PydanticUndefined:
        schema = core_schema.with_default_schema(schema, default=declared.default)
    return core_schema.model_field(
        schema, validation_alias=declared.key, serialization_alias=declared.key
    )


def _type_schema(kind: Any) -> CoreSchema:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Literal:
        return core_schema.literal_schema(list(arguments))
    if origin is list:
        return core_schema.list_schema(_type_schema(arguments[0]))
    if origin is dict:
        return core_schema.dict_schema(*map(_type_schema, arguments))
    if origin in (Union, UnionType):
        choices = [_type_schema(choice) for choice in arguments if choice is not NoneType]
        schema = choices[0] if len(choices) == 1 else core_schema.union_schema([*choices])
        return core_schema.nullable_schema(schema) if NoneType in arguments else schema
    if kind in _SCALARS:
        return _SCALARS[kind]
    if isinstance(kind, type) and issubclass(kind, Model):
        return schema_of(kind)
    if hasattr(kind, "_fields"):
        # A named tuple is a list in JSON.
        items = core_schema.tuple_schema([*map(_type_schema, get_type_hints(kind).values())])
        return core_schema.no_info_after_validator_function(kind._make, items)
    raise TypeError(f"a model cannot hold a {kind} yet; add it to _type_schema")
