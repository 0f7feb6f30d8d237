"""A file's text, split and trimmed as it goes to the model."""

import re
from functools import cached_property
from math import inf
from urllib.parse import unquote

from ..stored import Kind
from . import frontmatter
from .paths import folder_of, last_part
from .text import byte_length, count_lines, digest, tokens, unix_lines

# What JavaScript's trim() removes. Python's strip() differs on U+FEFF, U+0085 and U+001C-U+001F.
JS_SPACE = (
    "\t\n\v\f\r \u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\ufeff"
)
# One line that is no longer than this can turn up inside a sentence by chance.
SHORT_LINE_LENGTH = 48
OPENING_LINES, OPENING_LENGTH = 3, 80
_VALID_NAME = re.compile(r"""^name:[ \t]*+["']?([a-z0-9-]{1,64})["']?[ \t]*+$""", re.MULTILINE)


class FileText:
    """A skill is split and trimmed as Pi does it. Any other file loses only outer line ends."""

    def __init__(self, content: str, kind: Kind = "skill", changed_at: float = inf) -> None:
        # In milliseconds, as Pi's times are.
        self.changed_at = changed_at
        text = unix_lines(content.removeprefix("\ufeff"))
        if kind == "skill":
            self.frontmatter, self.body = _split_skill(text)
        else:
            self.frontmatter, self.body = "", text.strip("\n")
        # By this, a command's output is known to start at the top of the file.
        self.opening = "\n".join(text[:OPENING_LENGTH].split("\n")[:OPENING_LINES])
        self.digest = digest(self.body)
        self.size = byte_length(self.body)
        self.tokens = tokens(self.size)

    def is_in(self, text: str) -> bool:
        """Whether the text, whose line ends are normalised, holds the whole body."""
        if not self.body or self.body not in text:
            return False
        if len(self.body) > SHORT_LINE_LENGTH or "\n" in self.body:
            return True
        own_line = self.body.strip()
        return any(line.strip() == own_line for line in text.split("\n"))

    @cached_property
    def lines(self) -> int:
        """The lines of the body that are not blank."""
        return count_lines(self.body)

    @cached_property
    def searchable(self) -> str:
        """The body in lower case, with a link's %20 as a space and only forward slashes."""
        return unquote(self.body).lower().replace("\\_", "_").replace("\\", "/")

    def name_at(self, location: str) -> str:
        """Returns the skill's name: the one that it declares, or else its folder's.

        The file may come from anyone, so a declared name counts only if Pi would accept it.
        """
        declared = _VALID_NAME.search(self.frontmatter)
        return declared[1] if declared else last_part(folder_of(location))

    @property
    def description(self) -> str:
        return self._fields.description

    @property
    def is_skill(self) -> bool:
        return bool(self.description)

    # These two are asked of every skill, so they look for their key before they parse any YAML.

    @property
    def is_for_the_user_only(self) -> bool:
        return frontmatter.USER_ONLY_KEY in self.frontmatter and self._fields.is_user_only

    @property
    def reinject_metadata(self) -> str:
        return self._fields.reinject if "reinject" in self.frontmatter else ""

    @cached_property
    def _fields(self) -> frontmatter.Frontmatter:
        return frontmatter.parse(self.frontmatter)


def _split_skill(text: str) -> tuple[str, str]:
    """Returns the frontmatter and the body. The first line that starts with --- ends the first."""
    end = text.find("\n---", 3) if text.startswith("---") else -1
    if end < 0:
        return "", text.strip(JS_SPACE)
    return text[4:end], text[end + 4 :].strip(JS_SPACE)
