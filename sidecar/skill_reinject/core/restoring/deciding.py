"""Decide every item for one request: gather the facts, apply the rules, and spend the budget."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from ..budget.limits import TextSize
from ..budget.sharing import Shares
from ..file_text import FileText
from ..text import byte_length
from ..tracking.item import Item
from . import prompt_text, rules, spelling, spending, users_request
from .decision import Decision, Naming
from .facts import SessionFacts
from .spending import Spending, Wish


class Plan(NamedTuple):
    # By key, for each item, in the order of `SessionFacts.items`.
    decisions: dict[str, Decision]
    # The user's request in progress, if a restore is to carry it.
    users_request: str = ""


def plan(facts: SessionFacts, asked: Collection[str] = ()) -> Plan:
    """Decides every item, and whether the user's request in progress is to be restored.

    `asked` has the keys of what `now` is to send, even if the request holds it already.
    """
    decisions = {item.key: _undecided(facts, item, item.key in asked) for item in facts.items}
    to_size = [d for d in decisions.values() if rules.takes_room(rules.decide(d))]
    typed = facts.lost_request
    if not to_size and not typed:
        return Plan(decisions)

    room = facts.room
    due = [decision.item for decision in decisions.values() if decision.is_due]
    budgets = Spending(
        room.limits,
        room.shares if asked else _shares_of_the_next_request(facts),
        wording=room.limits.tokens_in(spending.wording_bytes(due)),
        spent=room.restored_tokens,
        obeyed=room.limits.tokens_in(_bytes_read_on_our_orders(decisions.values())),
        documents=facts.request.restored_bytes("document"),
    )
    request = _spend_on_the_request(typed, budgets)
    for decision in spending.by_claim(to_size, facts.items):
        budgets.decide(decision, _wish_for(decision, facts))
    for decision in to_size:
        if decision.limit and _wish_for(decision, facts) != "now":
            decision.fits_by_now = budgets.would_now_send(decision)
    return Plan(decisions, request)


def _shares_of_the_next_request(facts: SessionFacts) -> Shares:
    """Returns the shares of the request that will carry a restore.

    Between runs, Pi may be about to compact first, as after a switch to a smaller model.
    """
    room = facts.room
    is_idle = facts.call.phase == "idle" and not facts.is_just_compacted
    return room.outlook.shares if is_idle and room.is_past_the_threshold else room.shares


def _bytes_read_on_our_orders(decisions: Iterable[Decision]) -> int:
    """Returns the size of the files that the model has read since we told it to.

    They count against the budget until the next compaction. Otherwise each prompt could order
    another half of the room to be read.
    """
    obeyed = (d.item.file for d in decisions if d.is_ordered and d.is_present)
    return sum(file.size for file in obeyed if isinstance(file, FileText))


def _spend_on_the_request(typed: Sequence[str], budgets: Spending) -> str:
    fitting = users_request.those_that_fit(list(typed), budgets.free_bytes)
    text = prompt_text.users_request(fitting)
    budgets.spend(TextSize(byte_length(text), len(text)))
    return text


def _undecided(facts: SessionFacts, item: Item, is_asked: bool) -> Decision:
    """Returns a decision that has every fact but those of the budget, and no rule yet."""
    source, request = facts.source_of(item), facts.request
    text, naming = source.text(item), source.naming(item)
    if is_asked and item.is_asked_for and not naming.path:
        naming = Naming(item.name, spelling.as_the_user_gave_it(item))
    is_in_a_message = facts.is_in_a_message(item)
    block, _ = request.restored.get(item.key, (None, None))
    mention, _ = request.mentioned.get(item.key, (None, None))
    # One text comes back once, however many files hold it.
    is_restored = block is not None or (text is not None and request.has_restored(text))
    is_taken_out = block is not None and block.digest in facts.inputs.undelivered
    return Decision(
        item,
        text,
        naming,
        is_unchecked=source.is_unchecked(item),
        is_provider_new=text is None and source.went_to_another_provider(item),
        is_asked=is_asked,
        is_present=is_in_a_message or is_restored,
        is_undelivered=is_taken_out and not is_in_a_message,
        is_a_fresh_pin=item.is_an_unsent_pin
        and item.state.pinned_at.run >= facts.state.runs.current,
        is_ordered=mention is not None and rules.is_an_order(mention),
        may_be_dropped=facts.dropping_past is not None,
    )


def _wish_for(decision: Decision, facts: SessionFacts) -> Wish:
    """Returns the command that the user has run for the item, if no restore has dealt with it."""
    state = decision.item.state
    _, sent = facts.request.mentioned.get(decision.item.key, (None, None))
    dealt_with_at = sent.at if sent else facts.state.compaction.at
    if decision.is_asked or state.asked_at > dealt_with_at:
        return "now"
    return "pin" if state.pinned_at > dealt_with_at else None
