"""The status and the list: what `/skill-reinject` shows without changing anything."""

from collections import defaultdict
from datetime import datetime
from textwrap import fill

from ..file_text import FileText
from ..names import COMMAND, NAME
from ..restoring.compactions import has_auto_compact
from ..restoring.rules import is_in_use
from ..restoring.view import SessionView
from ..text import WIDTH, aligned, printable
from ..tracking.item import Item
from . import budget_text, warnings, window_notices
from .format import names

NOTHING_TRACKED = "No skills are tracked. Load one with /skill:name."


def status(view: SessionView) -> str:
    settings = view.settings
    by_label: dict[str, list[Item]] = defaultdict(list)
    for decision in view.decisions.values():
        if decision.action != "present":
            by_label[decision.label].append(decision.item)
    tracked = f"{len(view.items)} ({names(view.items)})" if view.items else "0"
    lines = [
        f"enabled: {'on' if settings.enabled else 'off'} ({view.configuration.layers['enabled']})",
        f"tracked: {tracked}",
        *(f"{label}: {names(items)}" for label, items in by_label.items()),
        f"compaction: {budget_text.values_in_force(view.room.values)}",
        f"last compaction: {_last_compaction(view)}",
    ]
    lines += _about_the_server(view)
    if settings.integration != "auto" or not settings.guard or has_auto_compact(view):
        lines.append(delivery(view))
    lines.append(f"more: {COMMAND} list, or {COMMAND} help")
    return "\n".join([NAME, *(f"  {printable(line)}" for line in lines)])


def delivery(view: SessionView) -> str:
    text = f"delivery: {view.settings.integration}, guard {'on' if view.settings.guard else 'off'}"
    return f"{text}, auto-compact detected" if has_auto_compact(view) else text


def table(view: SessionView) -> str:
    """Returns the answer to `list`: a row for each item, the budget, and each loss's remedy.

    It has no paths, which would wreck the columns. No name is cut, since the user must be able to
    type it.
    """
    rows = [["name", "kind", "tokens", "state"]]
    size_in_use = 0
    for item in _with_references_under_their_skills(view.items):
        decision = view.decisions[item.key]
        text = decision.text or item.file
        size = text.tokens if isinstance(text, FileText) else 0
        if is_in_use(item):
            size_in_use += size
        shown_size = f"{size:,}" if size else "-"
        rows.append([printable(_indented(item)), kind_of(item), shown_size, decision.label])

    outlook = view.room.outlook
    budget = budget_text.shown_budget(outlook)
    troubles = [d for d in view.decisions.values() if d.rule.loss]
    notes = [
        f"In use: {size_in_use:,} tokens, of a budget of about {budget:,}.",
        budget_text.cause(outlook.budget.limit, outlook.limits),
        *map(printable, _about_the_server(view)),
        *(printable(line.text) for line in warnings.about_decisions(troubles)),
    ]
    wrapped = (fill(note, WIDTH, break_long_words=False, break_on_hyphens=False) for note in notes)
    return "\n".join([*aligned(rows, right=[2]), *wrapped])


def _about_the_server(view: SessionView) -> list[str]:
    return list(filter(None, [window_notices.what_the_server_has_shown(view)]))


def kind_of(item: Item) -> str:
    if item.pinned:
        return f"pinned {item.role}"
    if item.role == "skill" and item.by_user:
        return "your skill"
    return item.role


def _indented(item: Item) -> str:
    if item.role != "reference":
        return item.name
    return "  " + item.name.removeprefix(f"{item.owners[0].name}/")


def _with_references_under_their_skills(items: list[Item]) -> list[Item]:
    places = {item.key: number for number, item in enumerate(items)}

    def place(item: Item) -> int:
        skill = item.owners[0] if item.role == "reference" else item
        return places.get(skill.key, places[item.key])

    return sorted(items, key=place)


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
    snapshot = state.report.snapshot
    # The snapshot is a forecast, so only what a request has carried is called restored.
    blocks = view.request.restored.items()
    sent = {view.item_by_key[key].name for key, (_, restore) in blocks if restore.has_gone_out}
    groups = {
        "not kept": snapshot.left_out,
        "restored": [name for name in snapshot.restored if name in sent],
        "never dropped": snapshot.kept,
    }
    outcome = [f"{words} {', '.join(group)}" for words, group in groups.items() if group]
    return "; ".join([f"{snapshot.compaction_source}, at {when}", *outcome])
