"""When the work moves: to a new session, to another branch, or to another project folder."""

from ...protocol import Append, Forked, HandOver, Host, Notify
from ...stored import Action, Dropped, Load, Override, Read, Seen, Stored, Text, UserAction
from ..names import COMMAND
from ..restoring.rules import is_in_use
from ..restoring.view import SessionView
from ..tracking import pins
from ..tracking.item import Item
from .format import names, say, warn


def end_foreign_pins(view: SessionView) -> list[UserAction | Notify]:
    """Forgets each file whose pin from another folder must end, and tells the user.

    Unpinning would not do, since a note about the file could still send the model to read it.
    """
    ended = [item for item in view.known_items if pins.must_end(item, view.host)]
    if not ended:
        return []
    argument = ended[0].name if len(ended) == 1 else "<path>"
    notice = warn(
        f"No longer pinned: {names(ended)}. A pin that was made in another folder ends when the "
        "file differs from the text that was last sent. To send this folder's file to the model: "
        f"{COMMAND} pin {argument}"
    )
    forget = UserAction(action="forget", items=[item.target for item in ended])
    return [forget, notice.model_copy(update={"after_redraw": True})]


def after_tree(view: SessionView, before: list[Item]) -> list[Notify]:
    here = {item.location for item in view.items}
    gone = [item for item in before if item.location not in here and is_in_use(item)]
    skills = [item for item in gone if item.role == "skill" and not item.pinned]
    left = [names(skills)] if skills else []
    left += _pins_left_behind(view, _pins(before))
    if not left:
        return []
    return [_after_redraw(f"/tree left behind {', and '.join(left)}. Load or pin again if needed.")]


def after_fork(view: SessionView, event: Forked) -> list[Notify]:
    left = _pins_left_behind(view, event.pins)
    return [_after_redraw(f"/fork left behind {what}. Pin again if needed.") for what in left]


def hand_over(view: SessionView) -> list[HandOver]:
    """Returns the entries for a session that continues this one.

    The parent may be deleted, so the child gets entries of its own for all that is in use.
    """
    entries: list[Stored] = []
    for key, value in view.configuration.overrides.items():
        entries.append(Override.model_validate({"key": key, key: value}))
    notices = []
    if in_use := [item for item in reversed(view.items) if is_in_use(item)]:
        entries += _texts(view, in_use) + _facts(in_use, view.host)
        notices.append(_after_redraw(_what_was_carried(view, in_use)))
    return [HandOver(effects=[*map(Append.of, entries), *notices], pins=_pins(view.items))]


def _pins(items: list[Item]) -> dict[str, str]:
    return {item.location: item.name for item in items if item.pinned}


def _pins_left_behind(view: SessionView, before: dict[str, str]) -> list[str]:
    now = _pins(view.items)
    gone = [name for location, name in before.items() if location not in now]
    return [f"the pin on {', '.join(gone)}"] if gone else []


def _texts(view: SessionView, items: list[Item]) -> list[Stored]:
    texts: list[Stored] = []
    for digest in dict.fromkeys(digest for item in items for digest in item.state.digests):
        if text := view.texts.get(digest):
            texts.append(Text(digest=digest, text=text.body))
    return texts


def _facts(items: list[Item], host: Host) -> list[Stored]:
    """Returns the entries that give these items the same state in the child."""
    entries: list[Stored] = [Read(loads=[load for item in items for load in _loads(item)])]
    # After a load that no request has shown us, we do not know what the model has received.
    known = [item.state for item in items if not item.state.unobserved]
    if observations := [observation for state in known for observation in state.observations]:
        entries.append(Seen(observations=observations))
    # An `unpin` must come before a `pin`, or it would cancel that.
    chosen: dict[Action, list[Item]] = {
        "unpin": [item for item in items if item.state.is_unpinned],
        "now": [item for item in items if item.is_asked_for],
    }
    for action, some in chosen.items():
        if some:
            entries.append(UserAction(action=action, items=[item.target for item in some]))
    for item in items:
        if item.has_pin:
            project = pins.project_of(item, host)
            entries.append(UserAction(action="pin", items=[item.target], project=project))
    return [*entries, Dropped(reason="carried", keys=[item.key for item in items])]


def _loads(item: Item) -> list[Load]:
    state = item.state
    return [
        Load(
            **item.target.model_dump(),
            by=loader,
            registered=state.registered,
            owners=[owner.key for owner in item.owners],
            kinds=sorted(state.document_kinds),
            proves_a_filter=state.is_filtered,
            form="carried",
            file_digest=state.copy.file_digest,
            size=state.copy.size,
            filled_digest=state.copy.filled_digest,
            time=state.first_time,
        )
        for loader in state.loaders or [None]
    ]


def _what_was_carried(view: SessionView, in_use: list[Item]) -> str:
    pinned = [item for item in in_use if item.pinned]
    others = [item for item in in_use if not item.pinned and item.role != "reference"]
    sentences = ["Carried over from the last session."]
    if pinned:
        sentences.append(f"Pinned: {names(pinned)}.")
    if others:
        sentences.append(f"Only named until you run {COMMAND} now: {names(others)}.")
    if not view.settings.enabled:
        sentences.append("Restoring is off.")
    return " ".join(sentences)


def _after_redraw(text: str) -> Notify:
    return say(text).model_copy(update={"after_redraw": True})
