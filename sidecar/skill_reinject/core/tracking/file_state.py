"""All that a branch's entries say about one file (SPEC.md, "What is tracked").

These are facts: who loaded the file, what the user asked for, and what the model has received.
None is a conclusion. Where two disagree, as a verdict and a later use do, item.py sees which came
last.
"""

from collections.abc import Mapping
from typing import NamedTuple, Self

from ...stored import (
    DOCUMENT_KINDS,
    DocumentKind,
    Drop,
    Form,
    Kind,
    Load,
    Loader,
    MessageId,
    Observation,
    Part,
    Target,
    UserAction,
)

# Nothing looks at these for an item that is sent from disk, so the list would grow for good.
MAX_UNOBSERVED = 50


class Position(NamedTuple):
    """A place on the branch. A later one compares as greater."""

    step: int = 0
    run: int = 0
    compactions: int = 0


NEVER = Position()


class Copy(NamedTuple):
    """A copy of the file in the conversation. `Load` explains the fields."""

    at: Position = NEVER
    form: Form = "carried"
    file_digest: str = ""
    size: int = 0
    filled_digest: str = ""
    # It is None if a restore holds the copy.
    message: MessageId | None = None
    lines: int = 0


class PinOrigin(NamedTuple):
    """Where and when the user pinned a file. `UserAction` explains `project`."""

    project: str = ""
    time: float = 0


class FileState(NamedTuple):
    name: str = ""
    location: str = ""
    kind: Kind = "skill"

    # How it was loaded. There is no loader if the model has received it only from us.
    loaders: tuple[Loader, ...] = ()
    registered: bool = False
    owners: tuple[str, ...] = ()
    document_kinds: frozenset[DocumentKind] = frozenset()
    is_filtered: bool = False
    # The time of its first load at this location, or else of its pin, in milliseconds.
    first_time: float = 0
    loaded_at: Position = NEVER

    # The latest copy. Its position is NEVER if this session has had none.
    copy: Copy = Copy()
    # The digest of the file just after the model last got it or changed it. It may be unknown.
    known_digest: str = ""
    # The digest of the file when the model last got the whole of it.
    whole_digest: str = ""
    # What each provider has received, the latest last, and the loads that no request has shown yet.
    observations: tuple[Observation, ...] = ()
    unobserved: tuple[Copy, ...] = ()

    # The user's commands.
    pinned_at: Position = NEVER
    pin_origin: PinOrigin = PinOrigin()
    # An `unpin` found no `pin` to cancel, so it overrides the settings and the skill's author.
    is_unpinned: bool = False
    # `now` with its name, and `on` or `now` for all that is held back.
    asked_at: Position = NEVER
    recalled_at: Position = NEVER
    forgotten_at: Position = NEVER

    dropped_at: Mapping[Drop, Position] = {}

    @property
    def last_use(self) -> Position:
        return max(self.loaded_at, self.asked_at, self.pinned_at)

    @property
    def was_installed_or_typed(self) -> bool:
        """Whether Pi had registered this skill, or the user loaded it."""
        return self.registered or "message" in self.loaders

    @property
    def document(self) -> DocumentKind | None:
        """The kind of document that it is. If it is several, the one with the first claim."""
        return next((kind for kind in DOCUMENT_KINDS if kind in self.document_kinds), None)

    @property
    def is_only_a_document(self) -> bool:
        """Whether no fact gives it another role. The setting `pinned` still may."""
        return bool(self.document_kinds) and not self.owners and self.pinned_at == NEVER

    @property
    def digests(self) -> list[str]:
        """The digests of the stored texts that may be sent for it, or that its edits start from."""
        observed = [observation.text_digest for observation in self.observations]
        return [digest for digest in (*observed, self.copy.filled_digest) if digest]

    def observation_for(self, provider: str) -> Observation | None:
        for observation in self.observations:
            if observation.audience.provider == provider:
                return observation
        return None

    def after_load(self, load: Load, at: Position, time: float, message: MessageId | None) -> Self:
        copy = Copy(
            at, load.form, load.file_digest, load.size, load.filled_digest, message, load.lines
        )
        state = self._replace(
            name=load.name,
            location=load.location,
            kind=load.kind,
            known_digest=load.file_digest,
            is_filtered=self.is_filtered or load.proves_a_filter,
        )
        if load.form in ("whole", "written", "carried"):
            state = state._replace(whole_digest=load.file_digest)
        state = state._with_copy(copy)
        if load.by is None:
            return state
        is_first = load.location != self.location or not self.loaders
        return state._replace(
            loaders=tuple(dict.fromkeys([*self.loaders, load.by])),
            registered=self.registered or load.registered,
            owners=tuple(dict.fromkeys([*self.owners, *load.owners])),
            document_kinds=self.document_kinds.union(load.document_kinds),
            first_time=time if is_first else self.first_time,
            loaded_at=at,
        )

    def _with_copy(self, copy: Copy) -> Self:
        if copy.form == "carried":
            return self._replace(copy=copy._replace(at=NEVER))
        state = self._replace(unobserved=(*self.unobserved, copy)[-MAX_UNOBSERVED:])
        if copy.form == "edited":
            return state  # An edit holds no copy, and the model still has the one that it changed.
        has_it_whole = self.copy.at > NEVER and self.copy.form != "part"
        if copy.form == "part" and has_it_whole and copy.file_digest == self.copy.file_digest:
            return state
        return state._replace(copy=copy)

    def after_restore(self, part: Part, at: Position) -> Self:
        """Returns the state once a request has carried this text of ours."""
        filled = self.copy.filled_digest if part.file_digest == self.copy.file_digest else ""
        copy = Copy(at, "whole", part.file_digest, self.copy.size, filled)
        return self._replace(
            copy=copy, known_digest=part.file_digest, whole_digest=part.file_digest
        )

    def after_observation(self, observation: Observation) -> Self:
        earlier = self.observation_for(observation.audience.provider)
        if observation.continues and earlier:
            edits = [*earlier.edits, *observation.edits]
            observation = observation.model_copy(update={"edits": edits, "continues": False})
        others = [other for other in self.observations if other is not earlier]
        return self._replace(observations=(*others, observation), unobserved=())

    def after_action(
        self, entry: UserAction, target: Target, at: Position, time: float
    ) -> "FileState":
        state = self
        if not self.loaders:
            # No load has said where the file is, so the command does.
            state = self._replace(
                name=target.name,
                location=target.location,
                kind=target.kind,
                first_time=self.first_time or time,
            )
        match entry.action:
            case "pin":
                return state._replace(pinned_at=at, pin_origin=PinOrigin(entry.project, time))
            case "unpin" if self.pinned_at > NEVER:
                return state._replace(pinned_at=NEVER)
            case "unpin":
                return state._replace(is_unpinned=True)
            case "now":
                return state._replace(asked_at=at)
            case "restore":
                return state._replace(recalled_at=at)
            case "forget":
                forgotten = FileState(state.name, state.location, state.kind, forgotten_at=at)
                return forgotten._replace(is_filtered=self.is_filtered)
