"""Note what an outgoing request holds, where the stored entries do not say so already.

This is the only way to know what the model has had, since any extension can change a request.
"""

from ...stored import Absent, Load, Observation, Read, Seen
from ..file_text import FileText
from ..text import digest
from ..tracking.item import Item
from . import filter_rule, spelling
from .filter_rule import FilteredRequest
from .view import SessionView


def found_copies(view: SessionView) -> list[Read]:
    """A file may be in the conversation before it is tracked: read first, and pinned later."""
    loads = []
    for item in view.items:
        if not item.is_new_here or not isinstance(item.file, FileText):
            continue
        index = view.context.first_holder(item.file)
        if index is not None:
            message = view.context.messages[index]
            load = Load(
                **item.target.model_dump(),
                by=None,
                file=item.file.digest,
                size=item.file.size,
                lines=message.lines,
                message=message.id,
            )
            loads.append(load)
    return [Read(loads=loads)] if loads else []


def through_filters(view: SessionView) -> list[Seen]:
    """What the model has now had of each item. Without a filter, that does not matter."""
    due = [item for item in view.items if _needs_a_look(item, view)] if view.filters else []
    if not due:
        return []
    first_fresh = filter_rule.first_fresh_message(
        view.context, view.call.provider, view.call.filters_since
    )
    request = FilteredRequest(view.context, view.texts, view.registry, first_fresh)
    observations = []
    for item in due:
        observation = _observe(item, view, request)
        if item.state.unobserved or observation != item.state.observation:
            observations.append(_only_what_is_new(observation, item.state.observation))
    return [Seen(observations=observations)] if observations else []


def newly_registered(view: SessionView) -> list[str]:
    """A skill that Pi has once registered stays trusted."""
    return [item.key for item in view.items if item.registered and not item.state.registered]


def absent(view: SessionView) -> dict[str, Absent] | None:
    """What the request lacks, for the audit. It is None if that has not changed."""
    lacking = {}
    for key, decision in view.decisions.items():
        if decision.action != "present":
            lacking[key] = Absent(reason=decision.rule.reason, counts=decision.is_missed)
    for key, file in view.state.files.items():
        # The audit takes a document for lost only if it is told so.
        if key not in view.decisions and file.loaders and not file.is_only_a_document:
            lacking[key] = Absent(reason="untracked", counts=False)
    return None if lacking == view.state.absent else lacking


def _needs_a_look(item: Item, view: SessionView) -> bool:
    if item.state.unobserved:
        return True
    path = view.name_and_path(item)[1]
    if path is None:
        return True
    # No earlier request spelled its path. We look again only where a restore could follow.
    return not path and (view.is_just_compacted or view.state.runs.has_unanswered_prompt)


def _observe(item: Item, view: SessionView, request: FilteredRequest) -> Observation:
    had = view.observation_of(item) or Observation(key=item.key, audience=view.audience)
    for copy in item.state.unobserved:
        had = filter_rule.after_load(had, item, copy, request)
    name, path = view.name_and_path(item)
    if not path:
        name, path = spelling.name_and_path(item, request)
    spelled = {"name": name, "path": path, "location": digest(item.location)}
    # Fewer filters than before may have made this text, so it vouches only for today's.
    return had.model_copy(update={**spelled, "audience": view.audience})


def _only_what_is_new(observation: Observation, earlier: Observation | None) -> Observation:
    """Each edit is stored once, so that our entries grow no faster than the work."""
    known = earlier.edits if earlier and earlier.text == observation.text else []
    if not known or observation.edits[: len(known)] != known:
        return observation
    new_edits = observation.edits[len(known) :]
    return observation.model_copy(update={"edits": new_edits, "continues": True})
