"""Say a thing once.

Whatever is said once in a session has a key, and the session stores the keys that have been said.
So a resume, or a new sidecar, repeats nothing. A compaction's report stores its own keys.
"""

from collections.abc import Iterable
from typing import NamedTuple

from ...protocol import Notify
from ...stored import Level, Notice, Seen
from ..restoring.view import SessionView
from .format import signed


class Line(NamedTuple):
    text: str
    # The keys of what it says for the first time.
    new_keys: list[str]
    warns: bool


def level_of(lines: Iterable[Line]) -> Level:
    return "warning" if any(line.warns for line in lines) else "info"


def if_new(view: SessionView, keys: list[str], text: str, warns: bool) -> list[Line]:
    """Returns the line, unless the session has stored all of its keys."""
    new_keys = [key for key in keys if key not in view.state.reported]
    return [Line(text, new_keys, warns)] if new_keys else []


def remembered(lines: Iterable[Line]) -> list[Seen]:
    """Returns the entry that stores the keys of lines which the caller shows by itself."""
    keys = [key for line in lines for key in line.new_keys]
    return [Seen(reported=keys)] if keys else []


def tell(view: SessionView, lines: list[Line]) -> list[Seen | Notify]:
    """Shows the lines as one message, and stores their keys.

    The terminal UI draws the message from our entry, since a redraw would erase a notification.
    """
    if not lines:
        return []
    notice = Notice(level=level_of(lines), text=signed(*(line.text for line in lines)))
    entry = Seen(reported=[key for line in lines for key in line.new_keys], notice=notice)
    if view.host.mode == "tui":
        return [entry]
    return [entry, Notify(level=notice.level, text=notice.text)]
