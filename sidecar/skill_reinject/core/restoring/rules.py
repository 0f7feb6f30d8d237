"""What becomes of an item at a request: one table, in which the first row that applies decides.

    present   the request holds its text
    send      a restore is to carry its text
    name      a restore is to give the model its name, its path and the reason
    omit      the model is told nothing

The restore, `list`, the footer, the notices and the audit all read these decisions, and none works
a rule out again. SPEC.md has the same table in words.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

from ...stored import Reason
from ..budget.limits import Budget, LimitKind
from ..skill_format import SkillFile
from ..tracking.item import UNREGISTERED, Item

Action = Literal["present", "send", "name", "omit"]


class Case(NamedTuple):
    """An item, and what the request means for it."""

    item: Item
    # What a restore would hold.
    text: SkillFile | None = None
    # The user has just run `now` for it.
    is_asked: bool = False
    is_present: bool = False
    # We added its text, and another extension took that out of the payload.
    is_undelivered: bool = False
    # The same restore carries the same text for another item.
    has_a_twin: bool = False
    # What keeps its text out, after those with a better claim.
    bound: LimitKind | None = None

    @property
    def is_due(self) -> bool:
        return self.is_asked or not self.is_present


class Rule(NamedTuple):
    action: Action
    reason: Reason
    applies: Callable[[Case], object]


class Decision(NamedTuple):
    item: Item
    action: Action
    reason: Reason
    text: SkillFile | None
    bound: LimitKind | None
    # If it is due: its block's size in bytes, and the budget that it was held against.
    size: int = 0
    budget: Budget | None = None


def _follows_finished_skills(case: Case) -> bool:
    return _has_no_skill_in_use(case) and any(owner.finished for owner in case.item.owners)


def _has_no_skill_in_use(case: Case) -> bool:
    if not case.item.is_only_a_reference or case.is_asked:
        return False
    return not any(is_in_use(owner) and owner.problem != UNREGISTERED for owner in case.item.owners)


def _is_held_after_compact(case: Case) -> bool:
    return case.item.is_dropped("/compact") and not case.item.settings.reinject_on_manual_compaction


# fmt: off
IS_IT_THERE = (
    Rule("omit",    "not delivered", lambda c: c.is_undelivered and not c.is_asked),
    Rule("present", "in context",    lambda c: not c.is_due),
)
IS_IT_IN_USE = (
    Rule("omit",    "untracked",     lambda c: not c.item.tracked),
    Rule("omit",    "excluded",      lambda c: c.item.excluded and not c.is_asked),
    Rule("name",    "untrusted",     lambda c: not c.item.trusted),
    Rule("name",    "user only",     lambda c: c.item.is_for_the_user_only),
    Rule("omit",    "only edited",   lambda c: c.item.is_only_edited and c.item.is_used_lately),
    Rule("name",    "only edited",   lambda c: c.item.is_only_edited),
    Rule("omit",    "finished",      _follows_finished_skills),
    Rule("omit",    "excluded",      _has_no_skill_in_use),
    Rule("name",    "finished",      lambda c: c.item.finished),
)
MAY_IT_COME_BACK = (
    Rule("name",    "carried",       lambda c: c.item.is_dropped("carried")),
    Rule("omit",    "off",           lambda c: not (c.item.settings.enabled or c.is_asked)),
    Rule("name",    "/compact",      _is_held_after_compact),
)
CAN_IT_COME_BACK = (
    Rule("name",    "file",          lambda c: c.item.problem),
    Rule("name",    "filtered",      lambda c: not c.text),
    Rule("present", "in context",    lambda c: c.has_a_twin),
    Rule("name",    "no room",       lambda c: c.bound),
)
WHY_IT_IS_SENT = (
    Rule("send",    "carried",       lambda c: c.item.is_new_here and c.item.was_carried),
    Rule("send",    "pinned",        lambda c: c.item.is_new_here and c.item.pinned),
    Rule("send",    "asked",         lambda c: c.item.is_new_here or c.is_present),
    Rule("send",    "lost",          lambda c: True),
)
# fmt: on
RULES = (*IS_IT_THERE, *IS_IT_IN_USE, *MAY_IT_COME_BACK, *CAN_IT_COME_BACK, *WHY_IT_IS_SENT)

_LOSSES = ("not delivered", "excluded", "off", "/compact", "file", "filtered", "no room", "lost")


def decide(case: Case) -> Decision:
    rule = next(rule for rule in RULES if rule.applies(case))
    return Decision(case.item, rule.action, rule.reason, case.text, case.bound)


def first_reason(rules: tuple[Rule, ...], item: Item) -> Reason | None:
    """For the rows that look at nothing but the item."""
    case = Case(item)
    return next((rule.reason for rule in rules if rule.applies(case)), None)


def is_lacking(item: Item, reason: Reason) -> bool:
    """Whether a request lacks what the model had in this session, and may need still."""
    return reason in _LOSSES and not item.is_new_here


def is_in_use(item: Item) -> bool:
    return first_reason(IS_IT_IN_USE, item) is None


def claim(item: Item) -> int:
    """The order in which the budget is given out. Within each, the most recently used is first."""
    if item.pinned:
        return 0
    if item.kind == "skill":
        return 1 if item.by_user else 2
    return 3 if item.owners else 4
