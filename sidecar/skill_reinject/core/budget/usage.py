"""What a branch has shown of its models' limits: what they took, refused, and compacted."""

import re
from collections.abc import Mapping
from typing import NamedTuple, Self

from ...protocol import Json
from ...stored import LearnedLimit, Report, Restore
from ..text import BYTES_PER_TOKEN

# Two compactions with no more answers than this between them may be a loop.
BACK_TO_BACK_ANSWERS = 2
# More than one request holds, even where Pi compacts at every turn.
MAX_FIRST_ANSWERS = 100
# The last is GitHub Copilot's wording. A bare 413 can be about tokens.
_ABOUT_BYTES = re.compile(
    r"request_too_large|\bbytes\b|(body|entity|payload).{0,20}too large|failed to parse request",
    re.IGNORECASE,
)


class Refusal(NamedTuple):
    """The last request failed as too long, or its answer was cut off."""

    models: tuple[str, ...]
    # Of a cut answer. Pi takes one that is under the model's longest for an overflow.
    output_tokens: int | None = None


class UsageStats(NamedTuple):
    selected_model: str = ""
    # By model, the largest request that it has taken: ever, and since the last ceiling.
    largest: Mapping[str, int] = {}
    largest_since_ceiling: Mapping[str, int] = {}
    refusal: Refusal | None = None
    has_failed: bool = False
    # False once an answer has come without usage.
    reports_usage: bool = True
    # How many compactions ago another extension last edited the context; None if it never has.
    edited_ago: int | None = None
    # The times of the answers that came first after a compaction. Their growth is no step's size.
    first_answers: tuple[float, ...] = ()
    bytes_per_token: float = BYTES_PER_TOKEN
    # Since the last compaction.
    answers: int = 0
    has_restore: bool = False
    # The sizes at the last compaction and at the one before, if the two came back to back.
    compacted_at: int = 0
    also_compacted_at: int = 0

    @property
    def hides_our_text(self) -> bool:
        """Pi then counts only its stored messages, and our text is in none of them."""
        return not self.reports_usage or self.edited_ago in (0, 1)

    def step(self, entry: Json) -> Self:
        kind, message = entry.get("type"), entry.get("message", {})
        if kind == "message":
            return self._with_answer(message) if message.get("role") == "assistant" else self
        if kind == "model_change":
            return self._replace(selected_model=f"{entry['provider']}/{entry['modelId']}")
        if kind == "compaction":
            size = entry.get("tokensBefore")
            return self._with_compaction(size if type(size) is int else 0)
        # Pi itself edits a failed answer out of the context.
        if kind == "context_edit" and not self.has_failed:
            return self._replace(edited_ago=0)
        if entry.get("customType") == LearnedLimit.custom_type:
            return self._replace(largest_since_ceiling={})
        if entry.get("customType") == Restore.custom_type:
            return self._replace(has_restore=True)
        if entry.get("customType") == Report.custom_type:
            measured = entry["data"].get("bytesPerToken")
            return self._replace(bytes_per_token=float(measured or BYTES_PER_TOKEN))
        return self

    def _with_compaction(self, size: int) -> Self:
        is_back_to_back = self.has_restore and self.answers <= BACK_TO_BACK_ANSWERS
        return self._replace(
            refusal=None,
            edited_ago=None if self.edited_ago is None else self.edited_ago + 1,
            answers=0,
            has_restore=False,
            compacted_at=size,
            also_compacted_at=self.compacted_at if is_back_to_back else 0,
        )

    def _with_answer(self, message: Json) -> Self:
        # An answer can carry another name than was selected: an alias's target, a router's choice.
        names = (self.selected_model, str(message.get("model")))
        if message.get("stopReason") == "length":
            cut = Refusal(names, int(message.get("outputTokens") or 0))
            return self._replace(refusal=cut, has_failed=True)
        if message.get("stopReason") in ("error", "aborted"):
            refusal = Refusal(names) if _is_refused_for_tokens(message) else None
            return self._replace(refusal=refusal, has_failed=True)
        tokens = int(message.get("inputTokens") or 0)
        first = () if self.answers else (float(message.get("timestamp") or 0),)
        return self._replace(
            first_answers=(*self.first_answers, *first)[-MAX_FIRST_ANSWERS:],
            largest=_raised(self.largest, names, tokens),
            largest_since_ceiling=_raised(self.largest_since_ceiling, names, tokens),
            refusal=None,
            has_failed=False,
            reports_usage=tokens > 0,
            answers=self.answers + 1,
        )


def _raised(largest: Mapping[str, int], names: tuple[str, ...], tokens: int) -> Mapping[str, int]:
    return {**largest, **{name: tokens for name in names if tokens > largest.get(name, 0)}}


def _is_refused_for_tokens(message: Json) -> bool:
    """Pi also calls it an overflow when a request has too many bytes, as images cause."""
    error = str(message.get("errorMessage"))
    about_bytes = _ABOUT_BYTES.search(error) and "token" not in error.lower()
    return bool(message.get("isOverflow")) and not about_bytes
