"""A tool call with its result, and what its arguments say."""

import json
import re
from contextlib import suppress
from typing import NamedTuple

from ...protocol import Json
from ...stored import Edit
from ..text import unix_lines

FILE_TOOLS = ("read", "write", "edit")
# The first is Pi's own word. Tools that replace Pi's use the others.
PATH_ARGUMENTS = ("path", "file_path", "filePath")
MAX_WORDS = 50
# Past this, an argument is a file's content, and names nothing.
MAX_ARGUMENT_LENGTH = 4_096
# With these, `read` says that it stopped before the end of the file, or that a line is too long.
_CUT_SHORT = re.compile(r"Use offset=\d{1,12} to continue\.\]|\A\[Line \d{1,12} is [^\n]+ limit\.")
_SHELL_WORD = re.compile(r"""'([^']+)'|"([^"]+)"|((?:\\ |[^\s'";|&<>()])+)""")


class ToolCall(NamedTuple):
    tool: str
    arguments: Json
    # What the model was shown. For a call that a script made, that is the script's output.
    output: str
    failed: bool = False
    is_nested: bool = False

    @property
    def path(self) -> str | None:
        """The file of a successful call to a file tool."""
        if self.tool not in FILE_TOOLS or self.failed:
            return None
        given = map(self.arguments.get, PATH_ARGUMENTS)
        return next((path for path in given if isinstance(path, str)), None)

    @property
    def shown(self) -> str:
        """The output, in the form in which it is compared with a file."""
        text = unix_lines(self.output)
        return unescaped(text) if self.is_nested else text

    @property
    def is_read(self) -> bool:
        """Whether the model itself called `read`, so that the result is all of one file."""
        return self.tool == "read" and not self.is_nested

    @property
    def is_write_or_edit(self) -> bool:
        return self.tool in ("write", "edit")

    @property
    def is_uncut_read(self) -> bool:
        """Whether it is a `read` from the first line to the last."""
        if not self.is_read or self._number("offset") not in (None, 0, 1):
            return False
        limit = self._number("limit")
        if isinstance(limit, int | float) and self.output.count("\n") + 1 >= limit:
            return False  # An extension's own `read` may not say that it stopped there.
        return not _CUT_SHORT.search(self.output)

    def _number(self, name: str) -> object:
        """Returns a numeric argument. Small models put numbers in quotes, which Pi takes too."""
        value = self.arguments.get(name)
        with suppress(ValueError):
            return float(value) if isinstance(value, str) else value
        return value

    @property
    def written(self) -> str:
        """The argument that can hold a file's new text: `write`'s content, or a command."""
        text = self.arguments.get("content") or self.arguments.get("command")
        return unix_lines(text) if isinstance(text, str) else ""

    @property
    def argument_text(self) -> str:
        """The arguments as one text in which to look for names.

        A command may have a backslash before each space of a path.
        """
        text = " ".join(str(value)[:MAX_ARGUMENT_LENGTH] for value in self.arguments.values())
        return text.replace("\\ ", " ")

    @property
    def words(self) -> list[str]:
        """The arguments, split as a shell would split them, and then whole."""
        texts = [value for value in self.arguments.values() if isinstance(value, str)]
        words = []
        for text in texts:
            words += _shell_words(text)
            # A here-document can be long, so the line that opens the next one is split by itself.
            openers = [line for line in text.split("\n")[1:] if "<<" in line]
            for line in openers[:MAX_WORDS]:
                words += _shell_words(line)
        return words + [text[:MAX_ARGUMENT_LENGTH] for text in texts]

    @property
    def edits(self) -> list[Edit]:
        """The edits of a call to `edit`, or none if its arguments have any other shape."""
        try:
            pairs = self.arguments.get("edits") or []
            if isinstance(pairs, str):
                pairs = json.loads(pairs)  # The shim sends lists as JSON, and so do some models.
            if self.arguments.get("oldText") is not None:
                pairs = [*pairs, self.arguments]  # Pi takes one edit without a list too.
            return [Edit(unix_lines(p["oldText"]), unix_lines(p["newText"])) for p in pairs]
        except (KeyError, TypeError, ValueError):
            return []


def unescaped(text: str) -> str:
    """Undoes JSON's escapes, since a script often returns what it read inside JSON."""
    return text.replace("\\n", "\n").replace('\\"', '"')


def calls_in(answer: Json) -> dict[str, Json]:
    """Returns the arguments of each of an answer's tool calls, by id."""
    calls = {}
    for part in answer.get("content") or ():
        if isinstance(part, dict) and part.get("type") == "toolCall":
            calls[str(part["id"])] = _arguments_of(part)
    return calls


def calls_answered_by(message: Json, arguments: Json, output: str) -> list[ToolCall]:
    """Returns the calls that a result answers: the model's own, and then any nested ones.

    A message that is no result for the model has none.
    """
    role = message.get("role")
    if role == "bashExecution" and not message.get("excludeFromContext"):
        return [ToolCall("bash", {"command": message.get("command")}, message.get("output") or "")]
    if role != "toolResult":
        return []
    calls = [ToolCall(message.get("toolName", ""), arguments, output, bool(message.get("isError")))]
    for nested in (message.get("nestedCalls") or {}).get("calls", ()):
        failed = nested["status"] != "ok"
        calls.append(ToolCall(nested["name"], _arguments_of(nested), output, failed, True))
    return calls


def _shell_words(text: str) -> list[str]:
    matches = _SHELL_WORD.findall(text[:MAX_ARGUMENT_LENGTH])[:MAX_WORDS]
    return ["".join(groups).replace("\\ ", " ") for groups in matches]


def _arguments_of(call: Json) -> Json:
    arguments = call.get("arguments")
    return arguments if isinstance(arguments, dict) else {}
