"""A tool call with its result, and what its arguments say."""

import json
import re
from contextlib import suppress
from typing import NamedTuple

from ...protocol import Json
from ...stored import Edit
from ..text import unix_lines

MAX_WORDS = 50
# Past this, an argument is a file's content, and names nothing.
MAX_ARGUMENT_LENGTH = 4_096
_CUT_SHORT = re.compile(r"Use offset=\d+ to continue\.\]\s*$")
_WORD = re.compile(r"""'([^']+)'|"([^"]+)"|((?:\\ |[^\s'";|&<>()])+)""")


class ToolCall(NamedTuple):
    tool: str
    arguments: Json
    # What the model was shown. For a nested call, that is the outer call's output.
    output: str
    failed: bool
    is_nested: bool = False

    @property
    def path(self) -> str | None:
        """The file of a successful call to one of Pi's file tools."""
        path = self.arguments.get("path")
        is_a_file_tool = self.tool in ("read", "write", "edit")
        return path if is_a_file_tool and isinstance(path, str) and not self.failed else None

    @property
    def shown(self) -> str:
        return unescaped(unix_lines(self.output)) if self.is_nested else unix_lines(self.output)

    @property
    def is_uncut_read(self) -> bool:
        from_the_top = self.arguments.get("offset") in (None, 0, 1)
        return self.tool == "read" and from_the_top and not _CUT_SHORT.search(self.output[-200:])

    @property
    def has_frontmatter(self) -> bool:
        return self.output.removeprefix("\ufeff").startswith("---")

    @property
    def argument_text(self) -> str:
        return " ".join(str(value)[:MAX_ARGUMENT_LENGTH] for value in self.arguments.values())

    @property
    def words(self) -> list[str]:
        """The arguments, split as a shell would split them, and then whole."""
        texts = [v[:MAX_ARGUMENT_LENGTH] for v in self.arguments.values() if isinstance(v, str)]
        found = (match for text in texts for match in _WORD.findall(text))
        return ["".join(match).replace("\\ ", " ") for match in found][:MAX_WORDS] + texts

    @property
    def edits(self) -> list[Edit]:
        """Of a call to `edit`. The shim sends lists as JSON, and so do some models."""
        listed = self.arguments.get("edits", [])
        with suppress(KeyError, TypeError, ValueError):
            pairs = json.loads(listed) if isinstance(listed, str) else listed
            pairs = [*pairs, self.arguments] if "oldText" in self.arguments else pairs
            return [Edit(unix_lines(p["oldText"]), unix_lines(p["newText"])) for p in pairs]
        return []


def unescaped(text: str) -> str:
    """A script often returns what it read inside JSON."""
    return text.replace("\\n", "\n").replace('\\"', '"')


def calls_in(answer: Json) -> dict[str, Json]:
    """Their arguments, by id."""
    parts = (part for part in answer.get("content") or () if isinstance(part, dict))
    return {str(p["id"]): _arguments_of(p) for p in parts if p.get("type") == "toolCall"}


def calls_answered_by(message: Json, arguments: Json, output: str) -> list[ToolCall]:
    """The outer call first. None at all for a message that is no result for the model."""
    role = message.get("role")
    if role == "bashExecution" and not message.get("excludeFromContext"):
        command = {"command": message.get("command")}
        return [ToolCall("bash", command, message.get("output") or "", False)]
    if role != "toolResult":
        return []
    calls = [ToolCall(message.get("toolName", ""), arguments, output, bool(message.get("isError")))]
    for call in (message.get("nestedCalls") or {}).get("calls", ()):
        failed = call["status"] != "ok"
        calls.append(ToolCall(call["name"], _arguments_of(call), output, failed, True))
    return calls


def _arguments_of(call: Json) -> Json:
    arguments = call.get("arguments")
    return arguments if isinstance(arguments, dict) else {}
