"""Our models take, refuse and write what pydantic's own `BaseModel` would."""

from typing import Any, Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from skill_reinject.fingerprint import Fingerprint
from skill_reinject.model import Model, field


def declare(base, renamed, at_least_0):
    class Inner(base):
        file_name: str

    class Outer(base):
        v: Literal[1, 2] = 2
        is_idle: bool | None = None
        scale: float = 1.0
        size: int = at_least_0
        suppressed: list[str] = renamed
        parts: list[int | Inner] = []
        body: Fingerprint | None = None
        data: dict[str, Any] = {}

    return Outer


class Pydantics(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True)


OURS = declare(Model, field(key="held", default=[]), field(minimum=0, default=0))
THEIRS = declare(Pydantics, Field(alias="held", default=[]), Field(ge=0, default=0))
KEYS = ["v", "isIdle", "is_idle", "scale", "size", "held", "parts", "body", "data", "unknown"]
SCALARS = [None, True, -1, 0, 1, 2, 3, 1.0, 1.5, "", "1", "true", "é"]
SHAPES = [{}, {"fileName": "a"}, {"fileName": 1}, {"other": None}, ["head", 4, "digest"]]
VALUES = st.sampled_from(SCALARS + SHAPES)


def written(parse, write, data):
    try:
        return write(parse(data))
    except ValidationError:
        return "refused"


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.dictionaries(st.sampled_from(KEYS), VALUES | st.lists(VALUES, max_size=4), max_size=2))
def test_any_data_fares_as_in_pydantic(data):
    expected = written(THEIRS.model_validate, lambda m: m.model_dump_json(by_alias=True), data)
    assert written(OURS.from_data, OURS.to_json, data) == expected


def test_a_model_is_a_value():
    first = OURS(body=["head", 4, "digest"])
    assert first.body.length == 4
    assert first == OURS.from_json(first.to_json()) != first.replace(size=1)
    assert first.replace(size=1).to_data() == {**first.to_data(), "size": 1}
    assert first.parts is not OURS().parts


def test_a_type_that_is_not_known_is_named():
    class Odd(Model):
        content: bytes

    with pytest.raises(TypeError, match="bytes"):
        Odd(content=b"")
