"""Which message a restore rides in. It is never a turn of its own (SPEC.md, "The guard").

A place depends only on the messages up to the model's next answer, so it never changes later.
"""

from typing import NamedTuple

from .context import Context

# Pi sends all of these as the user's.
_USER_ROLES = ("user", "custom", "bashExecution", "branchSummary")


class Place(NamedTuple):
    into: int | None
    at_end: bool


def at_the_opening(context: Context) -> Place:
    if context.summary is not None:
        return Place(context.summary, at_end=True)
    return Place(_first_from_the_user(context, 0, len(context.messages)), at_end=False)


def of_stored_message(context: Context, index: int) -> Place:
    """Once the model has answered, the opening is in the provider's cache, so leave it be."""
    if context.is_answered_before(index):
        prompt = _first_from_the_user(context, index, context.next_answer(index))
        if prompt is not None:
            return Place(prompt, at_end=False)
    return at_the_opening(context)


def _first_from_the_user(context: Context, start: int, end: int) -> int | None:
    for index in range(start, end):
        message = context.messages[index]
        # The output of `!!` has no parts, and is not sent.
        is_sent = bool(message.parts) or message.role != "bashExecution"
        if message.role in _USER_ROLES and is_sent and not message.ours:
            return index
    return None
