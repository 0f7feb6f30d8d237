"""What we keep in Pi's session (SPEC.md, "Stored entries").

Users' sessions hold these for good, so a change here needs a new version and a migration.
Fields that a later version added have defaults. migration.py converts the rest.
"""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from .fingerprint import Fingerprint
from .record import Record
from .settings import Integration

VERSION = 3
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
    "carried",
]
Action = Literal["pin", "pin-file", "unpin", "forget", "clear", "revive", "trust"]
# A file is one that the user pinned. A reference is one that a skill sent the model to.
Kind = Literal["skill", "file", "reference"]
# At the start of the request, or at the front of the user's next message.
Place = Literal["start", "prompt"]


class Stored(Record):
    custom_type: ClassVar[str]
    v: Literal[1, 2, 3] = 3


class SkillLoad(Record):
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
    kind: Kind = "skill"
    # For a reference, the locations of the skills that name it.
    owners: list[str] = []


class Glance(Record):
    """The lines of a body that reads have shown so far, while they are too few for a use."""

    location: str
    lines: list[int]


class ListedFile(Record):
    """A file that was read under the folder of the skill at `location`, and is no reference."""

    location: str
    path: str


class Read(Stored):
    """What the entry `source` loaded, judged by the registry and the files of that moment."""

    custom_type = PREFIX + "read"
    source: str
    skills: list[SkillLoad] = []
    listed: Annotated[list[ListedFile], Field(alias="references")] = []
    glances: list[Glance] = []
    # The skills whose files or scripts it used.
    used: list[str] = []


class Seen(Stored):
    """Texts that were found in the context without a new load, as after a compaction kept them."""

    custom_type = PREFIX + "seen"
    # By location.
    bodies: dict[str, Fingerprint | None]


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


class Carried(Record):
    name: str
    location: str
    kind: Kind
    owners: list[str]
    by_user: bool
    pin: bool | None


class Handoff(Stored):
    """What this session took over from its parent, the most recently used last."""

    custom_type = PREFIX + "handoff"
    skills: list[Carried]


class Undelivered(Stored):
    """The restored skills that another extension takes out of the payload. For the audit."""

    custom_type = PREFIX + "undelivered"
    locations: list[str]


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
    # The largest request that the model had taken by then.
    accepted: int = 0
    # The session has disproved it.
    ended: bool = False


class Pause(Stored):
    """Restored text left the requests, or came back, because `enabled` changed. For the audit."""

    custom_type = PREFIX + "pause"
    paused: bool


class Checkpoint(Stored):
    """What the branch said, up to the entry `through`. It is only a cache."""

    custom_type = PREFIX + "checkpoint"
    # The release that wrote it. No other reads `state`.
    release: str
    through: str
    state: Any


class Snapshot(Record):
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
    """The outcome of a compaction. The terminal UI draws `text`."""

    custom_type = PREFIX + "report"
    snapshot: Snapshot
    suppressed: Annotated[list[str], Field(alias="held")]
    reported: Annotated[list[str], Field(alias="told")]
    level: Level
    text: str


class Note(Record):
    """Our own words to the model."""

    kind: Literal["note"] = "note"
    text: str


class Block(Record):
    """One skill or file, as the model gets it."""

    kind: Kind
    text: str
    name: str
    location: str
    tracked_as: list[str]
    body: Fingerprint
    # A second copy, which `now` asked for.
    repeat: bool
    label: str


class Omission(Record):
    location: str
    reason: Reason
    since_entry: Annotated[str, Field(alias="round")]


class Restore(Stored):
    """Text that is added to each request until the next compaction."""

    custom_type = PREFIX + "restore"
    parts: list[Block | Note]
    place: Place
    # The time of the last answer before it, in milliseconds.
    after_answer: float
    # The context window that it was planned for.
    window: int
    omitted: list[Omission]
    # Planned with the knowledge that the window is smaller than declared.
    capped: bool = False
    outlasts_off: bool = False
    # Its one line in the terminal.
    title: str = ""

    @property
    def blocks(self) -> list[Block]:
        return [part for part in self.parts if isinstance(part, Block)]


KINDS = {kind.custom_type: kind for kind in Stored.__subclasses__()}
