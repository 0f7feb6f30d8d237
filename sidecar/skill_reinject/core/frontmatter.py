"""Parse a skill's frontmatter, which may be a stranger's."""

import re
from typing import Any

import yaml

MAX_LENGTH = 16_384
_CONTROL = re.compile(r"[\x00-\t\x0b-\x1f\x7f-\x9f\u2028\u2029]")


class _Loader(yaml.BaseLoader):
    """Builds only strings, lists, maps and `true`, and never expands an alias."""

    def construct_scalar(self, node: yaml.ScalarNode | yaml.MappingNode) -> Any:
        # As in Pi, "true" in quotes is a text.
        is_plain = isinstance(node, yaml.ScalarNode) and node.style is None
        return True if is_plain and node.value in ("true", "True", "TRUE") else node.value


def parse(frontmatter: str) -> dict[str, Any]:
    if len(frontmatter) > MAX_LENGTH:
        return {}
    # PyYAML refuses tabs and control characters in places where Pi's parser does not.
    readable = _CONTROL.sub("_", frontmatter.replace("\t", " "))
    try:
        fields = yaml.load(readable, _Loader)
    except (yaml.YAMLError, OverflowError, RecursionError, ValueError):
        return {}
    return fields if isinstance(fields, dict) else {}
