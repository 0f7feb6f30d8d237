"""What the user can change, whether by a command or in the settings panel.

Each answer is made from the decisions as they are after the change, so it cannot promise what will
not happen.
"""

import json
from collections.abc import Collection, Iterable

from ...settings import Integration, SettingsError
from ...stored import Action, Override, Stored, Target, UserAction
from ..names import COMMAND
from ..restoring import deciding
from ..restoring.compose import compose, in_reading_order, still_to_do
from ..restoring.decision import Decision, Group
from ..restoring.delivery import Results, deliver
from ..restoring.view import SessionView
from ..text import joined, version_numbers
from ..tracking import pins
from ..tracking.item import Item, how_many
from . import once, trust, warnings
from .format import names, say, warn

# From here on Pi holds a message back until the turn ends. Before, it could split a tool call
# from its result.
PI_WITH_SAFE_APPEND = (0, 84, 4)
# The answer to saving these settings. Any other is answered with its key and its value.
_SAVED: dict[tuple[str, str], str] = {
    ("enabled", "true"): "On for all sessions.",
    ("enabled", "false"): "Off for all sessions.",
    ("reinjectOnManualCompaction", "true"): "Your own /compact now restores too, in all sessions.",
    ("reinjectOnManualCompaction", "false"): "Your own /compact now restores only pins, in all "
    "sessions.",
}


def switch(view: SessionView, enabled: bool | None) -> Results:
    entries: list[Stored] = [Override(key="enabled", enabled=enabled)]
    if enabled is None:
        state = "on" if view.after(entries).settings.enabled else "off"
        return [*entries, say(f"This session follows your settings again, so it is {state}.")]
    if not enabled:
        return [*entries, say("Off for this session.")]
    entries += _action("restore", _held_back(view.items))
    after = view.after(entries)
    due = [d for d in after.decisions.values() if d.action == "send" or d.rule.loss]
    return [*entries, *_answer(after, "On for this session.", due)]


def reset(view: SessionView) -> Results:
    return [Override(key="integration"), *switch(view, None)]


def integrate(integration: Integration) -> Results:
    entry = Override(key="integration", integration=integration)
    return [entry, say(f"Integration is {integration} for this session.")]


def save(view: SessionView, key: str, value: object, done: str = "") -> Results:
    """Saves one global setting, and says so, or says which layer still wins over it.

    `done` is the answer, where the key and its value would not be a plain one.
    """
    try:
        view.services.settings.save_setting(view.host, key, value)
    except SettingsError as error:
        return [warn(f"Nothing was saved. {error}")]
    shown = json.dumps(value, ensure_ascii=False)
    layer = view.configuration.layer_over_global(key)
    if not layer or view.settings.model_dump(mode="json")[key] == value:
        return [say(done or _SAVED.get((key, shown), f"Saved {key} = {shown} for all sessions."))]
    text = f"Saved {key} = {shown}, but this {layer}'s own value still wins here."
    if layer == "session":
        text += f" {COMMAND} reset removes it."
    return [say(text)]


def trust_extensions(view: SessionView, extensions: list[str]) -> Results:
    if trust.trusts_all(view):
        return [say(f"{trust.SETTING} is true, so every extension is trusted already.")]
    done = (
        f"Trusted in all sessions: {joined(extensions)}. "
        f"To undo it: {COMMAND} untrust {' '.join(extensions)}"
    )
    return save(view, trust.SETTING, list(dict.fromkeys([*trust.saved(view), *extensions])), done)


def untrust_extensions(view: SessionView, extensions: list[str]) -> Results:
    others = [name for name in trust.saved(view) if name not in extensions]
    return save(view, trust.SETTING, others, f"No longer trusted: {joined(extensions)}.")


def clear(view: SessionView) -> Results:
    """Forgets every file, even one that is not tracked now, since a setting could revive that."""
    targets = [
        Target(key=key, name=file.name, location=file.location, kind=file.kind)
        for key, file in view.state.files.items()
        if file.last_use > file.forgotten_at
    ]
    forgotten = how_many(item.role for item in view.items)
    text = f"Stopped tracking {forgotten}." if forgotten else "Nothing was tracked."
    return [UserAction(action="forget", items=targets), say(text)]


def pin(view: SessionView, targets: list[Target]) -> Results:
    """Pins the targets in this folder, and says what the model will get."""
    pinned = {
        item.key
        for item in view.items
        if item.has_pin and not pins.is_from_another_folder(item, view.host)
    }
    new = [target for target in targets if target.key not in pinned]
    if not new:
        return [say(f"Already pinned: {', '.join(target.name for target in targets)}.")]
    action = UserAction(action="pin", items=new, project=view.host.project_id)
    after = view.after([action])
    decisions = _decisions_on([target.key for target in new], after)
    done = f"Pinned {Group(decisions[::-1]).names} for this session."
    return [action, *_answer(after, done, decisions)]


def unpin(view: SessionView, items: list[Item]) -> Results:
    pinned = [item for item in items if item.pinned]
    others = [item for item in items if not item.pinned]
    actions = _action("unpin", pinned)
    after = view.after(actions).item_by_key
    still = [item for item in pinned if after[item.key].pinned]
    sentences = []
    if unpinned := [item for item in pinned if item not in still]:
        sentences.append(f"Unpinned {names(unpinned)}.")
    if still:
        sentences.append(
            f"The settings or the author still pin {names(still)}. Unpin again to override that."
        )
    if others:
        sentences.append(f"Not pinned: {names(others)}.")
    return [*actions, say(" ".join(sentences))]


def forget(items: list[Item]) -> Results:
    return [*_action("forget", items), say(f"Forgot {names(items)}, until used again.")]


def restore_now(view: SessionView, items: list[Item], by_name: bool) -> Results:
    if not items:
        return [say("There is nothing to restore.")]
    if not _can_deliver_now(view):
        return [warn("With the guard off, this Pi can restore only between runs.")]
    references = [item for item in view.items if item not in items and _goes_with(item, items)]
    if by_name:
        actions = _action("now", items) + _action("restore", _held_back(references))
    else:
        actions = _action("restore", _held_back(items))

    keys = [item.key for item in items + references]
    needed = [key for key in keys if _is_lost_or_changed(view.decisions[key])]
    after = view.after(actions)
    decisions = _decisions_on(needed or keys, after, is_asked=True)
    # Beside a filter, an item has no path until the next request, which names only what it lacks.
    decisions = [d for d in decisions if not (d.naming.awaits_a_request and d.is_present)]
    to_do = [d for d in still_to_do(after, decisions) if not d.naming.awaits_a_request]
    # While the model has a text, it need not hear that the file cannot be sent.
    to_do = [d for d in to_do if not (d.is_present and d.item.problem)]
    restores = [deliver(after, compose(after, to_do))] if to_do else []
    is_a_second_copy = not needed and any(decision.action == "send" for decision in to_do)
    done = "Nothing is lost, so this makes a second copy." if is_a_second_copy else ""
    return [*actions, *restores, *_answer(after, done, decisions)]


def _answer(after: SessionView, done: str, decisions: list[Decision]) -> Results:
    """Says what was done, then what will not reach the model, and then what will."""
    troubles = warnings.about_decisions(decisions)
    about_filters = warnings.about_filters(after, decisions)
    lines = [done, *(line.text for line in troubles + about_filters)]
    if to_send := in_reading_order(after, decisions):
        lines.append(f"The model gets {Group(to_send).names} with the next request.")
    lines = [line for line in lines if line] or ["There is nothing to send now."]
    return [*once.remembered(about_filters), say(*lines, level=once.level_of(troubles))]


def _decisions_on(
    keys: Collection[str], view: SessionView, is_asked: bool = False
) -> list[Decision]:
    decisions = deciding.plan(view, asked=keys).decisions if is_asked else view.decisions
    return [decision for key, decision in decisions.items() if key in keys]


def _is_lost_or_changed(decision: Decision) -> bool:
    return not decision.is_present or decision.is_undelivered or decision.item.changed


def _can_deliver_now(view: SessionView) -> bool:
    if view.settings.guard or view.call.phase == "idle":
        return True
    return version_numbers(view.host.version) >= PI_WITH_SAFE_APPEND


def _goes_with(item: Item, skills: list[Item]) -> bool:
    if item.role != "reference" or item.finished or item.excluded:
        return False
    return any(owner in skills for owner in item.owners)


def _held_back(items: Iterable[Item]) -> list[Item]:
    return [item for item in items if item.is_dropped("/compact") or item.is_dropped("carried")]


def _action(action: Action, items: list[Item]) -> list[UserAction]:
    return [UserAction(action=action, items=[item.target for item in items])] if items else []
