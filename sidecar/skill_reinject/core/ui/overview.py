"""The status and the list: what `/skill-reinject` shows without changing anything."""

from datetime import datetime
from textwrap import fill

from ...stored import Reason
from ..restoring.delivery import has_auto_compact
from ..restoring.rules import Decision, is_in_use, is_lacking
from ..restoring.view import SessionView
from ..services import EMPTY, Unreadable
from ..skill_format import SkillFile
from ..text import WIDTH, aligned, clipped, printable
from ..tracking.item import Item
from .budget_text import limit_and_advice, typical_budget
from .format import COMMAND, NAME, names

VIA_WIDTH = 9
NOTHING_TRACKED = "no skills are tracked. Load one with /skill:name."
FILTERED = (
    "Filtered: another extension can filter what the model reads, so a text that the model has not "
    "had is only named. The model is told to read the file."
)
# Any other reason is its own word.
_STATES: dict[Reason, str] = {
    "untrusted": "left out",
    "user only": "left out",
    "file": "left out",
    "no room": "left out",
    "filtered": "left out, filtered",
    "off": "lost",
    "/compact": "lost",
    "carried": "lost",
}


def is_lost(decision: Decision) -> bool:
    """For the footer, which also counts what was only read, and not what the user excluded."""
    is_missed = is_lacking(decision.item, decision.reason) and decision.reason != "excluded"
    return is_missed or decision.reason in ("untrusted", "user only")


def status(view: SessionView) -> str:
    settings, decisions = view.settings, view.decisions.values()
    pending = _counted([decision.item for decision in decisions if decision.action == "send"])
    if lost := [d.item for d in decisions if d.action != "send" and d.reason in _STATES]:
        pending += f"; out of context and not pending: {names(lost)}"
    if undelivered := view.those("not delivered"):
        pending += f"; taken out of the request by another extension: {names(undelivered)}"
    if finished := view.those("finished"):
        pending += f"; finished: {names(finished)}"
    is_usual = settings.integration == "auto" and settings.guard and not has_auto_compact(view)
    lines = [
        f"enabled: {'on' if settings.enabled else 'off'} ({view.configuration.layers['enabled']})",
        f"tracked: {_counted(view.items)}",
        f"pending: {pending}",
        f"last compaction: {_last_compaction(view)}",
        f"more: {COMMAND} list, help, or debug for the delivery" if is_usual else delivery(view),
    ]
    return "\n".join([NAME, *(f"  {printable(line)}" for line in lines)])


def delivery(view: SessionView) -> str:
    text = f"delivery: {view.settings.integration}, guard {'on' if view.settings.guard else 'off'}"
    return f"{text}, auto-compact detected" if has_auto_compact(view) else text


def table(view: SessionView) -> str:
    """Without paths, which would wreck the columns. A name is never cut, since it must be typed."""
    rows = [["skill", "loaded by", "tokens", "state"]]
    rows += [
        [
            printable(_indented(item)),
            clipped(printable(item.shown.via), VIA_WIDTH),
            f"{text.tokens:,}" if (text := _text(view, item)) else "-",
            state(view.decisions[item.key]),
        ]
        for item in _with_references_under_their_skills(view.items)
    ]
    texts = (_text(view, item) for item in view.items if is_in_use(item))
    size = sum(text.tokens for text in texts if text)
    total = f"total: {size:,} tokens in use, of a budget of about {budget(view):,}"
    notes = [limit_and_advice(view), *[FILTERED] * bool(view.those("filtered"))]
    return "\n".join([*aligned(rows, right=[2]), total, *(fill(note, WIDTH) for note in notes)])


def budget(view: SessionView) -> int:
    return view.room.as_shown(typical_budget(view).tokens)


def state(decision: Decision) -> str:
    item = decision.item
    word = "pending" if decision.action == "send" else _STATES.get(decision.reason, decision.reason)
    if item.is_new_here and word in ("pending", "lost"):
        word = "added with the next prompt" if word == "pending" else "not loaded yet"
    words = [word]
    if isinstance(item.file, Unreadable):
        trouble = (
            "missing" if item.file.missing else "empty" if item.file == EMPTY else "unreadable"
        )
        words = [word, trouble] if word in ("in context", "excluded", "finished") else [trouble]
    elif not item.trusted or item.is_for_the_user_only:
        words.append("only read")
    elif item.is_plan:
        boxes = item.file.boxes
        words.append(f"the plan, {boxes.ticked} of {boxes.ticked + boxes.open} done")
    elif item.changed:
        words.append("changed")
    return ", ".join([*words, "pinned"] if item.pinned else words)


def _text(view: SessionView, item: Item) -> SkillFile | None:
    return view.text_to_send(item) or (item.file if isinstance(item.file, SkillFile) else None)


def _indented(item: Item) -> str:
    if item.role != "reference":
        return item.name
    return f"  {item.name.removeprefix(f'{item.owners[0].name}/')}"


def _with_references_under_their_skills(items: list[Item]) -> list[Item]:
    places = {item.key: number for number, item in enumerate(items)}

    def place(item: Item) -> int:
        skill = item.owners[0] if item.role == "reference" else item
        return places.get(skill.key, places[item.key])

    return sorted(items, key=place)


def _counted(items: list[Item]) -> str:
    return f"{len(items)} ({names(items)})" if items else "0"


def _last_compaction(view: SessionView) -> str:
    state = view.state
    if not state.compaction.at.compactions:
        return "none"
    try:
        when = f"{datetime.fromisoformat(state.compaction.timestamp):%Y-%m-%d %H:%M} UTC"
    except ValueError:
        when = "an unknown time"
    if not state.report:
        return f"unknown source, at {when}, not reported yet"
    facts = state.report.snapshot
    groups = {"restored": facts.restored, "kept": facts.kept, "left out": facts.left_out}
    outcome = [f"{word} {', '.join(group)}" for word, group in groups.items() if group]
    return "; ".join([f"{facts.compaction_source}, at {when}", *outcome])
