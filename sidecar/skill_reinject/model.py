"""The base of everything that is written as JSON: wire messages, stored entries, settings."""

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class Model(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        json_schema_serialization_defaults_required=True,
        frozen=True,
        # Pi may be waiting for the sidecar to start, and most runs use few of the models.
        defer_build=True,
    )
