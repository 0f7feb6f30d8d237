"""The request as the model will get it: which of our texts it carries, and where.

Every rule here gives the same answer for a request and for any request that extends it, which is
what keeps the provider's prompt cache (SPEC.md, "The guard").
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...fingerprint import Fingerprint
from ...protocol import Host, Mend, Rider
from ...stored import Block, Omission, Restore, RestoreMessage
from ..text import byte_length, tokens
from ..tracking.ledger import GuardCopy
from . import placement
from .budget import Limits
from .context import Context

Needed = Callable[[Block], bool]


class Allowed(NamedTuple):
    """What our messages may still hold, now that the user may have changed their mind."""

    enabled: bool
    bodies: set[Fingerprint]
    locations: set[str]


class Request:
    def __init__(self, context: Context, host: Host, limits: Limits) -> None:
        self.blocks: list[Block] = []
        self.restored_tokens = 0
        self.named: dict[tuple[str, str], Omission] = {}
        self._context = context
        self._limits = limits
        self._system_prompt = host.system_prompt
        self.fixed_bytes = byte_length(host.system_prompt) + host.tool_bytes
        # Our messages are counted as they are admitted.
        ours = sum(context.messages[index].size for index in context.ours)
        self._size = context.size - ours + self.fixed_bytes
        self._restored: set[Fingerprint] = set()
        self._stored_riders: list[Rider] = []
        self._copied_riders: list[Rider] = []

    @property
    def tokens(self) -> int:
        return tokens(self._size)

    def contains(self, text: Fingerprint) -> bool:
        if text in self._restored or self._context.first_holder(text) is not None:
            return True
        return text.found_in(self._system_prompt)

    def as_stored(self) -> None:
        """Take our stored messages as they are: the guard is off."""
        for index in self._context.ours:
            message = self._context.messages[index]
            if message.restore:
                self._admit(message.parts, message.restore, lambda _: True, message.restore.omitted)
            else:
                self._size += message.size

    def guard(self, copies: Sequence[GuardCopy], allowed: Allowed) -> None:
        context = self._context
        # Each compaction plans afresh, so what it kept of an earlier restore is left out.
        current = [i for i in context.ours if not context.is_from_before_the_summary(i)]
        size = self._size + sum(context.messages[index].size for index in current)
        size += sum(byte_length(part) for copy in copies for part in copy.message.parts)

        def surviving(parts: list[str], restore: Restore, needed: Needed) -> list[int]:
            if self._limits.has_outgrown(restore, tokens(size)):
                return []
            if not (allowed.enabled or restore.outlasts_off):
                return []
            omitted = [o for o in restore.omitted if o.location in allowed.locations]
            return self._admit(
                parts,
                restore,
                lambda block: block.body in allowed.bodies and needed(block),
                omitted,
            )

        for message, made_at in copies:
            keep = surviving(message.parts, message.details, self._needed_since(made_at))
            self._copy([message.parts[number] for number in keep])
        for index in current:
            seen = context.messages[index]
            # One that was cut into, or cannot be read, is dropped, and its skills are pending.
            if seen.restore and (
                keep := surviving(seen.parts, seen.restore, self._needed_at(index))
            ):
                into, at_end = placement.of_stored_message(context, index)
                rider = Rider(into=into, at_end=at_end, source=index, parts=[*keep])
                self._stored_riders.append(rider)

    def add(self, copy: RestoreMessage) -> None:
        keep = self._admit(copy.parts, copy.details, lambda _: True, copy.details.omitted)
        self._copy([copy.parts[number] for number in keep])

    def mending(self) -> list[Mend]:
        riders = self._stored_riders + self._copied_riders
        return [Mend(riders=riders)] if riders or self._context.ours else []

    def _copy(self, parts: list[str]) -> None:
        if parts:
            into, at_end = placement.at_the_opening(self._context)
            self._copied_riders.append(Rider(into=into, at_end=at_end, source=None, parts=[*parts]))

    def _needed_at(self, index: int) -> Needed:
        """Once the model has answered our block, taking it out would cost the cache."""
        answer = self._context.next_answer(index)
        return lambda block: block.repeat or self._is_lacking(block, lambda holder: holder < answer)

    def _needed_since(self, made_at: float) -> Needed:
        """A later load leaves a copy alone. An older message that is back has changed history."""
        messages = self._context.messages
        return lambda block: self._is_lacking(block, lambda holder: messages[holder].time < made_at)

    def _is_lacking(self, block: Block, counts: Callable[[int], bool]) -> bool:
        holder = self._context.first_holder(block.body)
        if block.body in self._restored or (holder is not None and counts(holder)):
            return False
        return not block.body.found_in(self._system_prompt)

    def _admit(
        self, parts: list[str], restore: Restore, needed: Needed, omitted: list[Omission]
    ) -> list[int]:
        """Count one of our messages in, and return the numbers of the parts that stay."""
        blocks = {number: block for number, block in enumerate(restore.blocks, 1) if needed(block)}
        # A larger model may have the room that this message lacked.
        had_less_room = restore.window < self._limits.window
        settled = {
            (omission.location, omission.since_entry): omission
            for omission in omitted
            if not (had_less_room and omission.reason == "budget")
        }
        if not blocks and all(self.named.get(key) == value for key, value in settled.items()):
            return []
        keep = [0, *blocks, *range(len(restore.blocks) + 1, len(parts))]
        self.blocks += blocks.values()
        self._restored.update(block.body for block in blocks.values())
        self.restored_tokens += sum(tokens(byte_length(parts[number])) for number in blocks)
        self.named.update(settled)
        self._size += sum(byte_length(parts[number]) for number in keep)
        return keep
