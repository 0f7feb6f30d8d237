"""What we keep in Pi's session (SPEC.md, "Stored entries").

Users' sessions hold these for good: a change here needs a new version and a migration.
Version 2 only adds to version 1, so the defaults of its fields are most of that migration.
"""

from typing import Any, ClassVar, Literal

from pydantic_core import ValidationError

from .fingerprint import Fingerprint
from .model import Model, field
from .settings import Integration

VERSION = 2
PREFIX = "skill-reinject:"

Delivery = Literal["steer", "defer", "immediate", "guard", "skip"]
Level = Literal["info", "warning"]
Reason = Literal[
    "budget",
    "unreadable",
    "not-a-skill",
    "unregistered",
    "unverified",
    "user-only",
    "finished",
    "compacted",
]
Action = Literal["pin", "pin-file", "unpin", "forget", "clear", "revive", "trust"]


class Stored(Model):
    custom_type: ClassVar[str]
    v: Literal[1, 2] = 2


class SkillLoad(Model):
    name: str
    location: str
    via: str
    registered: bool
    body: Fingerprint | None
    # The tool's output, if it showed a part of the skill.
    excerpt: Fingerprint | None = None
    # The tool's output, if it showed the whole skill with a mark before each line.
    anchored: Fingerprint | None = None
    # The file's body, if a loader filled it in and `body` is the result.
    filled_from: Fingerprint | None = None


class Glance(Model):
    """The lines of a body that reads have shown so far, while they are too few for a use."""

    location: str
    lines: list[int]


class Reference(Model):
    location: str
    path: str


class Read(Stored):
    """What the entry `source` loaded, judged by the registry and the files of that moment."""

    custom_type = PREFIX + "read"
    source: str
    skills: list[SkillLoad] = []
    references: list[Reference] = []
    glances: list[Glance] = []


class Choice(Stored):
    custom_type = PREFIX + "choice"
    action: Action
    name: str = ""
    locations: list[str] = []


class Override(Stored):
    """Sets one of this session's overrides, or removes it when its value is null."""

    custom_type = PREFIX + "override"
    key: Literal["enabled", "integration"]
    enabled: bool | None = None
    integration: Integration | None = None


class Verdict(Stored):
    """The skills that the summariser judged finished, in the compaction before this entry."""

    custom_type = PREFIX + "verdict"
    finished: list[str]


class Ceiling(Stored):
    """A sign that a model has less room than it is declared to have."""

    custom_type = PREFIX + "ceiling"
    model: str
    cause: Literal["overflow", "loop"]
    # The size of the request that was refused, or at which the compaction came.
    tokens: int
    # Our estimate of that request, over the provider's count.
    scale: float = 1.0


class Pause(Stored):
    """Restored text left the requests, or came back, because `enabled` changed. For the audit."""

    custom_type = PREFIX + "pause"
    paused: bool


class Snapshot(Model):
    reason: str
    compaction_source: Literal["auto", "manual"]
    source_inferred: bool
    delivery_branch: Delivery
    is_idle: bool | None
    tracked: list[str]
    kept: list[str]
    restored: list[str]
    left_out: list[str]
    finished: list[str] = []


class Report(Stored):
    """How a compaction was settled. The terminal UI draws `text`."""

    custom_type = PREFIX + "report"
    snapshot: Snapshot
    suppressed: list[str] = field(key="held")
    reported: list[str] = field(key="told")
    level: Level
    text: str


class Block(Model):
    name: str
    location: str
    tracked_as: list[str]
    body: Fingerprint
    repeat: bool
    label: str


class Omission(Model):
    location: str
    reason: Reason
    since_entry: str = field(key="round")


class Restore(Stored):
    """The details of our message. Its text parts are a lead-in, one for each block, then notes."""

    custom_type = PREFIX + "restore"
    window: int
    blocks: list[Block]
    omitted: list[Omission]
    # Planned with the knowledge that the window is smaller than declared.
    capped: bool = False
    outlasts_off: bool = True
    # The message's one line in the terminal.
    title: str = ""
    # Of each part in UTF-16 units, where the message is stored as one string. The shim sets them.
    lengths: list[int] = []


class RestoreMessage(Stored):
    """A message that the guard adds to each request, and that is no part of the transcript."""

    custom_type = PREFIX + "guard"
    parts: list[str]
    details: Restore


KINDS = {kind.custom_type: kind for kind in Stored.__subclasses__()}
Skipped = Literal["damaged", "newer"]


def load(custom_type: str, data: Any) -> Stored | Skipped:
    version = data.get("v") if isinstance(data, dict) else None
    if not isinstance(version, int):
        return "damaged"
    if version > VERSION or custom_type not in KINDS:
        return "newer"
    try:
        stored = KINDS[custom_type].from_data(data)
    except ValidationError:
        return "damaged"
    if not isinstance(stored, RestoreMessage):
        return stored
    if len(stored.parts) <= len(stored.details.blocks):
        return "damaged"
    if version == 1:
        # In version 1, `off` took out every copy of the guard's, and no stored message.
        details = stored.details.replace(outlasts_off=False)
        return stored.replace(details=details)
    return stored
