"""Read the fields that matter to us from a skill's frontmatter, which is YAML 1.2 as in Pi.

The file may come from anyone. So the YAML is only parsed into a tree of nodes: no object is built
from it, and no alias is expanded.
"""

import re
import warnings
from typing import NamedTuple

MAX_LENGTH = 16_384
USER_ONLY_KEY = "disable-model-invocation"
_CONTROL_CHARACTERS = re.compile(r"[\x00-\t\x0b-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_STRING, _BOOLEAN = "tag:yaml.org,2002:str", "tag:yaml.org,2002:bool"


class Frontmatter(NamedTuple):
    description: str = ""
    is_user_only: bool = False
    # The value of `metadata.reinject`, by which an author says "always" or "never".
    reinject: str = ""


def parse(text: str) -> Frontmatter:
    root = _parse_yaml(text)
    if root is None:
        # We cannot tell what the key says, and it is safer to name a skill than to send it.
        return Frontmatter(is_user_only=USER_ONLY_KEY in text)
    user_only = _scalar(_field(root, USER_ONLY_KEY), _BOOLEAN)
    return Frontmatter(
        description=_scalar(_field(root, "description"), _STRING).strip(),
        is_user_only=user_only.lower() == "true",
        reinject=_scalar(_field(_field(root, "metadata"), "reinject"), _STRING),
    )


def _parse_yaml(text: str) -> object:
    """Returns the root node, or None if the text is empty, too long or not valid."""
    # Most sessions need no YAML, and Pi may be waiting for the sidecar to start.
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    if len(text) > MAX_LENGTH:
        return None
    # This parser refuses tabs and control characters in places where Pi's does not.
    readable = _CONTROL_CHARACTERS.sub("_", text.replace("\t", " "))
    try:
        # A warning about an anchor that is used twice would quote the file on stderr.
        with warnings.catch_warnings(action="ignore"):
            return YAML(typ="safe", pure=True).compose(readable)
    except (YAMLError, AssertionError, OverflowError, RecursionError, ValueError):
        return None


def _field(mapping: object, key: str) -> object:
    from ruamel.yaml.nodes import MappingNode

    if not isinstance(mapping, MappingNode):
        return None
    for key_node, value_node in mapping.value:
        if key_node.value == key:
            return value_node
    return None


def _scalar(node: object, tag: str) -> str:
    """Returns the node's text if it has this type. As in Pi, "true" in quotes is no boolean."""
    from ruamel.yaml.nodes import ScalarNode

    if isinstance(node, ScalarNode) and node.tag == tag:
        return str(node.value)
    return ""
