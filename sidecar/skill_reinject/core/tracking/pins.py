"""A pin belongs to the folder in which it was made (SPEC.md, "Pins").

A session can be shared, and continued in another clone. Its `pin .env` must not send the next
user's `.env`. A project that was only moved should keep its pins, though. So in another folder a
pin lasts only while the file holds the text that the model got last.
"""

from ...protocol import Host
from ..file_text import FileText
from .item import Item

# Stands for the folder of a pin that was stored without one, and was not made here.
UNKNOWN_PROJECT = "unknown"


def project_of(item: Item, host: Host) -> str:
    """Returns the id of the folder in which the item was pinned."""
    project, time = item.state.pin_origin
    if project:
        return project
    start, end = host.time_in_project
    return host.project_id if start <= time <= end else UNKNOWN_PROJECT


def is_from_another_folder(item: Item, host: Host) -> bool:
    """Whether this is a file that was pinned elsewhere. A skill's pin holds in every folder."""
    if item.kind == "skill" or not item.has_pin:
        return False
    return project_of(item, host) != host.project_id


def must_end(item: Item, host: Host) -> bool:
    """Whether the pin is from another folder, and would now send a text that it never sent."""
    if not is_from_another_folder(item, host):
        return False
    return not isinstance(item.file, FileText) or item.file.digest != item.state.whole_digest
