"""Note what an outgoing request holds, where the stored entries do not say so already.

This is the only way to know what the model has received, as any extension can change a request.
"""

from ...stored import Absent, Audience, Load, Observation, Read, Seen
from ..file_text import FileText
from ..text import digest
from ..tracking.item import Item
from . import had, spelling
from .had import FilteredRequest
from .sources import AsObserved
from .view import SessionView


def found_copies(view: SessionView) -> list[Read]:
    """Records the newly tracked files whose text the conversation holds already.

    A file may be read first, and pinned later.
    """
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
                file_digest=item.file.digest,
                size=item.file.size,
                lines=message.lines,
                message=message.id,
            )
            loads.append(load)
    return [Read(loads=loads)] if loads else []


def had_by_the_provider(view: SessionView) -> list[Seen]:
    """Records what the provider has now received of each item that is not read from disk."""
    due = []
    for item in view.items:
        source = view.source_of(item)
        if isinstance(source, AsObserved) and _needs_a_look(item, source, view):
            due.append((item, source))
    if not due:
        return []
    call = view.call
    first_fresh = had.first_fresh_message(view.context, call.filters_since) if call.filters else 0
    request = FilteredRequest(view.context, view.texts, view.registry, first_fresh)
    # Record today's filters only. If one is added back, the model must read the file again.
    audience = Audience(provider=call.provider, filters=[other.id for other in call.filters])
    observations = []
    for item, source in due:
        observation = _observe(item, source, audience, request)
        if item.state.unobserved or (observation,) != item.state.observations[-1:]:
            observations.append(_only_what_is_new(observation, source.observation(item)))
    return [Seen(observations=observations)] if observations else []


def newly_registered(view: SessionView) -> list[str]:
    """Returns the keys of the skills that Pi has registered since they were loaded.

    That is stored, so that such a skill still comes back when Pi no longer registers it.
    """
    return [item.key for item in view.items if item.registered and not item.state.registered]


def absent(view: SessionView) -> dict[str, Absent] | None:
    """Returns what the request lacks, for the audit, or None if that has not changed."""
    lacking = {}
    for key, decision in view.decisions.items():
        if decision.action != "present":
            item = decision.item
            size = item.file.size if item.is_new_here and isinstance(item.file, FileText) else 0
            lacking[key] = Absent(reason=decision.rule.reason, counts=decision.is_missed, size=size)
    for key, file in view.state.files.items():
        # The audit takes a document for lost only if it is told so.
        if key not in view.decisions and file.loaders and not file.is_only_a_document:
            lacking[key] = Absent(reason="untracked", counts=False)
    return None if lacking == view.state.absent else lacking


def _needs_a_look(item: Item, source: AsObserved, view: SessionView) -> bool:
    seen, naming = source.observation(item), source.naming(item)
    if not seen or source.is_unchecked(item) or naming.awaits_a_request:
        return True
    if seen is not item.state.observations[-1] and not source.text(item):
        return True  # Another provider has worked on it since.
    # No earlier request spelled its path. We look again only where a restore could follow.
    return naming.is_withheld and (view.is_just_compacted or view.state.runs.has_unanswered_prompt)


def _observe(
    item: Item, source: AsObserved, audience: Audience, request: FilteredRequest
) -> Observation:
    seen = source.observation(item) or Observation(key=item.key, audience=audience)
    loads = list(item.state.unobserved)
    if not loads and not source.text(item) and source.went_to_another_provider(item):
        # Today's filters have seen its last copy made, however long ago that was.
        loads, request = [item.state.copy], request._replace(first_fresh=0)
    seen = had.after_request(seen, item, loads, request).model_copy(update={"audience": audience})
    if not source.may_hide_paths:
        return seen  # Its true name and path are used, and those would not do beside a filter.
    name, path, _ = source.naming(item)
    if not path:
        name, path = spelling.name_and_path(item, request)
    spelled = {"name": name, "path": path, "location_digest": digest(item.location)}
    return seen.model_copy(update=spelled)


def _only_what_is_new(observation: Observation, earlier: Observation | None) -> Observation:
    """Removes the edits that are stored already, so that our entries grow only with the work."""
    if not earlier or not earlier.text_digest or earlier.text_digest != observation.text_digest:
        return observation
    known = len(earlier.edits)
    if observation.edits[:known] != earlier.edits:
        return observation
    return observation.model_copy(update={"edits": observation.edits[known:], "continues": True})
