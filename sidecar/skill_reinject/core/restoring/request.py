"""The request as the model will get it: which of our texts it holds.

Every rule here gives the same answer for a request and for any request that extends it, which is
what keeps the provider's prompt cache (SPEC.md, "The guard").
"""

from collections.abc import Sequence
from typing import NamedTuple

from ...fingerprint import Fingerprint
from ...protocol import Addition, Host
from ...stored import Block, Note, Omission, Restore
from ..budget import Limits
from ..text import byte_length, tokens
from ..tracking.ledger import StoredRestore
from .context import Context


class Allowed(NamedTuple):
    """What may still be sent of a stored restore, after `off` or `forget`."""

    enabled: bool
    bodies: set[Fingerprint]
    locations: set[str]


class Request:
    def __init__(self, context: Context, host: Host, limits: Limits) -> None:
        self.additions: list[Addition] = []
        self.blocks: list[Block] = []
        self.named: dict[tuple[str, str], Omission] = {}
        self.fixed_bytes = byte_length(host.system_prompt) + host.tool_bytes
        self._context = context
        self._limits = limits
        self._system_prompt = host.system_prompt
        self._our_messages = [context.messages[index] for index in context.ours]
        ours = sum(message.size for message in self._our_messages)
        self._size = context.size - ours + self.fixed_bytes
        self._our_text = ""
        self._restored: set[Fingerprint] = set()

    @property
    def tokens(self) -> int:
        return tokens(self._size)

    @property
    def restored_tokens(self) -> int:
        return sum(tokens(byte_length(block.text)) for block in self.blocks)

    def contains(self, text: Fingerprint) -> bool:
        if text in self._restored or self._context.first_holder(text) is not None:
            return True
        return text.found_in(self._system_prompt) or text.found_in(self._our_text)

    def keep_our_messages(self, restores: Sequence[StoredRestore]) -> None:
        """The guard is off, so the model gets our messages as they are, and nothing else."""
        self._size += sum(message.size for message in self._our_messages)
        self._our_text = "\n".join(message.text for message in self._our_messages)
        for restore, is_message in restores:
            if is_message or not restore.parts:
                blocks = [b for b in restore.blocks if b.body.found_in(self._our_text)]
                self._count(blocks, self._still_left_out(restore))

    def add_restores(self, restores: Sequence[StoredRestore], allowed: Allowed) -> None:
        stored = [restore for restore, _ in restores]
        with_all = tokens(self._size + sum(_bytes_of(restore.parts) for restore in stored))
        for restore in stored:
            is_on = allowed.enabled or restore.outlasts_off
            if is_on and not self._limits.has_outgrown(restore, with_all):
                self._add(restore, allowed)

    def _add(self, restore: Restore, allowed: Allowed) -> None:
        blocks = [
            block
            for block in restore.blocks
            if block.body in allowed.bodies and self._is_needed(block, restore)
        ]
        omitted = [o for o in self._still_left_out(restore) if o.location in allowed.locations]
        if not blocks and all(self.named.get(_key(omission)) == omission for omission in omitted):
            return
        parts = [part for part in restore.parts if isinstance(part, Note) or part in blocks]
        texts = [part.text for part in parts]
        self.additions.append(
            Addition(place=restore.place, after_answer=restore.after_answer, texts=texts)
        )
        self._size += _bytes_of(parts)
        self._count(blocks, omitted)

    def _is_needed(self, block: Block, restore: Restore) -> bool:
        if block.repeat:
            return True
        if block.body in self._restored or block.body.found_in(self._system_prompt):
            return False
        # A later load leaves our copy alone: taking out what has been answered costs the cache.
        holder = self._context.first_holder(block.body)
        return holder is None or holder >= self._context.first_answer_after(restore.after_answer)

    def _still_left_out(self, restore: Restore) -> list[Omission]:
        """A larger model may have the room that this restore lacked."""
        has_more_room = restore.window < self._limits.window
        return [o for o in restore.omitted if not (has_more_room and o.reason == "budget")]

    def _count(self, blocks: list[Block], omitted: list[Omission]) -> None:
        self.blocks += blocks
        self._restored.update(block.body for block in blocks)
        self.named.update({_key(omission): omission for omission in omitted})


def _key(omission: Omission) -> tuple[str, str]:
    return omission.location, omission.since_entry


def _bytes_of(parts: list[Block | Note]) -> int:
    return sum(byte_length(part.text) for part in parts)
