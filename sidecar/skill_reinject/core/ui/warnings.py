"""The lines that tell the user what is not kept: one for each rule, in the rule's own words."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from ..names import COMMAND
from ..restoring.decision import Decision, Group, Rule
from ..restoring.rules import is_held_back_by_filters, is_in_use
from ..restoring.view import SessionView
from ..tracking.state import hint_key, warning_key
from . import server_text, trust
from .budget_text import about_the_refusal
from .once import Line, if_new


def about_decisions(decisions: Iterable[Decision], reported: Collection[str] = ()) -> list[Line]:
    """Returns a line for each rule that has something to tell of these items.

    What is left out against the user's wish has its line every time. Anything else is told once.
    """
    by_rule: dict[Rule, list[Decision]] = defaultdict(list)
    for decision in decisions:
        if decision.is_left_out or _key(decision) not in reported:
            by_rule[decision.rule].append(decision)

    lines = []
    for rule, members in by_rule.items():
        if not rule.to_user:
            continue
        group = Group(members)
        text = rule.to_user.fact(group)
        new_keys = [key for key in map(_key, members) if key not in reported]
        if new_keys and rule.to_user.advice:
            text += f" {rule.to_user.advice(group)}"
        # A document that the user never asked for is worth a line, but no warning.
        is_minor = all(decision.is_a_minor_document for decision in members)
        lines.append(Line(text, new_keys, rule.to_user.warns and not is_minor))
    return sorted(lines, key=lambda line: not line.warns)


def about_filters(view: SessionView, decisions: Iterable[Decision]) -> list[Line]:
    """Says how to trust an extension, the first time that a filter keeps a text back."""
    filters = view.disclosure.filters
    if not filters or not any(map(is_held_back_by_filters, decisions)):
        return []
    text = (
        "Another extension could hide text from the model, so only what the model has read is "
        f"restored. {trust.how_to(filters)}"
    )
    return if_new(view, [hint_key("filters", "")], text, warns=False)


def about_limits(view: SessionView) -> Iterator[Line]:
    if not view.settings.enabled or not view.items:
        return
    refusal, loop = view.room.limits.refusal, view.room.limits.loop
    # A window that the refusal states has a message of its own.
    if refusal and refusal.proved and not view.shown_window:
        text = server_text.refused(refusal.model, view.window, about_the_refusal(view.room.limits))
        yield from if_new(view, [warning_key("overflow", refusal.model)], text, warns=True)
    if loop:
        text = (
            f"Another extension compacts at about {loop.tokens:,} tokens, below Pi's own "
            "threshold. Less is restored from now on, so that it does not loop."
        )
        yield from if_new(view, [warning_key("loop", loop.model)], text, warns=True)


def hints(view: SessionView, to_send: list[Decision]) -> Iterator[Line]:
    for item in (decision.item for decision in to_send):
        if item.kind == "skill" and not item.registered:
            text = (
                f'Pi no longer registers it, so we re-injected "{item.name}" from disk '
                f"({item.location})."
            )
            yield from if_new(view, [hint_key("disk", item.key)], text, warns=False)

    # These were judged finished, but are the user's own, and so are not retired.
    done = {}
    for item in view.items:
        key = hint_key("done", item.key)
        if item.is_dropped("finished") and is_in_use(item) and key not in view.state.reported:
            done[key] = item.name
    if done and view.settings.retire_finished == "read":
        text = f"If the job is over, as it seems: {COMMAND} forget {' '.join(done.values())}"
        yield Line(text, list(done), warns=False)


def _key(decision: Decision) -> str:
    return warning_key(decision.rule.reason, decision.item.key)
