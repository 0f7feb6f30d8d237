"""The request as the model will get it: Pi's messages, and the restores that still apply.

Every rule here gives the same answer for a request and for any request that extends it, which is
what keeps the provider's prompt cache (SPEC.md, "The guard").
"""

from collections.abc import Callable, Mapping
from functools import cached_property

from ...fingerprint import Fingerprint
from ...protocol import Addition, Call, ContextEvent, Host, Start
from ...settings import Settings
from ...stored import Part, Restore
from ..budget.request_size import MessageSize, RequestSize
from ..budget.usage import UsageStats
from ..text import byte_length
from ..tracking.file_state import Sent
from ..tracking.item import Item
from ..tracking.texts import Texts
from . import prompt_text
from .context import Context


class Request:
    def __init__(
        self, call: Call, host: Host, context: Context, texts: Texts, settings: Settings
    ) -> None:
        self.fixed_bytes = byte_length(host.system_prompt) + host.tool_bytes
        # The restores that it carries, each without the parts that no longer apply.
        self.restores: list[Sent] = []
        # Those among them that differ from what is stored.
        self.amended: list[Restore] = []
        # By key, the latest part that sent the item, and the latest that sent or named it.
        self.restored: dict[str, tuple[Part, Sent]] = {}
        self.mentioned: dict[str, tuple[Part, Sent]] = {}
        self._call, self._host, self._context, self._texts = call, host, context, texts
        self._settings = settings
        self._digests: set[str] = set()
        # With the guard on, our messages leave the request, and their text is added like any other.
        messages = [] if settings.guard else context.ours
        self._our_messages = "\n".join(context.messages[index].text for index in messages)

    def add(
        self, sent: Sent, items: Mapping[str, Item], has_outgrown: Callable[[Restore], bool]
    ) -> None:
        restore = sent.restore
        if not self._settings.guard:
            if sent.is_message or not restore.lead_in:
                self._count(sent, [p for p in restore.parts if not p.digest or self._is_sent(p)])
        elif self._settings.enabled or restore.outlasts_off:
            # It may hold text that the model has not had, and a filter has been loaded since.
            is_unsafe = self._call.can_filter and not (sent.placed or restore.beside_filter)
            is_void = is_unsafe or has_outgrown(restore)
            parts = [] if is_void else wanted_parts(sent, items)
            parts = [part for part in parts if not part.digest or self._is_needed(part, sent)]
            if len(parts) < len(restore.parts):
                sent = sent._replace(restore=with_only(restore, parts))
                self.amended.append(sent.restore)
            if parts:
                self.restores.append(sent)
                self._count(sent, parts)

    def has_restored(self, text: Fingerprint) -> bool:
        return text.digest in self._digests

    def has_in_a_message(self, text: Fingerprint) -> bool:
        return self._context.first_holder(text) is not None or text.found_in(self._our_messages)

    def has_without_us(self, text: Fingerprint) -> bool:
        in_system_prompt = self._context.is_in_system_prompt(text, self._host.system_prompt)
        return in_system_prompt or self.has_in_a_message(text)

    @property
    def restored_bytes(self) -> int:
        found = ((part, self._texts.get(part.digest)) for part, _ in self.restored.values())
        return sum(text.size + byte_length(p.opening + p.closing) for p, text in found if text)

    @cached_property
    def additions(self) -> list[Addition]:
        start = event.start if isinstance(event := self._call.event, ContextEvent) else Start()
        texts = ((sent, prompt_text.text_of(sent.restore, self._texts)) for sent in self.restores)
        return [Addition(message=self._index_of(s, start), text=text) for s, text in texts if text]

    def count(self, history: UsageStats) -> RequestSize:
        messages = self._context.messages
        sizes = [0 if m.ours and self._settings.guard else m.size for m in messages]
        fixed = self.fixed_bytes
        for addition in self.additions:
            if addition.message is None:
                fixed += byte_length(addition.text)
            else:
                sizes[addition.message] += byte_length(addition.text)
        first = set(history.first_answers)
        pairs = zip(sizes, messages, strict=True)
        sized = (MessageSize(size, m.images, m.usage, m.id.time in first) for size, m in pairs)
        return RequestSize(fixed, sized, history.bytes_per_token)

    def _index_of(self, sent: Sent, start: Start) -> int | None:
        """A restore whose message a pruner has taken goes to the start."""
        if sent.placed and not sent.placed.message:
            return None
        index = self._context.index_of(sent.placed.message if sent.placed else None)
        return start.message if index is None or index < start.first else index

    def _is_sent(self, part: Part) -> bool:
        text = self._texts.get(part.digest)
        return bool(text and text.fingerprint.found_in(self._our_messages))

    def _is_needed(self, part: Part, sent: Sent) -> bool:
        if not (text := self._texts.get(part.digest)):
            return False  # It is damaged, so the item is restored again from its file.
        if part.reason == "asked":
            return True
        if self.has_restored(text.fingerprint):
            return False
        if not self.has_without_us(text.fingerprint):
            return True
        # A later load leaves our copy alone: taking out what has been answered costs the cache.
        holder = self._context.first_holder(text.fingerprint)
        answered_at = self._context.answer_after(sent.after_answer)
        return bool(sent.placed) and holder is not None and holder >= answered_at

    def _count(self, sent: Sent, parts: list[Part]) -> None:
        for part in parts:
            self.mentioned[part.key] = part, sent
            if part.digest:
                self.restored[part.key] = part, sent
                self._digests.add(part.digest)


def wanted_parts(sent: Sent, items: Mapping[str, Item]) -> list[Part]:
    """What has gone out stays for the cache's sake, unless it is forgotten or no longer trusted."""

    def is_wanted(part: Part) -> bool:
        item = items.get(part.key)
        if not item or item.wishes.forget > sent.at:
            return False
        may_stay = sent.placed and (item.trusted or not item.shown.owners)
        return bool((item.tracked or may_stay) and (item.trusted or not part.digest))

    return list(filter(is_wanted, sent.restore.parts))


def with_only(restore: Restore, parts: list[Part]) -> Restore:
    """The replacement has neither the texts nor the names of the others, and draws no line."""
    lead_in = prompt_text.lead_in(parts) if parts and restore.lead_in else ""
    return restore.model_copy(update={"parts": parts, "lead_in": lead_in, "title": ""})
