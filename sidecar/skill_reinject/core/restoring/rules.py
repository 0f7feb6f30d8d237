"""What becomes of an item at a request: one table, in which the first row that applies decides.

A row has a test, an action, and the words for everyone who is told: `list`, the model, the user and
the audit. The rows come in five groups, and each asks one question:

    IS_IT_THERE        Does the request hold the item already?
    IS_IT_IN_USE       Is it still a part of the work?
    MAY_IT_COME_BACK   Has the user held it back?
    CAN_IT_COME_BACK   Is there a text that may be sent, and room for it?
    WHY_IT_IS_SENT     It is sent. Under which heading?

Where two rows apply, the earlier one wins. So a finished skill whose file is missing is simply
finished, and the user is not warned about a file that nobody needs.

A row only reads a `Decision`, and other modules fill that in. The table therefore runs up to twice
for an item:

1. deciding.py sets the facts that need no budget, and runs the table. This shows which items want
   room.
2. spending.py takes those in the order of their claims. It sets `limit` and `has_a_twin`, and runs
   the table again.

For example, a compaction has removed the skill `deploy`. The first run passes every test and ends
at the last row, "lost", which would send it. If the budget then has too little left, `limit` is
set, and the second run stops at "no room". The model gets the skill's path, and the user a warning.

`is_in_use` and the audit run single groups, whose tests look at nothing but the item.

A row's `reason` is stored in sessions and printed in the audit's JSON, so none may be renamed.
SPEC.md has the same table in words.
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
    """Makes the usual sentence for the model about an item of which only the path is sent."""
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
    if group.first.limit == "stuck":
        return f"{start}, and the model needs all the room for the files that it keeps reading."
    free = min(decision.free for decision in group.decisions)
    verb = "is" if free == 1 else "are"
    where = " within maxTokens" if group.first.limit == "setting" else ""
    return f"{start}, and {free:,} {verb} free{where}."


def _ways_to_make_room(group: Group) -> str:
    if fitting := [decision.item.name for decision in group.decisions if decision.fits_by_now]:
        which = "it" if len(group.decisions) == 1 else "one"
        return f"To send {which} anyway: {COMMAND} now {fitting[0]}"
    return f"{COMMAND} doctor says what would make room."


_EXCLUDED = Rule(
    reason="excluded",
    applies=lambda d: d.item.excluded and not d.is_asked,
    action="omit",
    state="let go",
    why="excluded",
    loss=None,
    to_model=None,
    to_user=None,
)
_FINISHED = Rule(
    reason="finished",
    applies=lambda d: d.item.finished,
    action="path",
    state="let go",
    why="finished",
    loss=None,
    to_model=not_included("Its job is finished."),
    to_user=Notice(fact=lambda g: f"Finished, so not kept: {g.names}.", advice=None, warns=False),
)
_IN_CONTEXT = Rule(
    reason="in context",
    applies=lambda d: not d.is_due,
    action="present",
    state="in context",
    why="",
    loss=None,
    to_model=None,
    to_user=None,
)
_OLDER_DOCUMENT = Rule(
    reason="older document",
    applies=lambda d: d.item.standing == "older",
    action="path",
    state="let go",
    why="an older document",
    loss=None,
    to_model=not_included("You worked with it earlier."),
    to_user=None,
)
_BAD_FILE = Rule(
    reason="file",
    applies=lambda d: d.item.problem,
    action="path",
    state="lost",
    why="its file is unusable",
    loss=Loss(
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
    cause="another extension can filter, and the model had not received that text",
    remedy=lambda _: "The model was told to read it, if its path was known to be safe.",
)
_NO_TEXT = Rule(
    reason="filtered",
    applies=lambda d: not d.text,
    action="path",
    state="lost",
    why="the model must read it",
    loss=_FILTER_LOSS,
    to_model=_order_to_read,
    to_user=Notice(
        fact=lambda g: f"The model is told to read {g.each(_with_why_it_has_no_text)}.",
        advice=lambda _: "If it does not, ask it to.",
        warns=True,
    ),
)
# An order stays in the request until the next compaction, so no later line may take it back.
_STANDING_ORDER = replace(_NO_TEXT, applies=lambda d: d.is_ordered and d.limit)
_HOW_TO_KEEP_THE_UNSEEN = Notice(
    fact=lambda g: f"Not kept: {g.each(_with_why_it_is_unseen)}.",
    advice=lambda g: f"To keep {g.them}: {COMMAND} pin {g.argument}",
    warns=False,
)
_NOT_SEEN = Rule(
    reason="not had",
    applies=lambda d: not d.item.is_chosen and not d.text,
    action="path",
    state="let go",
    why="not seen whole",
    loss=None,
    to_model=not_included("You have not seen all of its current text."),
    to_user=_HOW_TO_KEEP_THE_UNSEEN,
)
_USERS_DOCUMENT_NOT_SEEN = replace(
    _NOT_SEEN,
    applies=lambda d: d.item.is_users and not d.text,
    state="lost",
    loss=Loss(
        cause="a document of yours had changed, or had been read only in part",
        remedy=lambda _: "Pin a document that you edit by hand.",
    ),
    to_user=replace(_HOW_TO_KEEP_THE_UNSEEN, warns=True),
)
_TO_BE_READ = (
    # The answer to `pin` says that the model will read it. It is lost only if the model does not.
    replace(
        _NO_TEXT,
        applies=lambda d: d.is_a_fresh_pin and not d.text,
        state="will be restored",
        why="once it is read",
        to_user=Notice(
            fact=lambda g: f"The model will be told to read {g.names}.", advice=None, warns=False
        ),
    ),
    replace(
        _NO_TEXT,
        applies=lambda d: d.is_provider_new,
        to_user=Notice(
            fact=lambda g: f"You changed provider, so the model is told to read {g.names} again.",
            advice=lambda _: "If it does not, ask it to.",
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
        state="lost",
        why="not delivered",
        loss=Loss(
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
        _IN_CONTEXT,
        applies=lambda d: not d.is_due and d.may_be_dropped,
        why="the server may drop it",
    ),
    replace(_IN_CONTEXT, applies=lambda d: not d.is_due and d.item.changed, why="changed since"),
    replace(_IN_CONTEXT, applies=lambda d: not d.is_due and d.item.is_missing, why="deleted since"),
    _IN_CONTEXT,
    # The model edited this file without reading all of it. The lines that it used are still in the
    # context, so there is nothing to restore until a compaction.
    Rule(
        reason="only edited",
        applies=lambda d: d.item.is_only_edited and d.item.is_used_lately and not d.is_asked,
        action="omit",
        state="in context",
        why="the lines just edited",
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
        state="let go",
        why="no longer tracked",
        loss=None,
        to_model=None,
        to_user=None,
    ),
    _EXCLUDED,
    Rule(
        reason="untrusted",
        applies=lambda d: not d.item.is_vouched_for,
        action="path",
        state="let go",
        why="not installed",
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
        action="path",
        state="let go",
        why="only you may invoke it",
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
        why="changed by a command",
        to_model=not_included("A command of yours changed it."),
    ),
    _OLDER_DOCUMENT,
    # A reference is let go together with its skills, and needs no line of its own.
    replace(_FINISHED, applies=_follows_finished_skills, action="omit", to_user=None),
    replace(_EXCLUDED, applies=_has_no_skill_in_use),
    _FINISHED,
)

MAY_IT_COME_BACK = (
    Rule(
        reason="carried",
        applies=lambda d: d.item.is_dropped("carried"),
        action="path",
        state="let go",
        why="from the last session",
        loss=None,
        to_model=not_included("It was in use in the session that this one continues."),
        to_user=None,
    ),
    Rule(
        reason="off",
        applies=lambda d: not d.item.settings.enabled and not d.is_asked,
        action="omit",
        state="lost",
        why="restoring is off",
        loss=Loss(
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
        action="path",
        state="lost",
        why="your /compact",
        loss=Loss(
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

# A restore lists what it leaves out from the bottom row up, after the orders to read.
CAN_IT_COME_BACK = (
    replace(_BAD_FILE, applies=lambda d: d.item.is_missing, why="its file is missing"),
    replace(
        _BAD_FILE,
        applies=lambda d: d.item.problem == UNREGISTERED,
        why="not registered",
        to_user=Notice(
            fact=lambda g: f"Not kept: {g.names} (not registered, and requireRegistered is set).",
            advice=lambda g: f"Start Pi with --skill {g.first.item.location}",
            warns=True,
        ),
    ),
    _BAD_FILE,
    # Only the request that first carries a load or an edit shows what the model has received.
    Rule(
        reason="unchecked",
        applies=lambda d: d.is_unchecked,
        action="omit",
        state="will be restored",
        why="if seen whole",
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
        action="path",
        state="lost",
        why="no room",
        loss=Loss(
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
        action="path",
        state="lost",
        why="a filter hides its path",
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
        state="will be restored",
        why="",
        loss=None,
        to_model=lambda _: "carried over from the session that this one continues",
        to_user=None,
    ),
    Rule(
        reason="pinned",
        applies=lambda d: d.item.is_new_here and d.item.pinned,
        action="send",
        state="will be restored",
        why="",
        loss=None,
        to_model=lambda _: "pinned by the user",
        to_user=None,
    ),
    Rule(
        reason="asked",
        applies=lambda d: d.item.is_new_here or d.is_present,
        action="send",
        state="will be restored",
        why="",
        loss=None,
        to_model=lambda _: "sent at the user's request",
        to_user=None,
    ),
    Rule(
        reason="lost",
        applies=lambda _: True,
        action="send",
        state="will be restored",
        why="",
        loss=Loss(
            cause="it was waiting for the next prompt",
            remedy=lambda _: f"{COMMAND} now sends it at once.",
        ),
        to_model=lambda _: "restored",
        to_user=None,
    ),
)

RULES = (*IS_IT_THERE, *IS_IT_IN_USE, *MAY_IT_COME_BACK, *CAN_IT_COME_BACK, *WHY_IT_IS_SENT)


def decide(decision: Decision) -> Decision:
    """Sets the decision's rule to the first row that applies, and returns the decision."""
    decision.rule = next(rule for rule in RULES if rule.applies(decision))
    return decision


def first_rule(rules: tuple[Rule, ...], item: Item) -> Rule | None:
    """Returns the first of these rows that applies. Their tests may look only at the item."""
    decision = Decision(item)
    return next((rule for rule in rules if rule.applies(decision)), None)


def is_in_use(item: Item) -> bool:
    return first_rule(IS_IT_IN_USE, item) is None


def is_wanted_back(decision: Decision) -> bool:
    """Whether the request lacks the item, and nobody has let it go. It may still be unsendable."""
    return decision.action != "present" and decision.rule in (*CAN_IT_COME_BACK, *WHY_IT_IS_SENT)


def takes_room(decision: Decision) -> bool:
    """Whether the item spends budget. An order to read does, since the text will follow it."""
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
