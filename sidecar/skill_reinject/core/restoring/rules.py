"""What becomes of an item at a request: one table, in which the first row that applies decides.

A row says what we do, whether that is a loss, and what `list`, the model, the user and the audit
are told. So a new row needs no code elsewhere. Reasons are stored in sessions, and the report, the
audit and old_formats.py look for a few by name, so none may be renamed. SPEC.md has the same table
in words.
"""

from collections.abc import Callable
from dataclasses import replace

from ...stored import Part
from ..names import COMMAND
from ..text import tokens
from ..tracking.item import UNREGISTERED, Item
from .decision import Decision, Group, Loss, Notice, Rule

READ_IT = "Read it if the work needs it."


def not_included(why: str, then: str = READ_IT) -> Callable[[Decision], str]:
    """The usual sentence for the model about an item that is only named."""
    return lambda d: f"Not included: {d.described}. {why} {then}".rstrip()


def _has_no_skill_in_use(d: Decision) -> bool:
    if d.item.role != "reference" or d.item.pinned or d.is_asked:
        return False
    return not any(is_in_use(skill) and skill.problem != UNREGISTERED for skill in d.item.owners)


def _follows_finished_skills(d: Decision) -> bool:
    return _has_no_skill_in_use(d) and any(skill.finished for skill in d.item.owners)


def _is_held_after_compact(d: Decision) -> bool:
    return d.item.is_dropped("/compact") and not d.item.settings.reinject_on_manual_compaction


def _with_its_problem(d: Decision) -> str:
    return f"{d.item.name} ({d.item.location} {d.item.problem})"


def _with_why_it_has_no_text(d: Decision) -> str:
    if d.item.changed:
        return f"{d.item.name} (changed on disk)"
    if d.item.is_new_here:
        return f"{d.item.name} (not read yet)"
    if d.item.state.copy.form == "part":
        return f"{d.item.name} (read only in part)"
    return f"{d.item.name} (no exact copy)"


def _order_to_read(d: Decision) -> str:
    """Tells the model to read a file. It must not start again on a skill that it has begun."""
    order = f"Read all of {d.described} before you go on. Its text is not included here."
    is_begun = d.item.was_carried or not d.item.is_new_here
    if d.item.kind == "skill" and is_begun:
        return f"{order} Then go on from where you are, and do not repeat finished steps."
    return order


def _with_why_it_is_unseen(d: Decision) -> str:
    if d.is_provider_new:
        return f"{d.item.name} (this provider has not seen it)"
    if d.item.state.whole_digest and d.item.changed:
        return f"{d.item.name} (changed since the model saw it)"
    return f"{d.item.name} (the model has not seen all of it)"


def _no_room(group: Group) -> str:
    size = sum(tokens(decision.size) for decision in group.decisions)
    needs = "it needs" if len(group.decisions) == 1 else "they need"
    start = f"No room for {group.names}: {needs} {size:,} tokens"
    if group.first.limit == "undercount":
        return f"{start}, which Pi would undercount."
    free = min(decision.free for decision in group.decisions)
    verb = "is" if free == 1 else "are"
    where = " within maxTokens" if group.first.limit == "setting" else ""
    return f"{start}, and {free:,} {verb} free{where}."


def _ways_to_make_room(group: Group) -> str:
    if fitting := [decision.item.name for decision in group.decisions if decision.fits_by_now]:
        return f"To send one anyway: {COMMAND} now {fitting[0]}"
    return f"{COMMAND} doctor says what would make room."


_EXCLUDED = Rule(
    reason="excluded",
    applies=lambda d: d.item.excluded and not d.is_asked,
    action="omit",
    label="excluded",
    loss=Loss(
        is_expected=True,
        cause="it was excluded",
        remedy=lambda _: "If that was not meant, pin the skill.",
    ),
    to_model=None,
    to_user=None,
)
_FINISHED = Rule(
    reason="finished",
    applies=lambda d: d.item.finished,
    action="name",
    label="finished",
    loss=None,
    to_model=not_included("Its job is finished."),
    to_user=Notice(fact=lambda g: f"Finished, so not kept: {g.names}.", advice=None, warns=False),
)
_IN_CONTEXT = Rule(
    reason="in context",
    applies=lambda d: not d.is_due,
    action="present",
    label="in context",
    loss=None,
    to_model=None,
    to_user=None,
)
_OLDER_DOCUMENT = Rule(
    reason="older document",
    applies=lambda d: d.item.standing == "older",
    action="name",
    label="older, only named",
    loss=None,
    to_model=not_included("You worked with it earlier."),
    to_user=None,
)
_BAD_FILE = Rule(
    reason="file",
    applies=lambda d: d.item.problem,
    action="name",
    label="file not usable",
    loss=Loss(
        is_expected=False,
        cause="its file was missing, unreadable or not registered",
        remedy=lambda _: f"Fix the file, or run {COMMAND} forget with its name.",
    ),
    to_model=lambda d: f"Not included: {d.described}. The file {d.item.problem}.",
    to_user=Notice(
        fact=lambda g: f"Not kept: {g.each(_with_its_problem)}.",
        advice=lambda g: f"Fix the file, or run {COMMAND} forget {g.argument}",
        warns=True,
    ),
)
_FILTER_LOSS = Loss(
    is_expected=False,
    cause="another extension can filter, and the model had not had that text",
    remedy=lambda _: "The model was told to read it, if its path was known to be safe.",
)
_NO_TEXT = Rule(
    reason="filtered",
    applies=lambda d: not d.text,
    action="name",
    label="to be read",
    loss=_FILTER_LOSS,
    to_model=_order_to_read,
    to_user=Notice(
        fact=lambda g: f"The model is told to read {g.each(_with_why_it_has_no_text)}.",
        advice=None,
        warns=True,
    ),
)
# An order stays in the request until the next compaction, so no later line may take it back.
_STANDING_ORDER = replace(_NO_TEXT, applies=lambda d: d.is_ordered and d.limit)
_NOT_SEEN = Rule(
    reason="not had",
    applies=lambda d: not d.item.is_chosen and not d.text,
    action="name",
    label="partly unseen, only named",
    loss=None,
    to_model=not_included("You have not seen all of its current text."),
    to_user=Notice(
        fact=lambda g: f"Not kept: {g.each(_with_why_it_is_unseen)}.",
        advice=lambda g: f"To keep {g.them}: {COMMAND} pin {g.argument}",
        warns=False,
    ),
)
_USERS_DOCUMENT_NOT_SEEN = replace(
    _NOT_SEEN,
    applies=lambda d: d.item.is_users and not d.text,
    label="partly unseen",
    loss=Loss(
        is_expected=False,
        cause="it was your document, and the model had not seen all of its current text",
        remedy=lambda _: "Pin a document that you edit by hand.",
    ),
    to_user=Notice(
        fact=lambda g: f"Not kept: {g.each(_with_why_it_is_unseen)}.",
        advice=lambda g: f"To keep {g.them}: {COMMAND} pin {g.argument}",
        warns=True,
    ),
)
_TO_BE_READ = (
    replace(
        _NO_TEXT,
        applies=lambda d: d.is_provider_new,
        to_user=Notice(
            fact=lambda g: f"You changed provider, so the model is told to read {g.names} again.",
            advice=None,
            warns=True,
        ),
    ),
    _NO_TEXT,
)

IS_IT_THERE = (
    Rule(
        reason="not delivered",
        applies=lambda d: d.is_undelivered and not d.is_asked,
        action="omit",
        label="not delivered",
        loss=Loss(
            is_expected=False,
            cause="the restore was not delivered",
            remedy=lambda _: (
                "Another extension rebuilt the request, or the sidecar was down. "
                f"Run {COMMAND} doctor."
            ),
        ),
        to_model=None,
        to_user=Notice(
            fact=lambda g: f"The model did not get {g.names}.",
            advice=lambda _: (
                "Another extension rebuilt the request without our text. "
                "Use /skill:name, or turn that extension off."
            ),
            warns=True,
        ),
    ),
    replace(
        _IN_CONTEXT, applies=lambda d: not d.is_due and d.may_be_dropped, label="may be dropped"
    ),
    replace(_IN_CONTEXT, applies=lambda d: not d.is_due and d.item.changed, label="changed since"),
    replace(
        _IN_CONTEXT, applies=lambda d: not d.is_due and d.item.is_missing, label="deleted since"
    ),
    _IN_CONTEXT,
    # Until a compaction, the model has whatever it edited the file by.
    Rule(
        reason="only edited",
        applies=lambda d: d.item.is_only_edited and d.item.is_used_lately and not d.is_asked,
        action="omit",
        label="just edited",
        loss=None,
        to_model=None,
        to_user=None,
    ),
)

IS_IT_IN_USE = (
    Rule(
        reason="untracked",
        applies=lambda d: not d.item.tracked,
        action="omit",
        label="not tracked",
        loss=None,
        to_model=None,
        to_user=None,
    ),
    _EXCLUDED,
    Rule(
        reason="untrusted",
        applies=lambda d: not d.item.trusted,
        action="name",
        label="not installed",
        loss=None,
        to_model=not_included("You only read it, and it is not one of the user's skills.", then=""),
        to_user=Notice(
            fact=lambda g: f"Not kept: {g.names} (only read, and not installed).",
            advice=lambda g: f"If you trust {g.them}: {COMMAND} pin {g.argument}",
            warns=True,
        ),
    ),
    Rule(
        reason="user only",
        applies=lambda d: d.item.is_for_the_user_only,
        action="name",
        label="for you only",
        loss=None,
        to_model=not_included("You only read it, and only the user may invoke it.", then=""),
        to_user=Notice(
            fact=lambda g: f"Not kept: {g.names} (only you may invoke {g.them}).",
            advice=lambda g: f"To use {g.them}: /skill:{g.argument}",
            warns=False,
        ),
    ),
    replace(
        _OLDER_DOCUMENT,
        applies=lambda d: d.item.standing == "older" and d.item.state.document == "touched",
        label="a command's, only named",
        to_model=not_included("A command of yours changed it."),
    ),
    _OLDER_DOCUMENT,
    # A reference goes the way of its skills, and needs no line of its own.
    replace(_FINISHED, applies=_follows_finished_skills, action="omit", to_user=None),
    replace(_EXCLUDED, applies=_has_no_skill_in_use),
    _FINISHED,
)

MAY_IT_COME_BACK = (
    Rule(
        reason="carried",
        applies=lambda d: d.item.is_dropped("carried"),
        action="name",
        label="handed over, only named",
        loss=None,
        to_model=not_included("It was in use in the session that this one continues."),
        to_user=None,
    ),
    Rule(
        reason="off",
        applies=lambda d: not d.item.settings.enabled and not d.is_asked,
        action="omit",
        label="restoring is off",
        loss=Loss(
            is_expected=False,
            cause="restoring was off",
            remedy=lambda settings: (
                "It is on now."
                if settings.enabled
                else f"Switch it on, with {COMMAND} global on in Pi."
            ),
        ),
        to_model=None,
        to_user=Notice(
            fact=lambda g: f"Restoring is off, so the model does not have {g.names}.",
            advice=lambda g: f"To send {g.them}: {COMMAND} on",
            warns=False,
        ),
    ),
    Rule(
        reason="/compact",
        applies=_is_held_after_compact,
        action="name",
        label="your /compact",
        loss=Loss(
            is_expected=False,
            cause="your own /compact had removed it",
            remedy=lambda settings: (
                "Skills are now restored after /compact too."
                if settings.reinject_on_manual_compaction
                else f"To restore after /compact too, run {COMMAND} manual on, or pin the skill."
            ),
        ),
        to_model=not_included("The user's /compact dropped it."),
        to_user=Notice(
            fact=lambda g: f"Not kept after your /compact: {g.names}.",
            advice=lambda g: f"To restore {g.them}: {COMMAND} now",
            warns=True,
        ),
    ),
)

# A restore names its items from the bottom row up, so what the model must read comes first.
CAN_IT_COME_BACK = (
    replace(_BAD_FILE, applies=lambda d: d.item.is_missing, label="file missing"),
    replace(
        _BAD_FILE,
        applies=lambda d: d.item.problem == UNREGISTERED,
        label="not registered",
        to_user=Notice(
            fact=lambda g: f"Not kept: {g.names} (not registered, and requireRegistered is set).",
            advice=lambda g: f"Start Pi with --skill {g.first.item.location}",
            warns=True,
        ),
    ),
    _BAD_FILE,
    # The request that first carries a load or an edit shows what the model has had.
    Rule(
        reason="unchecked",
        applies=lambda d: d.is_unchecked,
        action="omit",
        label="decided at the next request",
        loss=None,
        to_model=None,
        to_user=None,
    ),
    # The user's own skill comes back after a verdict, but only if that costs the work nothing.
    replace(
        _FINISHED,
        applies=lambda d: d.item.is_dropped("finished") and (d.limit or not d.text),
        to_user=Notice(
            fact=lambda g: f"Not kept, as the job seems finished: {g.names}.",
            advice=lambda g: f"If it is not: {COMMAND} now {g.argument}",
            warns=False,
        ),
    ),
    _USERS_DOCUMENT_NOT_SEEN,
    _NOT_SEEN,
    replace(_IN_CONTEXT, applies=lambda d: d.has_a_twin),
    _STANDING_ORDER,
    Rule(
        reason="no room",
        applies=lambda d: d.limit,
        action="name",
        label="no room",
        loss=Loss(
            is_expected=False,
            cause="there was no room for it",
            remedy=lambda _: (
                f"{COMMAND} list says what limits the budget. "
                "Raise that, or forget finished skills."
            ),
        ),
        to_model=not_included("There is no room for it."),
        to_user=Notice(fact=_no_room, advice=_ways_to_make_room, warns=True),
    ),
    Rule(
        reason="filtered",
        applies=lambda d: d.naming.is_withheld,
        action="name",
        label="path withheld",
        loss=_FILTER_LOSS,
        to_model=None,
        to_user=Notice(
            fact=lambda g: f"Not kept, and not named to the model: {g.names}.",
            advice=lambda g: f"Ask the model to read {g.them}.",
            warns=True,
        ),
    ),
    *_TO_BE_READ,
)

WHY_IT_IS_SENT = (
    Rule(
        reason="carried",
        applies=lambda d: d.item.is_new_here and d.item.was_carried,
        action="send",
        label="goes with the next request",
        loss=None,
        to_model=lambda _: "carried over from the session that this one continues",
        to_user=None,
    ),
    Rule(
        reason="pinned",
        applies=lambda d: d.item.is_new_here and d.item.pinned,
        action="send",
        label="goes with the next request",
        loss=None,
        to_model=lambda _: "pinned by the user",
        to_user=None,
    ),
    Rule(
        reason="asked",
        applies=lambda d: d.item.is_new_here or d.is_present,
        action="send",
        label="goes with the next request",
        loss=None,
        to_model=lambda _: "sent at the user's request",
        to_user=None,
    ),
    Rule(
        reason="lost",
        applies=lambda _: True,
        action="send",
        label="goes with the next request",
        loss=Loss(
            is_expected=True,
            cause="it was waiting for the next prompt",
            remedy=lambda _: f"{COMMAND} now sends it at once.",
        ),
        to_model=lambda _: "restored",
        to_user=None,
    ),
)

RULES = (*IS_IT_THERE, *IS_IT_IN_USE, *MAY_IT_COME_BACK, *CAN_IT_COME_BACK, *WHY_IT_IS_SENT)


def decide(decision: Decision) -> Decision:
    decision.rule = next(rule for rule in RULES if rule.applies(decision))
    return decision


def first_rule(rules: tuple[Rule, ...], item: Item) -> Rule | None:
    """For the rows that look at nothing but the item."""
    decision = Decision(item)
    return next((rule for rule in rules if rule.applies(decision)), None)


def is_in_use(item: Item) -> bool:
    return first_rule(IS_IT_IN_USE, item) is None


def is_wanted_back(decision: Decision) -> bool:
    """Whether it is due, and nobody has let it go. It may still be impossible to send."""
    return decision.action != "present" and decision.rule in (*CAN_IT_COME_BACK, *WHY_IT_IS_SENT)


def takes_room(decision: Decision) -> bool:
    """An order to read costs what the text would."""
    return decision.action == "send" or decision.rule in (_STANDING_ORDER, *_TO_BE_READ)


def is_an_order(part: Part) -> bool:
    """Whether this part of a restore tells the model to read a file."""
    return part.reason == _NO_TEXT.reason and bool(part.note)


def is_held_back_by_filters(decision: Decision) -> bool:
    return decision.rule.loss is _FILTER_LOSS


def loss_for(reason: str) -> Loss | None:
    """Returns the loss for a reason that a session has stored, or None if it is unknown."""
    if reason == "uncounted":
        reason = "lost"  # Release 4.0.0 stored this for a text that waited for the next prompt.
    return next((rule.loss for rule in RULES if rule.reason == reason and rule.loss), None)
