"""What the user can change, whether by a command or in the settings panel."""

import json
from collections.abc import Iterable

from ...protocol import Effect
from ...settings import SECTION, Integration, SettingsError
from ...stored import Action, Level, Override, Stored, Target, UserAction
from ..restoring.compose import compose, is_named
from ..restoring.delivery import Results, deliver
from ..restoring.view import SessionView
from ..text import version_numbers
from ..tracking.item import Item, how_many
from .format import COMMAND, names, say
from .warnings import about_decisions, restoring

# From here on Pi holds a message back until the turn ends. Before, it could split a tool call
# from its result.
PI_WITH_SAFE_APPEND = (0, 84, 4)


def switch(view: SessionView, enabled: bool | None) -> Results:
    entry = Override(key="enabled", enabled=enabled)
    if enabled is None:
        return [entry, say("this session follows your settings again.")]
    if not enabled:
        return [entry, say("off for this session.")]
    text = "on for this session."
    if lost := view.those("lost", "pinned", "off", "/compact", "carried"):
        text += f" Restoring with the next request: {names(lost)}."
    return [entry, *_wish("restore", _held_back(view.items)), say(text)]


def reset(view: SessionView) -> Results:
    return [Override(key="integration"), *switch(view, None)]


def integrate(integration: Integration) -> Results:
    entry = Override(key="integration", integration=integration)
    return [entry, say(f"integration is {integration} for this session.")]


def save(view: SessionView, key: str, value: object) -> Results:
    try:
        view.services.settings.save_setting(view.host, key, value)
    except SettingsError as error:
        return [say(f"nothing was saved. {error}", "warning")]
    text = f"saved {SECTION}.{key} = {json.dumps(value)} in the global settings.json."
    layer = view.configuration.layer_over_global(key)
    if layer and view.settings.model_dump(mode="json")[key] != value:
        undo = f"; {COMMAND} reset removes it" if layer == "session" else ""
        text += f" This {layer}'s own value still wins here{undo}."
    return [say(text)]


def clear(view: SessionView) -> Results:
    """What is not tracked now is forgotten too, or a setting or a second glance could revive it."""
    state = view.state
    known = {item.key: item.target for item in view.everything.values()}
    keys = state.shown | state.wishes | state.glances
    targets = [known.get(key) or Target(key=key, name="", location=key) for key in keys]
    text = f"stopped tracking {how_many(item.role for item in view.items) or '0 skills'}."
    return [UserAction(action="forget", items=targets), say(text)]


def pin(view: SessionView, targets: list[Target]) -> Results:
    """A second pin is not stored, so one `unpin` always ends it."""
    pinned = {item.key for item in view.items if item.has_pin}
    new = [target for target in targets if target.key not in pinned]
    listed = ", ".join(target.name for target in new or targets)
    if not new:
        return [say(f"{listed}: pinned already.")]
    wish = UserAction(action="pin", items=new)
    after, keys = view.after([wish]), {target.key for target in new}
    sentences = [f"pinned {listed} for this session, with first claim on the budget."]
    if may_be_kept := [t for t in new if t.kind == "skill" or t.location.startswith("./")]:
        entries = [t.name if t.kind == "skill" else t.location for t in may_be_kept]
        quoted = ", ".join(json.dumps(entry, ensure_ascii=False) for entry in entries)
        sentences.append(
            f"For every session that uses it, add {quoted} to {SECTION}.pinned in settings.json."
        )
    filtered = [d for key, d in after.decisions.items() if key in keys and d.reason == "filtered"]
    sentences += [remark.text for remark in about_decisions(after, filtered)]
    if not view.settings.enabled:
        sentences.append(f"Restoring is off. To switch it on, run {COMMAND} on")
    return [wish, say(" ".join(sentences), "warning" if filtered else "info")]


def unpin(view: SessionView, items: list[Item]) -> Results:
    wishes = _wish("unpin", items)
    keys = {item.key for item in items}
    text = f"unpinned {names(items)}."
    if still := [item for item in view.after(wishes).items if item.key in keys and item.pinned]:
        text += f" The settings or the author pin {names(still)} too; unpin again to override that."
    return [*wishes, say(text)]


def forget(items: list[Item]) -> Results:
    return [*_wish("forget", items), say(f"forgot {names(items)}, until used again.")]


def restore_now(view: SessionView, items: list[Item], by_name: bool) -> Results:
    if not items:
        return [say("there is no skill to restore.")]
    is_idle = view.call.phase == "idle"
    can_append = is_idle or version_numbers(view.host.version) >= PI_WITH_SAFE_APPEND
    if not (view.settings.guard or can_append):
        return [say("with the guard off, this Pi can restore only between runs.", "warning")]
    references = [item for item in view.items if item not in items and _goes_with(item, items)]
    wishes = _wish("now", items if by_name else [])
    wishes += _wish("restore", _held_back(references if by_name else items))
    present = {key for key, decision in view.decisions.items() if decision.action == "present"}
    keys = [item.key for item in items + references]
    needed = [key for key in keys if key not in present or view.everything[key].changed]
    after = view.after(wishes)
    decisions = [d for key, d in after.decide(needed or keys).items() if key in (needed or keys)]
    is_any_sent = any(decision.action == "send" for decision in decisions)
    sentences = [restoring(decisions, waiting=False, is_a_copy=not needed)] if is_any_sent else []
    remarks = about_decisions(after, decisions)
    sentences += [remark.text for remark in remarks]
    results: list[Stored | Effect] = [*wishes]
    to_name = [d for d in decisions if d.action == "name" and d.item.key not in present]
    to_do = [
        d for d in decisions if d.action == "send" or (d in to_name and not is_named(after, d))
    ]
    if to_do:
        results.append(deliver(after, compose(after, to_do)))
    level: Level = "warning" if any(decision.action == "name" for decision in decisions) else "info"
    return [*results, say(" ".join(sentences) or "there is no skill to restore.", level)]


def _goes_with(item: Item, skills: list[Item]) -> bool:
    is_theirs = any(owner in skills for owner in item.owners)
    return is_theirs and item.role == "reference" and not (item.finished or item.excluded)


def _held_back(items: Iterable[Item]) -> list[Item]:
    return [item for item in items if item.is_dropped("/compact") or item.is_dropped("carried")]


def _wish(action: Action, items: list[Item]) -> list[UserAction]:
    return [UserAction(action=action, items=[item.target for item in items])] if items else []
