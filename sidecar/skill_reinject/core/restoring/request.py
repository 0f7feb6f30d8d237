"""The request as the model will get it: with the guard's copies, without our surplus blocks.

Every rule here gives the same answer for a request and for any request that extends it, which is
what keeps the provider's prompt cache (SPEC.md, "The guard").
"""

from collections.abc import Callable, Collection, Sequence

from ...fingerprint import Fingerprint
from ...protocol import Host, Mend, Outgoing, Trim
from ...stored import Block, Reason, Restore, RestoreMessage
from ..text import byte_length, tokens
from .context import Context


class Request:
    """With no further step, the context as it stands."""

    def __init__(self, context: Context, host: Host) -> None:
        self._context = context
        self._system_prompt = host.system_prompt
        self._size = context.size + byte_length(host.system_prompt) + host.tool_bytes
        self._restored: set[Fingerprint] = set()
        self._copies: list[Outgoing] = []
        self._trims: list[Trim] = []
        self.restored_tokens = 0
        self.named: dict[tuple[str, str], Reason] = {}

    @property
    def tokens(self) -> int:
        return tokens(self._size)

    def holds(self, text: Fingerprint) -> bool:
        return text in self._restored or self._held_by_others(text, len(self._context.messages))

    def accept(self) -> None:
        """Take our stored messages as they are: the guard is off."""
        for index, restore in self._context.ours:
            self._admit(self._context.messages[index].parts, restore, lambda _: True)

    def guard(
        self, copies: Sequence[RestoreMessage], wanted: Collection[str], window: int, limit: int
    ) -> None:
        """`wanted` holds the locations of the skills that may have a copy."""
        copied = sum(byte_length(part) for copy in copies for part in copy.parts)
        overfull = window > 0 and tokens(self._size + copied) > limit

        def outgrown(restore: Restore) -> bool:
            # Made for a larger model. Left in, it could fail every request from here on.
            return overfull and restore.window > window

        for copy in copies:
            if not outgrown(copy.details):
                self.add(copy, wanted)
        for index, restore in self._context.ours:
            parts = self._context.messages[index].parts
            keep = [] if outgrown(restore) else self._admit(parts, restore, self._needed_at(index))
            if len(keep) < len(parts):
                self._trims.append(Trim(index=index, keep=keep))
                self._size -= sum(byte_length(p) for n, p in enumerate(parts) if n not in keep)

    def add(self, copy: RestoreMessage, wanted: Collection[str]) -> None:
        def needed(block: Block) -> bool:
            return any(known in wanted for known in block.tracked_as) and not self.holds(block.body)

        details = copy.details
        omitted = [omission for omission in details.omitted if omission.location in wanted]
        keep = self._admit(copy.parts, details.model_copy(update={"omitted": omitted}), needed)
        if parts := [copy.parts[number] for number in keep]:
            self._copies.append(Outgoing(parts=parts, details={}))
            self._size += sum(map(byte_length, parts))

    def mending(self) -> list[Mend]:
        if not self._copies and not self._trims:
            return []
        at = self._context.after_summary()
        return [Mend(insert_at=at, insert=self._copies, trims=self._trims)]

    def _needed_at(self, index: int) -> Callable[[Block], bool]:
        # Once the model has answered our block, taking it out would cost the cache.
        first_seen = self._context.next_answer(index)
        return lambda block: (
            block.repeat
            or not (block.body in self._restored or self._held_by_others(block.body, first_seen))
        )

    def _admit(
        self, parts: list[str], restore: Restore, needed: Callable[[Block], bool]
    ) -> list[int]:
        """Count one of our messages in, and return the numbers of the parts that stay."""
        blocks = {number: block for number, block in enumerate(restore.blocks, 1) if needed(block)}
        omitted = {(o.location, o.since_entry): o.reason for o in restore.omitted}
        if not blocks and omitted.keys() <= self.named.keys():
            return []
        self._restored.update(block.body for block in blocks.values())
        self.restored_tokens += sum(tokens(byte_length(parts[number])) for number in blocks)
        self.named.update(omitted)
        return [0, *blocks, *range(len(restore.blocks) + 1, len(parts))]

    def _held_by_others(self, text: Fingerprint, before: int) -> bool:
        holders = self._context.holders(text)
        return (bool(holders) and holders[0] < before) or text.found_in(self._system_prompt)
