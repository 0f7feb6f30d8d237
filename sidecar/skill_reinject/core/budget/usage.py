"""What a branch's entries show of its models' limits: what they took, refused and compacted."""

import re
from collections.abc import Mapping
from typing import NamedTuple, Self

from ...protocol import Json
from ...stored import LearnedLimit, Report, Restore, Seen
from ..text import BYTES_PER_TOKEN
from . import true_window
from .request_size import Densities

# Two compactions with no more answers than this between them may be a loop.
BACK_TO_BACK_ANSWERS = 2
# More than one request holds, even where Pi compacts at every turn.
MAX_FIRST_ANSWERS = 100
# The last is GitHub Copilot's wording. A bare 413 can be about tokens.
_ABOUT_BYTES = re.compile(
    r"request_too_large|\bbytes\b|(body|entity|payload).{0,20}too large|failed to parse request",
    re.IGNORECASE,
)


class CutAnswer(NamedTuple):
    """The sizes that the provider reported for an answer that stopped for its length."""

    input: int
    output: int


class Overflow(NamedTuple):
    """The last request was refused as too long, or its answer was cut."""

    # The model's name as it was selected, and as the answer gives it.
    models: tuple[str, ...]
    cut_answer: CutAnswer | None = None


class UsageStats(NamedTuple):
    selected_model: str = ""
    # By model, the largest request that it has taken: ever, and since a limit was last learned.
    largest: Mapping[str, int] = {}
    largest_since_limit: Mapping[str, int] = {}
    overflow: Overflow | None = None
    # By model, the server's words when it last refused a request as too long.
    refusals: Mapping[str, str] = {}
    # By model, the time in milliseconds at which a refusal last stated its window, and that window.
    stated_windows: Mapping[str, tuple[float, int]] = {}
    has_last_answer_failed: bool = False
    # False if the last answer came without usage.
    reports_usage: bool = True
    # The times of the answers that came first after a compaction. Their growth is no step's size.
    first_answers: tuple[float, ...] = ()
    densities: Densities = Densities()
    # These two are counted from the last compaction.
    answers: int = 0
    has_restore: bool = False
    # The sizes at the last compaction and at the one before, if the two came back to back.
    compacted_at: int = 0
    also_compacted_at: int = 0

    def after(self, entry: Json) -> Self:
        if entry.get("type") == "message" and entry["message"].get("role") == "assistant":
            return self._after_answer(entry["message"])
        kind, custom_type = entry.get("type"), entry.get("customType")
        if kind == "model_change":
            return self._replace(selected_model=f"{entry['provider']}/{entry['modelId']}")
        if kind == "compaction":
            size = entry.get("tokensBefore")
            return self._after_compaction(size if type(size) is int else 0)
        if custom_type == LearnedLimit.custom_type:
            return self._replace(largest_since_limit={})
        if custom_type == Restore.custom_type:
            return self._replace(has_restore=True)
        if custom_type == Report.custom_type:
            measured = float(entry["data"].get("bytesPerToken") or BYTES_PER_TOKEN)
            return self._replace(densities=self.densities._replace(messages=measured))
        if custom_type == Seen.custom_type and (fixed := entry["data"].get("fixedBytesPerToken")):
            return self._replace(densities=self.densities._replace(fixed=float(fixed)))
        return self

    def _after_compaction(self, size: int) -> Self:
        is_back_to_back = self.has_restore and self.answers <= BACK_TO_BACK_ANSWERS
        return self._replace(
            overflow=None,
            answers=0,
            has_restore=False,
            compacted_at=size,
            also_compacted_at=self.compacted_at if is_back_to_back else 0,
        )

    def _after_answer(self, answer: Json) -> Self:
        # An answer can carry another name than was selected: an alias's target, a router's choice.
        models = (self.selected_model, str(answer.get("model")))
        stop_reason = answer.get("stopReason")
        if stop_reason in ("error", "aborted"):
            failed = self._replace(overflow=None, has_last_answer_failed=True)
            if window := true_window.stated_in(str(answer.get("errorMessage"))):
                stated = dict.fromkeys(models, (float(answer.get("timestamp") or 0), window))
                failed = failed._replace(stated_windows={**self.stated_windows, **stated})
            if not _is_refused_for_tokens(answer):
                return failed
            refusals = {**self.refusals, **dict.fromkeys(models, str(answer.get("errorMessage")))}
            return failed._replace(overflow=Overflow(models), refusals=refusals)

        input_tokens = int(answer.get("inputTokens") or 0)
        accepted = self._replace(
            largest=_raised(self.largest, models, input_tokens),
            largest_since_limit=_raised(self.largest_since_limit, models, input_tokens),
        )
        if stop_reason == "length":
            cut = CutAnswer(input_tokens, int(answer.get("outputTokens") or 0))
            return accepted._replace(overflow=Overflow(models, cut), has_last_answer_failed=True)

        first_answers = self.first_answers
        if self.answers == 0:
            first_answers = (*first_answers, float(answer.get("timestamp") or 0))
        return accepted._replace(
            first_answers=first_answers[-MAX_FIRST_ANSWERS:],
            overflow=None,
            has_last_answer_failed=False,
            reports_usage=input_tokens > 0,
            answers=self.answers + 1,
        )


def _raised(largest: Mapping[str, int], models: tuple[str, ...], tokens: int) -> Mapping[str, int]:
    raised = dict(largest)
    for model in models:
        raised[model] = max(tokens, largest.get(model, 0))
    return raised


def _is_refused_for_tokens(answer: Json) -> bool:
    """Whether the server refused the request for its tokens.

    Pi also calls it an overflow when a request has too many bytes, as images can cause.
    """
    if not answer.get("isOverflow"):
        return False
    error = str(answer.get("errorMessage"))
    if "token" in error.lower():
        return True
    return not _ABOUT_BYTES.search(error)
