"""The four kinds of fact that are kept about an item (SPEC.md, "What is tracked").

    Shown    what went to the model         written by Pi's entries and the outgoing requests
    Wishes   what the user asked for        written by commands
    Dropped  that it is only to be named    written by a compaction or a handoff
    Sent     the restores that carry it     written by delivery

Dropped is just a `Position`, in the state. No fact is a conclusion, and none undoes another: where
two disagree, item.py sees which came later.
"""

from typing import NamedTuple, Self

from ... import stored
from ...fingerprint import Fingerprint
from ...stored import Edit, Form, Kind, Loader, MessageId, PlanClaim, Target

MAX_LISTED_FILES = 20
MAX_PAGES = 20


class Position(NamedTuple):
    """A place on the branch. A later one compares as greater."""

    step: int = 0
    run: int = 0
    compactions: int = 0


NEVER = Position()


class Origin(NamedTuple):
    """The entry that a fact comes from."""

    at: Position
    # In milliseconds, to compare with a file's time.
    time: float = 0
    messages: tuple[MessageId, ...] = ()


class Version(NamedTuple):
    """The text of an item that was in the conversation last."""

    file: Fingerprint | None = None
    shown: Fingerprint | None = None
    form: Form = "exact"
    at: Position = NEVER
    # Those that brought it: several, if it was read in pages.
    messages: tuple[MessageId, ...] = ()
    # The model's own, since then.
    edits: tuple[Edit, ...] = ()

    def after(self, load: stored.Load, origin: Origin) -> "Version":
        if load.form == "edited":
            return self._replace(edits=(*self.edits, *load.edits))
        version = Version(load.file, load.shown, load.form, origin.at, origin.messages)
        if load.form != "part":
            return version
        # A part adds nothing to a text that was seen whole, and voids no edit to an earlier one.
        if not load.file or load.file != self.file:
            return version._replace(edits=self.edits)
        if self.form != "part":
            return self
        pages = (*self.messages, *origin.messages)[-MAX_PAGES:]
        return version._replace(messages=pages, edits=self.edits)


class Had(NamedTuple):
    """The text that is known to have reached the model, and the file at that time, as digests."""

    text: str
    file: str
    at: Position = NEVER


class Shown(NamedTuple):
    name: str = ""
    location: str = ""
    kind: Kind = "skill"
    via: str = "pin"
    # Empty if the model has had it only from us.
    loaders: tuple[Loader, ...] = ()
    registered: bool = False
    owners: tuple[str, ...] = ()
    listed: tuple[str, ...] = ()
    # Of its first load at this location, in milliseconds.
    first_time: float = 0
    used: Position = NEVER
    version: Version = Version()
    had: Had | None = None
    plan: PlanClaim | None = None
    # When it last became the plan.
    plan_at: Position = NEVER

    @property
    def is_known(self) -> bool:
        """Whether the item was loaded, or a restore has carried it."""
        return bool(self.location or self.version.file)

    @property
    def digests(self) -> list[str]:
        """Of the texts that may have to be sent in place of the file's, or be edited."""
        filled = self.version.shown if self.version.form == "filled" else None
        return [*([self.had.text] if self.had else []), *([filled.digest] if filled else [])]

    def loaded(self, load: stored.Load, origin: Origin) -> Self:
        is_first = load.location != self.location or not self.loaders
        written = load.file.digest if load.file and load.form == "written" else None
        return self._replace(
            name=load.name,
            location=load.location,
            kind=load.kind,
            via=load.via if load.by == "message" or not self.loaders else self.via,
            loaders=tuple(dict.fromkeys([*self.loaders, load.by])),
            registered=self.registered or load.registered,
            owners=tuple(dict.fromkeys([*self.owners, *load.owners])),
            first_time=origin.time if is_first else self.first_time,
            used=origin.at,
            version=self.version.after(load, origin),
            had=Had(written, written, origin.at) if written else self.had,
            plan="own" if self.plan == "own" else load.plan or self.plan,
            plan_at=origin.at if load.plan else self.plan_at,
        )

    def seen(self, sighting: stored.Sighting, at: Position) -> Self:
        version, had = self.version, self.had
        if sighting.file and (sighting.file != version.file or version.form == "part"):
            version = Version(sighting.file)
        if sighting.file or sighting.had:
            version = version._replace(at=at)
        if sighting.had and version.file:
            had = Had(sighting.had, version.file.digest, at)
        registered = self.registered or sighting.registered
        return self._replace(version=version, had=had, registered=registered)

    def with_listed_file(self, path: str) -> Self:
        others = (known for known in self.listed if known != path)
        return self._replace(listed=(*others, path)[-MAX_LISTED_FILES:])


class Glances(NamedTuple):
    """The lines of an item that were shown, while they are too few for a use."""

    lines: tuple[int, ...] = ()
    messages: tuple[MessageId, ...] = ()
    at: Position = NEVER


class Wishes(NamedTuple):
    # The file as the latest command found it.
    target: Target | None = None
    pin: Position = NEVER
    pin_time: float = 0
    # An `unpin` that found no `pin` to cancel. It overrides the settings and the skill's author.
    unpinned: bool = False
    now: Position = NEVER
    restore: Position = NEVER
    forget: Position = NEVER

    def after(self, action: stored.Action, target: Target, origin: Origin) -> "Wishes":
        wishes = self._replace(target=target)
        match action:
            case "pin":
                return wishes._replace(pin=origin.at, pin_time=origin.time)
            case "unpin" if self.pin > NEVER:
                return wishes._replace(pin=NEVER)
            case "unpin":
                return wishes._replace(unpinned=True)
            case "now":
                return wishes._replace(now=origin.at)
            case "restore":
                return wishes._replace(restore=origin.at)
            case "forget":
                return Wishes(target, forget=origin.at)


class Sent(NamedTuple):
    restore: stored.Restore
    at: Position
    # Whether it is a message in Pi's transcript, which Pi sends even when the guard is off.
    is_message: bool = False
    # None until a request has carried it.
    placed: stored.Placed | None = None
    # The last answer before that request.
    after_answer: MessageId | None = None
