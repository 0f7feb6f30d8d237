"""Check the provider's payload, which an extension can still change after we have seen a request.

It may lack a restore that we added, or hide a text that the request seemed to hold.
"""

from ...protocol import CheckPayload, PayloadChecked
from ...stored import Observation, Seen
from .had import NO_TEXT
from .view import SessionView


class PayloadCheck:
    """A restore is looked for once. A new sidecar simply looks again."""

    def __init__(self) -> None:
        # The digests of the restored texts that were missing.
        self.undelivered: set[str] = set()
        # By the first line of each restored block, the digest of its text.
        self._openers: dict[str, str] = {}
        self._asked_for: object = None
        # Each observation of the last request, with the words that must be in the payload.
        self._observed: list[tuple[Observation, set[str]]] = []

    def ask(self, view: SessionView, observations: list[Observation]) -> list[CheckPayload]:
        self._observed = []
        if any(other.sees_payload for other in view.call.filters):
            self._observed = [(each, _words_of(each, view)) for each in observations]
        # Only the first line, as an extension that masks secrets may change the rest.
        blocks = (part for part, _ in view.request.restored.values())
        openers = {part.opening.partition("\n")[0]: part.digest for part in blocks}
        # Another model may have another provider, and so another way of building the payload.
        asked_for = openers, view.state.compaction, view.call.model
        if not self._observed and (not openers or asked_for == self._asked_for):
            return []
        self._openers, self._asked_for = openers, asked_for
        observed = {text for _, words in self._observed for text in words}
        return [CheckPayload(texts=[*openers, *sorted(observed)])]

    def note_answer(self, event: PayloadChecked) -> None:
        self.undelivered = {self._openers[text] for text in event.missing if text in self._openers}

    def corrections(self, event: PayloadChecked) -> list[Seen]:
        """Takes back each observation whose text the payload lacked, as the model never got it."""
        missing, corrected = set(event.missing), []
        for observation, words in self._observed:
            if words & missing:
                corrected.append(observation.model_copy(update=NO_TEXT))
        self._observed = []
        return [Seen(observations=corrected)] if corrected else []


def _words_of(observation: Observation, view: SessionView) -> set[str]:
    """Returns the lines that this observation has added to what the model received."""
    texts = [edit.new for call in observation.edits for edit in call]
    base = view.texts.get(observation.text_digest)
    if base and not observation.continues:
        texts.append(base.body)
    return {line.strip() for text in texts for line in text.split("\n") if line.strip()}
