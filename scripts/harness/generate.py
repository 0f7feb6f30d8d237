"""Write the files that are derived from the models."""

import json
from pathlib import Path
from typing import Any

from pydantic.json_schema import models_json_schema

from skill_reinject.protocol import Call, Reply
from skill_reinject.settings import Settings
from skill_reinject.stored import Report, Restore, Seen, Text

from .toolchain import ROOT

_SCALARS = {
    "string": "string",
    "integer": "number",
    "number": "number",
    "boolean": "boolean",
    "null": "null",
}


def generated() -> dict[Path, str]:
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **Settings.model_json_schema(),
    }
    return {
        ROOT / "extension_shim" / "protocol.ts": _typescript(),
        ROOT / "docs" / "settings.schema.json": json.dumps(schema, indent=2) + "\n",
    }


def _typescript() -> str:
    models = (Call, Reply, Restore, Seen, Text, Report)
    _, schema = models_json_schema([(model, "serialization") for model in models])
    declarations = ["// Generated from the sidecar's models by scripts/generate. Do not edit."]
    for name, definition in schema["$defs"].items():
        if "properties" in definition:
            fields = (
                f"  {key}: {_type(value)};\n" for key, value in definition["properties"].items()
            )
            declarations.append(f"export interface {name} {{\n{''.join(fields)}}}")
        else:
            declarations.append(f"export type {name} = {_type(definition)};")
    declarations.append('export type Effect = Reply["effects"][number];')
    return "\n\n".join(declarations) + "\n"


def _type(schema: dict[str, Any]) -> str:
    if "$ref" in schema:
        return str(schema["$ref"].rpartition("/")[2])
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return " | ".join(map(_type, choices))
    if "const" in schema or "enum" in schema:
        return " | ".join(map(json.dumps, schema.get("enum") or [schema["const"]]))
    if "prefixItems" in schema:
        return f"[{', '.join(map(_type, schema['prefixItems']))}]"
    if schema.get("type") == "array":
        item = _type(schema["items"])
        return f"({item})[]" if " | " in item else f"{item}[]"
    if schema.get("type") == "object":
        values = schema.get("additionalProperties")
        return f"Record<string, {_type(values) if isinstance(values, dict) else 'unknown'}>"
    return _SCALARS.get(schema.get("type", ""), "unknown")


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")
