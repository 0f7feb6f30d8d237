"""A decision about one item at one request, and the shape of the rule that makes it.

rules.py has the rules themselves.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ...settings import Settings
from ..budget.limits import LimitKind
from ..file_text import FileText
from ..text import joined_briefly
from ..tracking.item import Item

# present   the request holds its text
# send      a restore is to carry its text
# path      a restore is to give the model only its path, and the reason
# omit      the model is told nothing
Action = Literal["present", "send", "path", "omit"]
# What `list` shows. "Lost" means the same in the footer and in the audit: a request lacks the item,
# and neither the user nor the summariser has let it go.
State = Literal["in context", "will be restored", "lost", "let go"]


class Naming(NamedTuple):
    """How the model may be told of an item. Both words are empty if it may not be."""

    name: str = ""
    path: str = ""
    # Beside a filter, we use only words that a request has held, and none has been looked at yet.
    awaits_a_request: bool = False

    @property
    def is_withheld(self) -> bool:
        return not self.path and not self.awaits_a_request


NOT_LOOKED_AT = Naming(awaits_a_request=True)


@dataclass(slots=True)
class Decision:
    item: Item
    # What a restore would hold.
    text: FileText | None = None
    naming: Naming = NOT_LOOKED_AT
    # Only the next request can show which text may be sent.
    is_unchecked: bool = False
    # It has no text only because the user has changed provider.
    is_provider_new: bool = False

    # The user has just run `now` for it.
    is_asked: bool = False
    is_present: bool = False
    # We added its text, and another extension took that out of the payload.
    is_undelivered: bool = False
    # The server drops old messages, so the model may lack what the request holds.
    may_be_dropped: bool = False
    # The user pinned it for this run, and the model has never received its text.
    is_a_fresh_pin: bool = False
    # A restore in the request already tells the model to read it.
    is_ordered: bool = False
    # The same restore carries the same text for another item.
    has_a_twin: bool = False

    # If it is due: its block's size in bytes, and what keeps that out of the budget.
    size: int = 0
    limit: LimitKind | None = None
    # What was left of the budget, in the tokens that the user reads.
    free: int = 0
    # It does not fit, but `now` would find room for it.
    fits_by_now: bool = False

    # The first row that applies. `rules.decide` sets it.
    rule: "Rule" = field(init=False)

    @property
    def is_due(self) -> bool:
        return self.is_asked or not self.is_present

    @property
    def action(self) -> Action:
        return self.rule.action

    @property
    def is_a_minor_document(self) -> bool:
        """Whether only the path is sent of a document that the user never asked for.

        The model wrote or edited such a file in passing, so its absence counts as no loss.
        """
        return self.item.role == "document" and self.action == "path" and not self.item.is_users

    @property
    def is_missed(self) -> bool:
        """Whether a request that went out now would lack it. The audit counts such requests."""
        is_about_to_be_read = self.is_a_fresh_pin and not self.is_left_out
        return (
            self.rule.loss is not None and not self.is_a_minor_document and not is_about_to_be_read
        )

    @property
    def is_left_out(self) -> bool:
        """Whether it is missing against the user's wish. Each compaction's report names it."""
        return self.rule.state == "lost"

    @property
    def is_lost(self) -> bool:
        """Whether it is left out, and matters enough for the footer to count it."""
        return self.is_left_out and not self.is_a_minor_document

    @property
    def state(self) -> State:
        return "let go" if self.is_a_minor_document else self.rule.state

    @property
    def label(self) -> str:
        """Its state in `list`, with the reason, such as "lost (no room)"."""
        return f"{self.state} ({self.rule.why})" if self.rule.why else self.state

    @property
    def described(self) -> str:
        """The item as the model reads of it, such as `the skill "deploy" at /s/deploy/SKILL.md`."""
        if self.item.role in ("skill", "reference"):
            return f'the {self.item.role} "{self.naming.name}" at {self.naming.path}'
        return f"the file {self.naming.path}"


@dataclass(frozen=True)
class Group:
    """The decisions of one rule, as the subject of a sentence for the user."""

    decisions: list[Decision]

    @property
    def first(self) -> Decision:
        return self.decisions[0]

    @property
    def names(self) -> str:
        return self.each(lambda decision: decision.item.name)

    @property
    def them(self) -> str:
        return "it" if len(self.decisions) == 1 else "them"

    @property
    def argument(self) -> str:
        """What to type after a subcommand."""
        return self.first.item.name if len(self.decisions) == 1 else "<name>"

    def each(self, describe: Callable[[Decision], str]) -> str:
        return joined_briefly(list(map(describe, self.decisions)))


@dataclass(frozen=True, kw_only=True)
class Notice:
    """What the user is told of a rule's items."""

    fact: Callable[[Group], str]
    # It follows the fact the first time, and is left out while the cause lasts.
    advice: Callable[[Group], str] | None
    warns: bool


@dataclass(frozen=True, kw_only=True)
class Loss:
    """What the audit says of the requests that lacked a rule's items."""

    # It completes "3 requests lacked a skill or a file because".
    cause: str
    # The remedy may depend on whether today's settings have followed it already.
    remedy: Callable[[Settings], str]


@dataclass(frozen=True, kw_only=True, eq=False)
class Rule:
    """One row of the table. No field has a default, so that none can be forgotten."""

    # It is stored in sessions, and is a key in the audit's JSON. It holds no colon.
    reason: str
    applies: Callable[[Decision], object]
    action: Action
    # What `list` shows. The reason is a few words, or empty.
    state: State
    why: str
    loss: Loss | None
    # For `path`, the model's sentence. For `send`, the heading that follows "Skills" or "Files".
    to_model: Callable[[Decision], str] | None
    to_user: Notice | None
