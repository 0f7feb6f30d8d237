"""When the work moves: to another branch by /tree, or to a new session by a handoff or a fork."""

from ...protocol import Append, Forked, HandOver, Notify
from ...stored import Action, Carried, Handoff, Override, Stored, Text
from ..restoring.rules import is_in_use
from ..restoring.view import SessionView
from ..tracking.file_state import NEVER
from ..tracking.item import Item
from .format import COMMAND, names, say


def store(entry: Stored) -> Append:
    return Append(custom_type=entry.custom_type, data=entry.model_dump(mode="json"))


def after_tree(view: SessionView, before: list[Item]) -> list[Notify]:
    here = {item.location for item in view.items}
    live = [item for item in before if is_in_use(item) and item.role != "reference"]
    skills = [item for item in live if not item.pinned and item.location not in here]
    parts = [names(skills)] * bool(skills) + _pins_left_behind(view, _pins(before))
    if not parts:
        return []
    left = ", and ".join(parts)
    return [_after_redraw(f"/tree left behind {left}. Load or pin again if needed.")]


def after_fork(view: SessionView, event: Forked) -> list[Notify]:
    left = _pins_left_behind(view, event.pins)
    return [_after_redraw(f"/fork left behind {pins}. Pin again if needed.") for pins in left]


def hand_over(view: SessionView) -> list[HandOver]:
    overrides = view.configuration.overrides.items()
    entries: list[Stored] = [Override.model_validate({"key": k, k: v}) for k, v in overrides]
    notices = []
    if live := [item for item in reversed(view.items) if is_in_use(item)]:
        entries += [*_texts(view, live), Handoff(items=list(map(_carried, live)))]
        notices.append(_after_redraw(_what_was_carried(view, live)))
    return [HandOver(effects=[*map(store, entries), *notices], pins=_pins(view.items))]


def _pins(items: list[Item]) -> dict[str, str]:
    return {item.location: item.name for item in items if item.pinned}


def _pins_left_behind(view: SessionView, before: dict[str, str]) -> list[str]:
    now = _pins(view.items)
    gone = [name for location, name in before.items() if location not in now]
    return [f"the pin on {', '.join(gone)}"] if gone else []


def _texts(view: SessionView, items: list[Item]) -> list[Text]:
    """The parent may be deleted, so the child gets its own copy of each text that a fact needs."""
    digests = dict.fromkeys(digest for item in items for digest in item.shown.digests)
    found = ((digest, view.texts.get(digest)) for digest in digests)
    return [Text(digest=digest, text=text.body) for digest, text in found if text]


def _carried(item: Item) -> Carried:
    shown, version = item.shown, item.shown.version
    wishes: dict[Action, bool] = {
        "unpin": item.wishes.unpinned,
        "now": item.wishes.now > NEVER,
        "pin": item.has_pin,
    }
    return Carried(
        **item.target.model_dump(),
        loaders=list(shown.loaders),
        registered=shown.registered,
        owners=[owner.key for owner in item.owners],
        listed=list(shown.listed),
        first_time=shown.first_time or item.wishes.pin_time,
        form=version.form,
        file=version.file,
        shown=version.shown,
        edits=list(version.edits),
        had=(shown.had.text, shown.had.file) if shown.had else None,
        plan=shown.plan if item.is_plan else None,
        wishes=[action for action, holds in wishes.items() if holds],
    )


def _what_was_carried(view: SessionView, live: list[Item]) -> str:
    pins = [item for item in live if item.pinned]
    others = [item for item in live if not (item.pinned or item.role == "reference")]
    text = "carried over from the last session."
    if pins:
        text += f" Pinned: {names(pins)}."
    if others:
        text += f" Only named until you run {COMMAND} now: {names(others)}."
    return text if view.settings.enabled else f"{text} Restoring is off."


def _after_redraw(text: str) -> Notify:
    return say(text).model_copy(update={"after_redraw": True})
