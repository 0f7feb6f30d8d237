"""Notice a server that silently drops old messages (SPEC.md, "A server that drops messages").

Ollama, for one, answers a request that is too long by leaving out the oldest messages. It reports
only the input that is left, which then stays flat or falls while the conversation grows.

There is one test. Take requests in a row, each of which only adds an answer and text results to the
one before. If the reported input has not grown over a stretch that added 16,000 bytes of results,
the server drops messages.

Anything else that can shrink a healthy server's count starts a new row. A user's message or an
image may make a chat template strip earlier reasoning. Another back end has another tokenizer, and
a pruner or a compaction takes messages out. The sidecar and the audit both follow a branch with
this.
"""

from collections import defaultdict, deque
from dataclasses import dataclass, field

from ...protocol import Json
from ...stored import Seen

STRETCH_BYTES = 16_000
# An input this many times the largest at that time shows that the server's window was raised.
WELL_PAST = 1.5


@dataclass(slots=True)
class _Inputs:
    """What one model's server has reported. Times are in milliseconds."""

    # The time and size of each input that no later one has reached, so the first is the largest.
    peaks: list[tuple[float, int]] = field(default_factory=list)
    # The largest input when the server was found to drop messages, or 0 if it has not been.
    dropped_at: int = 0
    # When it last dropped some, and whether Pi has compacted since.
    last_drop: float = 0
    is_compacted_since: bool = False

    def largest_since(self, time: float) -> int:
        return next((size for at, size in self.peaks if at >= time), 0)


class DropWatch:
    def __init__(self) -> None:
        self._by_model: dict[str, _Inputs] = defaultdict(_Inputs)
        # An extension has changed what the last request held, so its input proves nothing.
        self.is_rewritten = False
        # The model and the back end that have answered this row. It is None between rows.
        self._answerer: tuple[str, object] | None = None
        self._result_bytes = 0
        # For each recent answer of the row, the bytes of results before it, and its input.
        self._recent: deque[tuple[int, int]] = deque()
        # The largest input among the row's answers that are a whole stretch back.
        self._earlier_input = 0

    @property
    def is_in_a_row(self) -> bool:
        return self._answerer is not None

    def end_the_row(self) -> None:
        self._answerer = None

    def note_answer(self, model: str, tokens: int, answer: Json) -> bool:
        """Takes in an answer that reports this input. Returns whether it shows a drop."""
        if not tokens or answer.get("stopReason") in ("error", "aborted"):
            self.end_the_row()
            return False
        time, inputs = float(answer.get("timestamp") or 0), self._by_model[model]
        while inputs.peaks and inputs.peaks[-1][1] <= tokens:
            inputs.peaks.pop()
        inputs.peaks.append((time, tokens))
        if tokens > inputs.dropped_at * WELL_PAST:
            inputs.dropped_at = 0
        if not self._has_failed_to_grow((model, answer.get("responseModel")), tokens):
            return False
        inputs.dropped_at = inputs.dropped_at or inputs.largest_since(0)
        inputs.last_drop, inputs.is_compacted_since = time, False
        return True

    def note_result(self, size_in_bytes: int, has_an_image: bool) -> None:
        self._result_bytes += size_in_bytes
        if has_an_image:
            self.end_the_row()

    def note_other(self, entry: Json) -> None:
        """Takes in any entry but an answer or a tool's result."""
        kind, data = entry.get("type"), entry.get("data")
        if kind == "compaction":
            for inputs in self._by_model.values():
                inputs.is_compacted_since = True
        if kind != "custom":
            self.end_the_row()
        elif entry.get("customType") == Seen.custom_type and isinstance(data, dict):
            is_rewritten = data.get("isRewritten")
            self.is_rewritten = self.is_rewritten if is_rewritten is None else bool(is_rewritten)

    def largest_if_dropping(self, model: str, threshold: float) -> int | None:
        """Returns the largest input of a model whose server drops messages.

        It is None once Pi has compacted, and its `threshold` makes it compact in time from now on.
        """
        inputs = self._by_model.get(model)
        if not inputs or not inputs.dropped_at:
            return None
        largest = inputs.largest_since(0)
        return None if inputs.is_compacted_since and threshold <= largest else largest

    def window_shown(self, model: str, since: float) -> int | None:
        """Returns the largest input since this time, if the server has dropped messages since."""
        inputs = self._by_model.get(model)
        if not inputs or not inputs.dropped_at or inputs.last_drop < since:
            return None
        return inputs.largest_since(since)

    def _has_failed_to_grow(self, answerer: tuple[str, object], tokens: int) -> bool:
        """Adds an answer to the row, and applies the test to it."""
        recent = self._recent
        if answerer != self._answerer or self.is_rewritten:
            self._answerer, self._earlier_input = answerer, 0
            recent.clear()
        while recent and self._result_bytes - recent[0][0] >= STRETCH_BYTES:
            self._earlier_input = max(self._earlier_input, recent.popleft()[1])
        recent.append((self._result_bytes, tokens))
        return tokens <= self._earlier_input
