"""What we keep in Pi's session (SPEC.md, "Stored entries").

Users' sessions hold these for good: a change here needs a new version and a migration.
"""

from typing import Any, ClassVar, Literal

from pydantic import Field, ValidationError

from .fingerprint import Fingerprint
from .model import Model
from .settings import Integration

VERSION = 1
PREFIX = "skill-reinject:"

Delivery = Literal["steer", "defer", "immediate", "guard", "skip"]
Level = Literal["info", "warning"]
Reason = Literal["budget", "unreadable", "not-a-skill", "unregistered", "unverified"]


class Stored(Model):
    custom_type: ClassVar[str]
    v: Literal[1] = 1


class SkillLoad(Model):
    name: str
    location: str
    via: str
    registered: bool
    body: Fingerprint | None
    excerpt: Fingerprint | None = None


class Reference(Model):
    location: str
    path: str


class Read(Stored):
    """What the tool result `source` loaded, judged by the registry of that moment."""

    custom_type = PREFIX + "read"
    source: str
    skills: list[SkillLoad] = []
    references: list[Reference] = []


class Choice(Stored):
    custom_type = PREFIX + "choice"
    action: Literal["pin", "unpin", "forget", "clear"]
    name: str = ""
    locations: list[str] = []


class Override(Stored):
    """Sets one of this session's overrides, or removes it when its value is null."""

    custom_type = PREFIX + "override"
    key: Literal["enabled", "integration"]
    enabled: bool | None = None
    integration: Integration | None = None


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


class Report(Stored):
    """How a compaction was settled. The terminal UI draws `text`."""

    custom_type = PREFIX + "report"
    snapshot: Snapshot
    suppressed: list[str] = Field(alias="held")
    reported: list[str] = Field(alias="told")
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
    since_entry: str = Field(alias="round")


class Restore(Stored):
    """The details of our message. Its text parts are a lead-in, one for each block, then notes."""

    custom_type = PREFIX + "restore"
    window: int
    blocks: list[Block]
    omitted: list[Omission]


class RestoreMessage(Stored):
    """A message that the guard adds to each request, and that is no part of the transcript."""

    custom_type = PREFIX + "guard"
    parts: list[str]
    details: Restore


KINDS = {
    kind.custom_type: kind for kind in (Read, Choice, Override, Report, Restore, RestoreMessage)
}
Skipped = Literal["damaged", "newer"]


def load(custom_type: str, data: Any) -> Stored | Skipped:
    version = data.get("v") if isinstance(data, dict) else None
    if not isinstance(version, int):
        return "damaged"
    if version > VERSION or custom_type not in KINDS:
        return "newer"
    try:
        stored = KINDS[custom_type].model_validate(data)
    except ValidationError:
        return "damaged"
    if isinstance(stored, RestoreMessage) and len(stored.parts) <= len(stored.details.blocks):
        return "damaged"
    return stored
