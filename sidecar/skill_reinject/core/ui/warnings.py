"""What the user must know about some decisions beyond a plain success. Each is said once."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from ..restoring.compose import in_reading_order
from ..restoring.rules import Decision, is_in_use
from ..restoring.view import SessionView
from ..text import tokens
from ..tracking.item import NOT_A_SKILL, UNREGISTERED, how_many
from ..tracking.state import remark_key
from . import budget_text
from .format import COMMAND, names

# The other reasons to name an item are no trouble, and the report's own lines give them.
LEFT_OUT = ("untrusted", "user only", "file", "filtered", "no room")


class Remark(NamedTuple):
    # Stored in the state, so that the remark is not repeated while its cause holds.
    keys: list[str]
    text: str
    warns: bool


def restoring(decisions: list[Decision], waiting: bool, is_a_copy: bool = False) -> str:
    """Counts first, since a long list of names is cut short on the screen."""
    sent = in_reading_order(decisions)
    listed = ", ".join(d.item.name + " (changed)" * d.item.changed for d in sent)
    size = sum(tokens(decision.size) for decision in sent)
    amount = f"{how_many(decision.item.role for decision in sent)} ({size:,} tokens)"
    if is_a_copy:
        return f"nothing is lost, so this sends a second copy of {amount}: {listed}."
    if waiting:
        return f"{amount} will be restored at the next prompt: {listed}."
    return f"restored {amount}: {listed}."


def about_decisions(
    view: SessionView, decisions: list[Decision], reported: Collection[str] = ()
) -> list[Remark]:
    return _unreported([*_left_out(view, decisions, reported), *_from_disk(decisions)], reported)


def about_compaction(view: SessionView, decisions: list[Decision]) -> list[Remark]:
    reported = view.state.reported
    found = [*_ceilings(view), *about_decisions(view, decisions, reported), *_to_forget(view)]
    return _unreported(found, reported)


def _unreported(found: list[Remark], reported: Collection[str]) -> list[Remark]:
    return [remark for remark in found if not all(key in reported for key in remark.keys)]


def _key(decision: Decision) -> str:
    return remark_key(decision.reason, decision.item.key)


def _left_out(
    view: SessionView, decisions: list[Decision], reported: Collection[str]
) -> Iterator[Remark]:
    new = [d for d in decisions if d.reason in LEFT_OUT and _key(d) not in reported]
    if too_large := [decision for decision in new if decision.reason == "no room"]:
        yield Remark(list(map(_key, too_large)), _no_room(view, too_large, decisions), warns=True)
    for decision in new:
        if decision.reason != "no room":
            text = f"Left out {decision.item.name}: {_why(decision)}."
            yield Remark([_key(decision)], text, warns=decision.reason != "user only")


def _no_room(view: SessionView, left_out: list[Decision], decisions: list[Decision]) -> str:
    """The remedy first, since only one row of this may be on the screen."""
    first, items = left_out[0], [decision.item for decision in left_out]
    assert first.bound, "what has no room has met a bound"
    remedy = budget_text.remedy(view, first, decisions)
    own = view.budget(items, is_own=True).tokens
    is_alone = len(items) == 1
    if first.bound != "undercount" and view.room.tokens_in(min(d.size for d in left_out)) <= own:
        remedy += f", or run {COMMAND} now {first.item.name if is_alone else '<name>'}"
    what = first.item.name if is_alone else how_many(item.role for item in items)
    who = "It takes" if is_alone else f"They are {names(items)}, and take"
    size = sum(tokens(decision.size) for decision in left_out)
    return (
        f"No room for {what}: {remedy}. {who} {size:,} tokens; the budget is "
        f"{view.room.as_shown(own):,}. {budget_text.cause(first.bound, view.room)}"
    )


def _why(decision: Decision) -> str:
    item = decision.item
    now = f"{COMMAND} now {item.name}"
    if decision.reason == "untrusted":
        return (
            f"{item.location} was only read, and is not a registered skill; "
            f"if you trust it, run {COMMAND} pin {item.name}"
        )
    if decision.reason == "user only":
        return f"the model only read it, and only you may invoke it, with /skill:{item.name}"
    if decision.reason == "filtered":
        return (
            "another extension can filter what the model reads, and the model has not had "
            f"{item.location} as it is now; the model is told to read it"
        )
    if item.problem == UNREGISTERED:
        return f"requireRegistered is set; start Pi with --skill {item.location} and run {now}"
    or_forget = f", or {COMMAND} forget {item.name}" if item.problem == NOT_A_SKILL else ""
    return f"{item.location} {item.problem}; fix the file and run {now}{or_forget}"


def _ceilings(view: SessionView) -> Iterator[Remark]:
    if not (view.settings.enabled and view.items):
        return
    if (refusal := view.limits.refusal) and refusal.proved:
        text = (
            f"Correct contextWindow in models.json: {refusal.model} refused about "
            f"{refusal.tokens:,} tokens, and is declared to take {view.call.window:,}. Restores "
            "stay within the largest request that it has accepted, until it takes one that large."
        )
        yield Remark([remark_key("overflow", refusal.model)], text, warns=True)
    if loop := view.limits.loop:
        text = (
            f"Something compacts at about {loop.tokens:,} tokens, below Pi's own threshold. "
            "Restores now stay well under that, so that they cause no loop."
        )
        yield Remark([remark_key("loop", loop.model)], text, warns=True)


def _from_disk(decisions: list[Decision]) -> Iterator[Remark]:
    for item in (decision.item for decision in in_reading_order(decisions)):
        if item.kind == "skill" and not item.registered:
            text = (
                f're-injected "{item.name}" from disk ({item.location}), '
                "since Pi no longer registers it."
            )
            yield Remark([remark_key("disk", item.key)], text, warns=False)


def _to_forget(view: SessionView) -> Iterator[Remark]:
    """Judged finished, but the user's own, and so not retired."""
    done = [
        item
        for item in view.items
        if item.is_dropped("finished") and is_in_use(item)
        if remark_key("done", item.key) not in view.state.reported
    ]
    if done and view.settings.retire_finished == "read":
        command = f"{COMMAND} forget {' '.join(item.name for item in done)}"
        keys = [remark_key("done", item.key) for item in done]
        yield Remark(keys, f"If the job is over, as it seems: {command}", warns=False)
