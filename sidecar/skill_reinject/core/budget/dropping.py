"""Notice a server that silently drops old messages (SPEC.md, "A server that drops messages").

A request that only extends the last one cannot be smaller. So if the reported input falls, the
server has left something out. The sidecar and the audit both follow a branch with this.
"""

from collections.abc import Mapping
from typing import NamedTuple, Self

from ...protocol import Json
from ...stored import Seen

# One fall turns up now and then in healthy sessions.
FALLS_THAT_PROVE_IT = 2
# An input this many times the largest at that time shows that the server's window was raised.
WELL_PAST = 1.5


class ModelInputs(NamedTuple):
    largest: int = 0
    # Since the last compaction.
    falls: int = 0
    # The largest input when the server was found to drop messages, or 0 if it has not been.
    dropped_at: int = 0


class DropWatch(NamedTuple):
    by_model: Mapping[str, ModelInputs] = {}
    # The model and the input of the last answer, while only tool results have followed it.
    last: tuple[str, int] | None = None
    # An extension has changed what the last request held, so a fall would prove nothing.
    is_rewritten: bool = False

    def after_answer(self, model: str, tokens: int, stop_reason: object) -> Self:
        if stop_reason in ("error", "aborted") or not tokens:
            return self._replace(last=None)
        largest, falls, dropped_at = self.by_model.get(model, ModelInputs())
        largest = max(largest, tokens)
        if self._is_a_fall(model, tokens):
            falls += 1
        if dropped_at and tokens > dropped_at * WELL_PAST:
            falls = dropped_at = 0
        if falls >= FALLS_THAT_PROVE_IT and not dropped_at:
            dropped_at = largest
        by_model = {**self.by_model, model: ModelInputs(largest, falls, dropped_at)}
        return self._replace(by_model=by_model, last=(model, tokens))

    def after(self, entry: Json) -> Self:
        """For any entry but an answer."""
        kind = entry.get("type")
        if kind == "message" and entry["message"].get("role") == "toolResult":
            return self
        if kind == "custom":
            return self._after_custom(entry)
        if kind == "compaction":
            by_model = {model: seen._replace(falls=0) for model, seen in self.by_model.items()}
            return self._replace(by_model=by_model, last=None)
        return self._replace(last=None)

    def largest_if_dropping(self, model: str, threshold: float) -> int | None:
        """The largest input of a model whose server drops messages. Pi compacts at `threshold`."""
        seen = self.by_model.get(model)
        if not seen or not seen.dropped_at:
            return None
        has_compacted_since = seen.falls < FALLS_THAT_PROVE_IT
        if has_compacted_since and threshold <= seen.largest:
            return None  # The true window has been declared, so Pi now compacts in time.
        return seen.largest

    def _is_a_fall(self, model: str, tokens: int) -> bool:
        if self.last is None or self.is_rewritten:
            return False
        last_model, last_tokens = self.last
        return model == last_model and tokens < last_tokens

    def _after_custom(self, entry: Json) -> Self:
        data = entry.get("data")
        if entry.get("customType") != Seen.custom_type or not isinstance(data, dict):
            return self
        is_rewritten = data.get("isRewritten")
        return self if is_rewritten is None else self._replace(is_rewritten=bool(is_rewritten))


def warning(model: str, largest: int) -> str:
    return (
        f"The server of {model} drops old messages, so the model may lack any skill. The largest "
        f"input that it reported was {largest:,} tokens. Raise the server's window (for Ollama, "
        "OLLAMA_CONTEXT_LENGTH), and declare it as contextWindow in models.json."
    )
