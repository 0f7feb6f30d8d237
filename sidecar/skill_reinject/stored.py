"""What we keep in Pi's session (docs/reference.md, "Stored entries").

Users' sessions hold these for good, so a change here needs a new version and a migration.
An item is one file. Entries refer to it by its key, which is the path that it had at first.
"""

from typing import Annotated, Any, ClassVar, Literal, NamedTuple

from pydantic import Field

from .fingerprint import Fingerprint
from .record import Record
from .settings import Integration

VERSION = 4
PREFIX = "skill-reinject:"

Delivery = Literal["steer", "defer", "immediate", "guard", "skip"]
Level = Literal["info", "warning"]
# Why an item is, or is not, in a request. rules.py says when each applies.
Reason = Literal[
    "untracked",
    "not delivered",
    "in context",
    "excluded",
    "untrusted",
    "user only",
    "finished",
    "carried",
    "only edited",
    "off",
    "/compact",
    "file",
    "filtered",
    "no room",
    "asked",
    "pinned",
    "lost",
]
# How a file is read: a skill has frontmatter, which is no part of its text.
Kind = Literal["skill", "file"]
# What an item is called.
Role = Literal["skill", "file", "reference", "plan"]
# A tool of the model's, the user's `!` command, or a message of the user or of an extension.
Loader = Literal["model", "shell", "message"]
# How the text in the conversation relates to the file.
Form = Literal["exact", "altered", "part", "filled", "written", "edited"]
# "own" if the model wrote the file or the user named it.
PlanClaim = Literal["own", "edited"]
Action = Literal["pin", "unpin", "now", "restore", "forget"]
Drop = Literal["finished", "/compact", "carried"]


class MessageId(NamedTuple):
    """Requests carry no ids, so a message is known by these."""

    role: str
    # In milliseconds. Clocks can step back, so two times are only ever tested for equality.
    time: float
    # For a tool result, the id of its call.
    call: str = ""


class Edit(NamedTuple):
    old: str
    new: str


class Stored(Record):
    custom_type: ClassVar[str]
    v: Literal[4] = 4


class Target(Record):
    key: str
    name: str
    # Where the file is. Inside the project, a file that is no skill has a relative path.
    location: str
    kind: Kind = "skill"


class Load(Target):
    """One item's text, as one entry brought it into the conversation."""

    via: str = ""
    by: Loader = "model"
    registered: bool = False
    # The keys of the skills that name it.
    owners: list[str] = []
    form: Form = "exact"
    # The file's text at that time.
    file: Fingerprint | None = None
    # What the conversation holds, where that differs.
    shown: Fingerprint | None = None
    edits: list[Edit] = []
    plan: PlanClaim | None = None


class Glance(Record):
    """The lines of an item that a call showed, while they are too few for a use."""

    key: str
    lines: list[int]


class ListedFile(Record):
    """A file that was read under a skill's folder, and is no reference."""

    key: str
    # From that folder.
    path: str


class Read(Stored):
    """What the entry `source` loaded, judged by the registry and the files of that moment."""

    custom_type = PREFIX + "read"
    source: str
    loads: list[Load] = []
    listed: list[ListedFile] = []
    glances: list[Glance] = []
    # The keys of the skills whose files or scripts it used.
    used: list[str] = []


class Sighting(Record):
    key: str
    # The version of the file that the request held, if it held one whole.
    file: Fingerprint | None = None
    # The digest of the text as the model got it, after every other extension.
    had: str = ""
    registered: bool = False


class Seen(Stored):
    """What an outgoing request held, where the earlier entries do not say so already."""

    custom_type = PREFIX + "seen"
    items: list[Sighting]


class Text(Stored):
    """A text that other entries refer to by its digest. A branch holds each once."""

    custom_type = PREFIX + "text"
    digest: str
    text: str


class UserAction(Stored):
    """A command of the user's. `restore` is `on`, or `now` without a name."""

    custom_type = PREFIX + "wish"
    action: Action
    items: list[Target]


class Dropped(Stored):
    """Items that are only to be named from here on."""

    custom_type = PREFIX + "dropped"
    reason: Drop
    keys: list[str]


class Carried(Target):
    """One item's facts, as the parent session had them."""

    loaders: list[Loader] = []
    registered: bool = False
    owners: list[str] = []
    listed: list[str] = []
    first_time: float = 0
    form: Form = "exact"
    file: Fingerprint | None = None
    shown: Fingerprint | None = None
    edits: list[Edit] = []
    # The digests of the text that the model had, and of the file at that time.
    had: tuple[str, str] | None = None
    plan: PlanClaim | None = None
    wishes: list[Action] = []


class Handoff(Stored):
    """What this session took over from its parent, the most recently used last."""

    custom_type = PREFIX + "handoff"
    items: list[Carried]


class Part(Record):
    """One item in a restore: its text, or only a note that names it."""

    key: str
    name: str
    role: Role
    reason: Reason
    # Empty if the item is only named.
    digest: str = ""
    opening: str = ""
    closing: str = ""
    note: str = ""


class Restore(Stored):
    """Words and texts that are added to each request until the next compaction."""

    custom_type = PREFIX + "restore"
    # Counted from each compaction. A later entry with the same number replaces this one.
    number: int
    # Empty if there was no room even for names. Nothing is sent then.
    lead_in: str
    parts: list[Part]
    last_note: str = ""
    # The context window that it was made for, and the size of that request.
    window: int
    request: int = 0
    # Made with the knowledge that the model has refused a request.
    after_refusal: bool = False
    beside_filter: bool = False
    outlasts_off: bool = False
    # Its one line in the terminal.
    title: str = ""

    @property
    def blocks(self) -> list[Part]:
        return [part for part in self.parts if part.digest]


class Placed(Stored):
    """Where a restore rides, from the first request that carried it."""

    custom_type = PREFIX + "placed"
    number: int
    # None for a message of its own.
    message: MessageId | None


class Absent(Stored):
    """For the audit: what the requests lack from here on, and why. No decision reads it."""

    custom_type = PREFIX + "absent"
    reasons: dict[str, Reason]


class Override(Stored):
    """Sets one of this session's overrides, or removes it when its value is null."""

    custom_type = PREFIX + "override"
    key: Literal["enabled", "integration"]
    enabled: bool | None = None
    integration: Integration | None = None


class LearnedLimit(Stored):
    """A sign that a model has less room than it is declared to have."""

    custom_type = PREFIX + "ceiling"
    model: str
    cause: Literal["overflow", "loop"]
    # The size of the request that was refused, or at which the compaction came.
    tokens: int
    # The largest request that the model had taken by then.
    accepted: int = 0
    # No tokenizer could have brought the refused request up to Pi's threshold.
    proved: bool = False
    # The session has disproved it.
    ended: bool = False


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
    reported: Annotated[list[str], Field(alias="told")]
    level: Level
    text: str
    # As it was measured then. It serves until a request has a sample of its own again.
    bytes_per_token: float | None = None


KINDS = {kind.custom_type: kind for kind in Stored.__subclasses__()}
