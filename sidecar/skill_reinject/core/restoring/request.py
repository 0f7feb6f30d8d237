"""The request as the model will get it: Pi's messages, and the restores that still apply.

Every rule here gives the same answer for a request and for any request that extends it, which is
what keeps the provider's prompt cache (SPEC.md, "The guard").
"""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from ...protocol import Addition, Host, Start
from ...settings import Settings
from ...stored import Part, Restore, Role
from ..budget.request_size import PIS_CHARACTERS_PER_TOKEN, MessageSize, RequestSize
from ..budget.usage import UsageStats
from ..file_text import FileText
from ..text import byte_length
from ..tracking.item import Item
from ..tracking.items import Items
from ..tracking.state import RestoreState
from ..tracking.texts import Texts
from . import prompt_text
from .context import Context


class OwnSizes(NamedTuple):
    """The sizes of what Pi itself puts in a request."""

    tool_bytes: int
    summary_bytes: int
    # These two are of all other messages.
    message_bytes: int
    characters: int


class Request:
    def __init__(
        self, start: Start, host: Host, context: Context, texts: Texts, settings: Settings
    ) -> None:
        self.fixed_bytes = byte_length(host.system_prompt) + host.tool_bytes
        # The restores that it carries, each without the parts that no longer apply.
        self.restores: list[RestoreState] = []
        # The same, and with the guard off, those that are messages of their own.
        self.carried: list[RestoreState] = []
        # The restores that differ from what is stored.
        self.amended: list[Restore] = []
        # By key, the latest part that sent the item, and the latest that sent or named it.
        self.restored: dict[str, tuple[Part, RestoreState]] = {}
        self.mentioned: dict[str, tuple[Part, RestoreState]] = {}
        self._start = start
        self._host = host
        self._context = context
        self._texts = texts
        self._settings = settings
        self._restored_digests: set[str] = set()
        # With the guard on, our messages leave the request, and their text is added like any other.
        our_messages = [] if settings.guard else context.ours
        self._our_messages = "\n".join(context.messages[index].text for index in our_messages)

    def add(self, sent: RestoreState, allowed: list[Part] | None) -> None:
        """Adds a stored restore to the request, without the parts that no longer apply.

        `allowed` has the parts that may go to today's model. It is None if nothing may.
        """
        restore = sent.restore
        if not self._settings.guard:
            # Only a message reaches the model. A restore with nothing to say needs none.
            if sent.is_message or not restore.first_line:
                self._count(sent, list(filter(self._is_in_our_messages, restore.parts)))
            return
        parts = [part for part in allowed or () if self._is_needed(part, sent)]
        users_request = "" if allowed is None else restore.users_request
        if len(parts) < len(restore.parts) or users_request != restore.users_request:
            restore = restore.model_copy(update={"users_request": users_request})
            sent = sent._replace(restore=with_only(restore, parts))
            self.amended.append(sent.restore)
        if parts or users_request:
            self.restores.append(sent)
            self._count(sent, parts)

    def has_restored(self, text: FileText) -> bool:
        return text.digest in self._restored_digests

    def has_without_us(self, text: FileText) -> bool:
        """Whether one of Pi's own messages, or the system prompt, holds the text."""
        if self._context.first_holder(text) is not None:
            return True
        return text.is_in(self._our_messages) or text.is_in(self._host.system_prompt)

    def restored_bytes(self, role: Role | None = None) -> int:
        size = 0
        for part, _ in self.restored.values():
            text = self._texts.get(part.digest)
            if text and role in (None, part.role):
                size += text.size + byte_length(part.opening + part.closing)
        return size

    @cached_property
    def additions(self) -> list[Addition]:
        return [self._addition(sent) for sent in self.restores if sent.restore.first_line]

    def changes_since(self, answered: Mapping[int, RestoreState]) -> tuple[int, float]:
        """Returns the bytes by which our text has grown since the request that was last answered.

        The second number is the tokens that Pi counts of this by itself. Pi counts only text that
        follows the last answer.
        """
        before = {n: sent.restore for n, sent in answered.items() if sent.is_anchored}
        grown, counted = 0, 0.0
        for sent in self.restores:
            if before.get(sent.restore.number) is sent.restore:
                del before[sent.restore.number]
                continue
            text, index = prompt_text.text_of(sent.restore, self._texts), self._index_of(sent)
            grown += byte_length(text)
            if index is not None and not self._context.has_an_answer_after(index):
                counted += len(text) / PIS_CHARACTERS_PER_TOKEN
        gone = (prompt_text.text_of(restore, self._texts) for restore in before.values())
        return grown - sum(map(byte_length, gone)), counted

    @cached_property
    def own_sizes(self) -> OwnSizes:
        messages = [m for m in self._context.messages if not m.ours and not m.is_a_summary]
        return OwnSizes(
            tool_bytes=self._host.tool_bytes,
            summary_bytes=byte_length(self._context.summary),
            message_bytes=sum(message.size for message in messages),
            characters=sum(message.characters for message in messages),
        )

    def _sizes(self) -> list[int]:
        """Returns the bytes of our own message, and then those of each of Pi's with our text."""
        messages = self._context.messages
        sizes = [0 if m.ours and self._settings.guard else m.size for m in messages]
        own_message = 0
        for addition in self.additions:
            size = byte_length(addition.before_summary) + byte_length(addition.text)
            if addition.message is None:
                own_message += size
            else:
                sizes[addition.message] += size
        return [own_message, *sizes]

    def measure(self, usage: UsageStats) -> RequestSize:
        messages = self._context.messages
        own_message, *sizes = self._sizes()
        first_answers = set(usage.first_answers)
        measured = (
            MessageSize(size, message.images, message.usage, message.id.time in first_answers)
            for size, message in zip(sizes, messages, strict=True)
        )
        return RequestSize(
            self.fixed_bytes,
            [MessageSize(own_message), *measured],
            usage.densities,
            is_just_compacted=not usage.answers,
        )

    def _addition(self, sent: RestoreState) -> Addition:
        index = self._index_of(sent)
        if index is not None and self._context.messages[index].is_a_summary:
            before, after = prompt_text.around_a_summary(sent.restore, self._texts)
            return Addition(message=index, text=after, before_summary=before)
        return Addition(message=index, text=prompt_text.text_of(sent.restore, self._texts))

    def _index_of(self, sent: RestoreState) -> int | None:
        if sent.is_anchored and sent.anchor is None:
            return None
        index = self._context.index_of(sent.anchor)
        if index is None or index < self._start.first:
            return self._start.message  # It is new, or a pruner has taken its message.
        return index

    def _is_in_our_messages(self, part: Part) -> bool:
        if not part.digest:
            return True
        text = self._texts.get(part.digest)
        return text is not None and text.is_in(self._our_messages)

    def _is_needed(self, part: Part, sent: RestoreState) -> bool:
        if part.is_an_update:
            return part.key in self.restored
        if not part.digest:
            return True
        text = self._texts.get(part.digest)
        if not text:
            return False  # It is damaged, so the item is restored again from its file.
        if part.is_a_second_copy:
            return True
        if self.has_restored(text):
            return False
        if not self.has_without_us(text):
            return True
        if not sent.is_anchored:
            return False  # No request has carried our copy, so dropping it is free.
        # A later load leaves our copy alone: taking out what has been answered costs the cache.
        holder = self._context.first_holder(text)
        return holder is not None and holder >= self._context.answer_after(sent.after_answer)

    def _count(self, sent: RestoreState, parts: list[Part]) -> None:
        self.carried.append(sent)
        for part in parts:
            self.mentioned[part.key] = part, sent
            if part.digest:
                self.restored[part.key] = part, sent
                self._restored_digests.add(part.digest)


def wanted_parts(sent: RestoreState, items: Items) -> list[Part]:
    return [part for part in sent.restore.parts if _is_wanted(part, items[part.key], sent)]


def _is_wanted(part: Part, item: Item, sent: RestoreState) -> bool:
    """Whether a part is to stay in its restore.

    A part that has gone out stays for the cache's sake, unless its item is forgotten or nobody
    vouches for it any more.
    """
    if item.state.forgotten_at > sent.at:
        return False
    if part.digest and not item.is_vouched_for:
        return False  # Nobody stands behind this text any more, as after `unpin`.
    if item.tracked or part.is_an_update:
        return True
    if not sent.is_anchored:
        return False  # No request has carried it, so dropping it is free.
    # Dropping it now costs the prompt cache. Pay that only for a reference whose skill has gone.
    return item.is_vouched_for or not item.state.owners


def with_only(restore: Restore, parts: list[Part]) -> Restore:
    """Returns a replacement for the restore that has only these parts, and draws no line."""
    has_something_to_say = restore.users_request or any(p.digest or p.note for p in parts)
    changes = {
        "first_line": restore.first_line if has_something_to_say else "",
        "parts": parts,
        "lead_in": prompt_text.lead_in(parts),
        "title": "",
    }
    return restore.model_copy(update=changes)
