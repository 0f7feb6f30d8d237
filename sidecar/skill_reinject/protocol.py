"""The messages between the shim and the sidecar (docs/reference.md, "Wire protocol").

`scripts/generate` writes extension_shim/protocol.ts from these models.
"""

from typing import Annotated, Any, Literal

from pydantic import Field

from .record import Record
from .settings import PiCompaction
from .stored import Level, Restore, Stored

Json = dict[str, Any]
Phase = Literal["idle", "preparing", "running", "ended"]


class RegisteredSkill(Record):
    name: str
    location: str


class Host(Record):
    """What only Pi knows, and seldom changes."""

    version: str
    # tui, rpc, json or print. A mode that Pi adds later is treated as one without a UI.
    mode: str
    cwd: str
    # Identifies the folder `cwd`. Another clone has another id, even at the same path.
    project_id: str = ""
    # The session is known to have run in that folder between these two times, in milliseconds. This
    # places a pin that was stored without a folder.
    time_in_project: tuple[float, float] = (0, 0)
    home: str
    agent_dir: str
    project_dir: str | None
    # A program that embeds Pi can keep its settings in memory, or lay some over the files.
    has_settings_files: bool = True
    given_settings: Json = {}
    session_file: str | None = None
    skills: list[RegisteredSkill]
    commands: list[str]
    # As the last request had it, with what other extensions added.
    system_prompt: str
    # The system messages of that request, after every handler. An older Pi has none, and the
    # value is None until this provider has had a request.
    system_messages: str | None = None
    tool_bytes: int

    @property
    def has_ui(self) -> bool:
        return self.mode in ("tui", "rpc")


class Usage(Record):
    """What the provider reported for an answer; 0 if nothing."""

    model: str = ""
    input: int = 0
    output: int = 0


class Filter(Record):
    """Another extension that can change what the model reads."""

    # It stays the same from one start of Pi to the next, and tells nothing of the path.
    id: str
    name: str
    # It can change the provider's payload, which is built after we have seen the request.
    sees_payload: bool = False

    @property
    def can_be_trusted(self) -> bool:
        """Where Pi's extensions cannot be seen, one entry stands for them all, later ones too."""
        return self.id != "unknown"


class MessageCall(Record):
    id: str
    tool: str
    arguments: Json


class Message(Record):
    role: str
    parts: list[str]
    # For an answer, its tool calls.
    calls: list[MessageCall] = []
    other_bytes: int = 0
    images: int = 0
    # When it was made, in milliseconds.
    time: float = 0
    # For a tool result, the id of its call, and whether that failed.
    call: str = ""
    failed: bool = False
    # For an answer that did not fail.
    usage: Usage | None = None
    # A restore that was sent as a message: with the guard off, or by an earlier release.
    ours: bool = False


class ContextChange(Record):
    """The first `keep` messages are unchanged. A number in `add` is a message's previous index."""

    keep: int
    add: list[int | Message]


class Signal(Record):
    """An event that carries nothing but its name."""

    type: Literal["open", "entries", "close", "before_agent_start", "session_tree", "leaving"]


class Start(Record):
    """Where a request can take text at its start."""

    # The index of the summary, or else of the user's first message; None if there is neither.
    message: int | None = None
    # Those before this index are the system prompt, or stand in for an extension's own summary.
    # They are never written into, and a message of our own follows them.
    first: int = 0


class ContextEvent(Record):
    """A request is about to go out."""

    type: Literal["context"]
    start: Start


class Refresh(Record):
    type: Literal["refresh"]
    before_redraw: bool


class Compaction(Record):
    type: Literal["session_before_compact", "session_compact"]
    reason: str
    will_retry: bool
    from_extension: bool
    is_idle: bool
    # It was asked for while a run was going on.
    interrupted_run: bool = False
    # For the note to the summariser. After the compaction, it is empty if no note was added.
    tag: str = ""
    # What the user typed last. Pi may compact before it stores that.
    last_input: str = ""


class PayloadChecked(Record):
    type: Literal["payload_checked"]
    missing: list[str]


class CommandLine(Record):
    """What follows the slash command: to be run, or to be completed."""

    type: Literal["command", "complete"]
    text: str


class Forked(Record):
    """This session has just been forked from another."""

    type: Literal["forked"]
    # The locations and names of that one's pins.
    pins: dict[str, str]


class PanelChange(Record):
    type: Literal["panel_change"]
    row: str
    value: str


Event = Annotated[
    Signal
    | ContextEvent
    | Refresh
    | Compaction
    | PayloadChecked
    | Forked
    | CommandLine
    | PanelChange,
    Field(discriminator="type"),
]


class Call(Record):
    session: str
    event: Event
    phase: Phase = "idle"
    # Whether a message of the user's is waiting in Pi's queue.
    queued: bool = False
    filters: list[Filter] = []
    # When the newest filter was loaded, in milliseconds. Older messages never passed through it, so
    # they may hold what it would hide.
    filters_since: float = 0
    # The model that answers, and the one that the user chose. They differ under a router.
    model: str = ""
    selected_model: str = ""
    # The selected model is a router's virtual one.
    is_routed: bool = False
    # The window in force, and the model's own. They differ while we use one that its server showed.
    window: int = 0
    declared_window: int = 0
    # The window that this Pi process has learnt for the model, or 0. What a server showed before
    # `evidence_since`, in milliseconds, no longer counts.
    learnt_window: int = 0
    evidence_since: float = 0
    has_a_price: bool = False
    # The model's maxTokens.
    longest_answer: int = 0
    # As Pi has loaded them, before we fit them. The files do not always hold the same.
    compaction: PiCompaction | None = None
    host: Host | None = None
    # One that has `isJudged` set was looked at by an earlier sidecar, and lacks its bulk.
    entries: list[Json] = []
    # Our `read` entries. They come ahead of the entries that they judge.
    findings: list[Json] = []
    # Overrides and learned limits, from every branch.
    session_wide: list[Json] = []
    context: ContextChange | None = None

    @property
    def provider(self) -> str:
        """A model is given as "provider/id"."""
        return self.model.partition("/")[0]


class Footer(Record):
    type: Literal["footer"] = "footer"
    text: str


class Notify(Record):
    type: Literal["notify"] = "notify"
    level: Level
    text: str
    # Pi is about to redraw the terminal, which would erase it.
    after_redraw: bool = False


class Append(Record):
    type: Literal["append"] = "append"
    custom_type: str
    data: Json

    @staticmethod
    def of(entry: Stored) -> "Append":
        return Append(custom_type=entry.custom_type, data=entry.model_dump(mode="json"))


class HandOver(Record):
    """To be applied to the next session, if that turns out to be this one's child."""

    type: Literal["hand_over"] = "hand_over"
    effects: list[Append | Notify]
    # For a `forked` event, if the next session is a fork instead.
    pins: dict[str, str] = {}


class Send(Record):
    """With the guard off, a restore is a message of its own."""

    type: Literal["send"] = "send"
    how: Literal["steer", "append"]
    restore: Restore
    text: str


class Addition(Record):
    """The text of one restore, and the index of its message; None for a message of its own."""

    message: int | None
    text: str
    # If that message is a summary, `text` follows the summary, and this goes before it.
    before_summary: str = ""


class AddToRequest(Record):
    """Any message of ours leaves the request, and these texts join messages that are in it."""

    type: Literal["add_to_request"] = "add_to_request"
    additions: list[Addition]
    # Pi sizes a request as the last answer's usage, plus the messages that follow that answer. This
    # is what that misses of our text. It is negative if we have taken text out since.
    uncounted_tokens: int = 0


class CheckPayload(Record):
    """Say which of these texts the provider's next payload lacks."""

    type: Literal["check_payload"] = "check_payload"
    texts: list[str]


class NoteForSummary(Record):
    type: Literal["note_for_summary"] = "note_for_summary"
    text: str


class CancelCompaction(Record):
    type: Literal["cancel_compaction"] = "cancel_compaction"


class FitCompaction(Record):
    """The values by which Pi is to compact this model from now on. None leaves Pi's own."""

    type: Literal["fit_compaction"] = "fit_compaction"
    model: str
    window: int
    # The window is one that the server has shown, and the model is to be given it.
    is_learnt: bool = False
    reserve_tokens: int | None
    keep_recent_tokens: int | None


class Completion(Record):
    value: str
    label: str
    description: str


class Completions(Record):
    type: Literal["completions"] = "completions"
    items: list[Completion]


class PanelRow(Record):
    id: str
    label: str
    description: str
    current_value: str
    # Empty if the value has to be typed.
    values: list[str]


class Panel(Record):
    """Rows are reported when the panel closes, so that moving past a value does not apply it."""

    type: Literal["panel"] = "panel"
    title: str
    rows: list[PanelRow]


Effect = Annotated[
    Footer
    | Notify
    | Append
    | HandOver
    | Send
    | AddToRequest
    | CheckPayload
    | NoteForSummary
    | CancelCompaction
    | FitCompaction
    | Completions
    | Panel,
    Field(discriminator="type"),
]


class Reply(Record):
    """One for each call, in order. `changed` and `busy` come unasked."""

    type: Literal["effects", "error", "changed", "busy"]
    effects: list[Effect] = []
    error: str = ""
