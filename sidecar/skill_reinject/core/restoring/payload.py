"""Learn whether the provider really got our text, which a later step can still take out."""

from ...protocol import CheckPayload, PayloadChecked
from .view import SessionView


class PayloadCheck:
    """One look after each compaction or restore. A new sidecar simply looks again."""

    def __init__(self) -> None:
        # The digests of the texts that were missing.
        self.undelivered: set[str] = set()
        self._asked: dict[str, str] = {}
        self._asked_after: object = None

    def ask(self, view: SessionView) -> list[CheckPayload]:
        blocks = (part for part, _ in view.request.restored.values())
        # Only the first line, as an extension that masks secrets may change the rest.
        openers = {part.opening.partition("\n")[0]: part.digest for part in blocks}
        # Another model may have another provider, and so another way of building the payload.
        occasion = view.state.compaction, view.call.model
        if not openers or (openers, occasion) == (self._asked, self._asked_after):
            return []
        self._asked, self._asked_after = openers, occasion
        return [CheckPayload(texts=list(openers))]

    def note_answer(self, event: PayloadChecked) -> None:
        self.undelivered = {self._asked[text] for text in event.missing if text in self._asked}
