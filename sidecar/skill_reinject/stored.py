"""What we keep in Pi's session (docs/reference.md, "Stored entries").

Users' sessions hold these for good. A field may be added if its default is right for the entries
that lack it. Any other change needs a new version, and a conversion in old_formats.py.

An item is one file. Entries refer to it by its key, which is the path that it had at first. They
refer to a text by its digest, so they hold no piece of a file by accident.
"""

from typing import Annotated, ClassVar, Literal, NamedTuple, get_args

from pydantic import Field

from .record import Record
from .settings import Integration

VERSION = 5
PREFIX = "skill-reinject:"

Delivery = Literal["steer", "defer", "immediate", "guard", "skip"]
Level = Literal["info", "warning"]
# How a file is read: a skill has frontmatter, which is no part of its text.
Kind = Literal["skill", "file"]
# What an item is called. A "file" is one that is only pinned.
Role = Literal["skill", "file", "reference", "document"]
# A tool of the model's, the user's `!` command, or a message of the user or of an extension.
Loader = Literal["model", "shell", "message"]
# What a load put in the conversation. A handoff puts nothing there, and has the form "carried".
Form = Literal["whole", "part", "written", "edited", "carried"]
# "own" if the model wrote the document whole or was sent to it, and "edited" if it only changed it.
DocumentClaim = Literal["own", "edited"]
# The user named it, the model wrote it, or the model edited it. The first has the first claim. A
# "touched" one was changed by a command that does not say how, so it may be fetched data.
DocumentKind = Literal["users", "written", "edited", "touched"]
DOCUMENT_KINDS: tuple[DocumentKind, ...] = get_args(DocumentKind)
# `restore` is `on`, or `now` without a name.
Action = Literal["pin", "unpin", "now", "restore", "forget"]
Drop = Literal["finished", "/compact", "carried"]


class MessageId(NamedTuple):
    """Requests carry no ids, so a message is known by these."""

    role: str
    # In milliseconds.
    time: float
    # For a tool result, the id of its call.
    call: str = ""


class Edit(NamedTuple):
    """With no old text, the new one is added at the end of the file."""

    old: str
    new: str


class Audience(Record):
    """Who gets a request: a provider, behind some filters."""

    provider: str = ""
    # The id of each extension that can filter.
    filters: list[str] = []
    # The ids of those that the user trusts. Only the shim reads this, as it has no settings.
    trusted: list[str] = []

    def has_every_filter_of(self, now: "Audience") -> bool:
        """Whether a text that went to this audience has been through all of today's filters."""
        return set(now.filters) <= set(self.filters)


class Stored(Record):
    custom_type: ClassVar[str]
    v: Literal[5] = 5


class Target(Record):
    key: str
    name: str
    # Where the file is. Inside the project, a file that is no skill has a relative path.
    location: str
    kind: Kind = "skill"


class Load(Target):
    """One item, as one entry brought it into the conversation."""

    # None if its text was merely found in the conversation, which is no use of it.
    by: Loader | None = "model"
    registered: bool = False
    # The keys of the skills that name it.
    owners: list[str] = []
    document: DocumentClaim | None = None
    form: Form = "whole"
    # The digest of the file's text at that time, and its size in bytes.
    file_digest: Annotated[str, Field(alias="file")] = ""
    size: int = 0
    # The digest of the skill's text as a loader filled it in, if one did.
    filled_digest: Annotated[str, Field(alias="filled")] = ""
    # How many lines with text its message had. With fewer, a pruner has cut that message.
    lines: int = 0
    # These two are set only in a `Read` that has no source to give them.
    message: MessageId | None = None
    time: float = 0
    # A whole `read` differed from the file, which had not changed. So something filters results.
    proves_a_filter: bool = False
    # The kinds of document that it makes the file, where `document` and `form` do not tell.
    kinds: list[DocumentKind] = []

    @property
    def document_kinds(self) -> list[DocumentKind]:
        if self.kinds or self.document is None:
            return self.kinds
        if self.document == "edited":
            return ["edited"]
        return ["written"] if self.form in ("written", "carried") else ["users"]


class Read(Stored):
    """What an entry loaded, as the registry and the files of that moment showed."""

    custom_type = PREFIX + "read"
    # The id of that entry. It is empty for a handoff, and for a text that was found in a request.
    source: str = ""
    loads: list[Load] = []
    # The keys of the skills whose files or scripts it used.
    used: list[str] = []


class Observation(Record):
    """What one provider has received of one item, as requests held it after every filter."""

    key: str
    audience: Audience
    # The item's name and path, in words that those requests held. Both are empty if none did.
    name: str = ""
    path: str = ""
    # The digest of the item's true path at that time, which shows when the file has moved.
    location_digest: Annotated[str, Field(alias="location")] = ""
    # The digest of the last whole text that the model read or wrote. It is empty if there is none.
    text_digest: Annotated[str, Field(alias="text")] = ""
    # The model's changes since, call by call. If `continues` is set, they follow those of the last
    # observation for this provider.
    edits: list[list[Edit]] = []
    continues: bool = False
    # The digest of the body that the text and the edits come to.
    digest_after_edits: Annotated[str, Field(alias="result")] = ""
    # The digest of the file for which that text stands, if the model got it masked or filled in.
    stands_for_digest: Annotated[str, Field(alias="standsFor")] = ""


class Absent(Record):
    """Why a request lacks an item. The audit has no files and no settings to work that out."""

    reason: str
    counts: bool
    # In bytes, for a pin of which no load has given the size.
    size: int = 0


class Notice(Record):
    """A message to the user. The terminal UI draws it from the entry, so it outlasts a redraw."""

    level: Level
    text: str


class Seen(Stored):
    """What an outgoing request held, where the earlier entries do not say so already."""

    custom_type = PREFIX + "seen"
    observations: list[Observation] = []
    # The keys of the skills that Pi has registered since they were loaded.
    registered: list[str] = []
    # By a restore's number, the message that carries it from now on; None for one of its own.
    anchors: dict[int, MessageId | None] = {}
    # By key, all that the requests lack from here on. It is None if that has not changed.
    absent: dict[str, Absent] | None = None
    # From here on, whether a request differs from the last in more than new messages at its end.
    # It is None if that has not changed.
    is_rewritten: bool | None = None
    # As in `Report`, for advice that was given outside one.
    reported: Annotated[list[str], Field(alias="told")] = []
    notice: Notice | None = None
    # The density of the system prompt and the tools, as it was measured before a compaction.
    fixed_bytes_per_token: float | None = None


class Text(Stored):
    """A text that other entries refer to by its digest. A branch holds each once."""

    custom_type = PREFIX + "text"
    digest: str
    text: str


class UserAction(Stored):
    """A command of the user's."""

    custom_type = PREFIX + "wish"
    action: Action
    items: list[Target]
    # For a pin, the `Host.project_id` of the folder in which it was made. Release 4.0.0 and earlier
    # stored none.
    project: str = ""


class Dropped(Stored):
    """Items of which only the path is sent from here on."""

    custom_type = PREFIX + "dropped"
    reason: Drop
    keys: list[str]


class Part(Record):
    """One item in a restore: its text, or only a note that gives its path."""

    key: str
    name: str
    role: Role
    # That of its row in rules.py. It is a plain string, so a new row needs no new format.
    reason: str
    # For the model. It goes just before the text, or stands in its place.
    note: str = ""
    # The note says that a text in an earlier restore is out of date.
    is_an_update: bool = False

    # The rest is empty if only the item's path is sent.
    digest: str = ""
    opening: str = ""
    closing: str = ""
    # The digest of the file's text, which differs from `digest` if that was masked or filled in.
    file_digest: Annotated[str, Field(alias="file")] = ""
    # The provider that has received this text, and alone may get it. It is empty for one from disk.
    had_by: str = ""
    # The words under which the lead-in lists it, such as "Skills restored".
    heading: str = ""
    # The model had it before, in this session or in the one that handed it over.
    was_lost: bool = False
    # The request held the text already, and the user asked for it again with `now`.
    is_a_second_copy: Annotated[bool, Field(alias="isAsked")] = False


class Restore(Stored):
    """Words and texts that are added to each request until the next compaction."""

    custom_type = PREFIX + "restore"
    # Counted from each compaction. A later entry with the same number replaces this one.
    number: int
    # It is empty if there was no room even for names, and then nothing is sent.
    first_line: str
    parts: list[Part]
    # These two follow the notes of the named parts, and come before the texts.
    last_note: str = ""
    lead_in: str = ""
    # What the user had typed in the run that the compaction interrupted, with our words around it.
    users_request: str = ""
    # The `Host.project_id` of the folder in which it was made, as in `UserAction`.
    project: str = ""
    # It is taken out of requests to a model with a smaller context window than this.
    least_window: int = 0
    # Who may get it. It is None if it was made under `bypassFilters`.
    audience: Audience | None = Audience()
    # It was made with the knowledge that the model has refused a request.
    after_refusal: bool = False
    outlasts_off: bool = False
    # Its one line in the terminal. If a report or a command's answer has told the user of it
    # already, the terminal shows the restore only when it is expanded.
    title: str = ""
    is_announced: bool = False

    @property
    def blocks(self) -> list[Part]:
        return [part for part in self.parts if part.digest]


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
    # The keys of the items that are still in the messages which Pi kept.
    kept: list[str] = []
    # The warnings that it gives, so that none is given twice.
    reported: Annotated[list[str], Field(alias="told")]
    level: Level
    text: str
    # As it was measured then. It serves until a request has a sample of its own again.
    bytes_per_token: float | None = None


KINDS = {kind.custom_type: kind for kind in Stored.__subclasses__()}
