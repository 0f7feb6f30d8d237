"""Which message carries a restore, and when a restore's text leaves the request again.

A restore stays in the message that first carried it, so each request starts as the last one did and
the provider's prompt cache keeps working (SPEC.md, "The guard").
"""

from ...protocol import AddToRequest, ContextEvent
from ...stored import MessageId, Restore
from . import rules
from .request import wanted_parts, with_only
from .view import SessionView


def anchors(view: SessionView, event: ContextEvent, was_cut: bool) -> dict[int, MessageId | None]:
    """Chooses the message for each restore that no request has carried yet."""
    index = None
    # Once the model has answered, the start of the request is in the provider's cache.
    is_start_cached = not view.is_just_compacted and not was_cut
    if view.state.runs.has_unanswered_prompt and is_start_cached:
        index = view.context.latest_prompt(event.start.first)
    if index is None:
        index = event.start.message
    message = None if index is None else view.context.messages[index].id
    return {sent.restore.number: message for sent in view.request.restores if not sent.is_anchored}


def added_to_the_request(view: SessionView) -> AddToRequest:
    """Returns our text for this request, and how much of it Pi would fail to count."""
    grown, counted = view.request.changes_since(view.state.answered_restores)
    tokens = view.room.limits.tokens_in(grown) if grown else 0
    # Where Pi counts more than we do, its larger count stands.
    uncounted = max(0, tokens - counted) if grown > 0 else tokens
    return AddToRequest(additions=view.request.additions, uncounted_tokens=round(uncounted))


def was_anything_cut(view: SessionView) -> bool:
    """Whether a pruner has just taken something that the model had, so the cache is lost anyway."""
    state = view.state
    for key, decision in view.decisions.items():
        if not rules.is_wanted_back(decision):
            continue
        if key in state.absent:
            continue  # The last request lacked it too.
        _, sent = view.request.mentioned.get(key, (None, None))
        copy_at = decision.item.state.copy.at
        if copy_at <= (sent.at if sent else state.compaction.at):
            continue  # It went with the compaction, or we have dealt with this loss already.
        if copy_at.step <= state.runs.last_answer_step:
            return True
    return False


def withdrawals(view: SessionView) -> list[Restore]:
    """Returns a replacement for each restore that holds an item which is no longer wanted.

    They are stored at once, so that even a shim without a sidecar sends the item no more.
    """
    replacements = []
    for sent in view.state.restores.values():
        parts = wanted_parts(sent, view.item_by_key)
        if len(parts) < len(sent.restore.parts):
            replacements.append(with_only(sent.restore, parts))
    return replacements


def withdrawals_for_room(view: SessionView) -> list[Restore]:
    """Takes our texts out if they would stop a model that needs the whole window for its files.

    While the model goes round in circles, Pi keeps so much that it may find nothing to compact. The
    request then grows until no answer fits, although it would have fitted in bare Pi.
    """
    if not view.inputs.circles.is_circling or not view.room.is_past_the_ceiling:
        return []
    return [with_only(sent.restore, []) for sent in view.request.restores if sent.restore.blocks]
