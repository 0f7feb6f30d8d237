"""Say a thing once.

Whatever is said once has a key, and the session stores the keys that have been said. So a resume,
or a new sidecar, repeats nothing. A compaction's report stores its own keys, and `tell` the others.

A few hints are needed only once by each user. For those, an empty file beside Pi's settings
remembers the key for all later sessions.
"""

from collections.abc import Iterable
from typing import NamedTuple

from ...protocol import Notify
from ...stored import Level, Notice, Seen
from ..restoring.view import SessionView
from ..tracking.state import hint_key
from .format import signed


class Line(NamedTuple):
    text: str
    # The keys of what it says for the first time.
    new_keys: list[str]
    warns: bool


def level_of(lines: Iterable[Line]) -> Level:
    return "warning" if any(line.warns for line in lines) else "info"


def keys_of(lines: Iterable[Line]) -> list[str]:
    return [key for line in lines for key in line.new_keys]


def if_new(view: SessionView, keys: list[str], text: str, warns: bool) -> list[Line]:
    """Returns the line, unless the session has stored all of its keys."""
    new_keys = [key for key in keys if key not in view.state.reported]
    return [Line(text, new_keys, warns)] if new_keys else []


def if_new_to_the_user(view: SessionView, name: str, text: str, warns: bool) -> list[Line]:
    """Returns the line, unless this user has seen it in any session."""
    if not view.host.has_ui:
        return []
    lines = if_new(view, [hint_key(name, "")], text, warns)
    # A program that embeds Pi may have no folder in which to remember it.
    if not lines or not view.host.has_settings_files:
        return lines
    return lines if view.services.claim_hint(view.host, name) else []


def remembered(lines: Iterable[Line]) -> list[Seen]:
    """Returns the entry that stores the keys of lines which the caller shows by itself."""
    keys = keys_of(lines)
    return [Seen(reported=keys)] if keys else []


def tell(view: SessionView, lines: list[Line]) -> list[Seen | Notify]:
    """Shows the lines as one message, and stores their keys.

    The terminal UI draws the message from our entry, since a redraw would erase a notification.
    """
    if not lines:
        return []
    notice = Notice(level=level_of(lines), text=signed(*(line.text for line in lines)))
    entry = Seen(reported=keys_of(lines), notice=notice)
    if view.host.mode == "tui":
        return [entry]
    return [entry, Notify(level=notice.level, text=notice.text)]
