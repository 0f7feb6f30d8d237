"""What the provider's answers say about sizes: what it takes, and how it counts tokens."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from ...protocol import Json
from ...stored import Ceiling
from ..text import BYTES_PER_TOKEN

# No tokenizer is denser. A lower figure comes from text that we did not see.
LEAST_BYTES_PER_TOKEN = 1.2
# In a smaller step, the provider's own wrapping outweighs the text.
LEAST_STEP_BYTES = 400
LEAST_SAMPLE_TOKENS = 1_000
# Older steps fade, so that the sample is about what a compaction keeps.
SAMPLE_TOKENS = 20_000
_ABOUT_BYTES = re.compile(
    r"request_too_large|\bbytes\b|(body|entity|payload).{0,20}too large", re.I
)


class Sizes(NamedTuple):
    """A fold over the branch, like the ledger. Tokens are the provider's own."""

    selected_model: str = ""
    # By model, the largest request that it has taken: ever, and since the last ceiling.
    largest: Mapping[str, int] = {}
    largest_since_ceiling: Mapping[str, int] = {}
    # The names of the model that refused the last request as too long.
    refused_by: tuple[str, ...] = ()
    # That request's size, or 0 if it is unknown.
    refused_tokens: int = 0
    # The last request's size, or 0 if the context has done more than grow since then.
    last_tokens: int = 0
    bytes_since: int = 0
    sample_bytes: float = 0
    sample_tokens: float = 0

    @property
    def bytes_per_token(self) -> float:
        if self.sample_tokens < LEAST_SAMPLE_TOKENS:
            return BYTES_PER_TOKEN
        return min(BYTES_PER_TOKEN, self.sample_bytes / self.sample_tokens)

    @property
    def next_request(self) -> int:
        """The last request and what has been added since, or 0 if that is unknown."""
        return self.last_tokens and self.last_tokens + int(self.bytes_since / self.bytes_per_token)

    def step(self, entry: Json) -> "Sizes":
        if "bytes" not in entry:
            return self._with_other(entry)
        message = entry.get("message", {})
        sizes = self._with_answer(message) if message.get("role") == "assistant" else self
        return sizes._replace(bytes_since=sizes.bytes_since + int(entry["bytes"]))

    def _with_other(self, entry: Json) -> "Sizes":
        """Anything but a message may have changed the request in some other way than growth."""
        sizes = self._replace(last_tokens=0)
        if entry.get("type") == "model_change":
            return sizes._replace(selected_model=f"{entry['provider']}/{entry['modelId']}")
        if entry.get("type") == "compaction":
            return sizes._replace(refused_by=())
        if entry.get("customType") == Ceiling.custom_type:
            return sizes._replace(largest_since_ceiling={})
        return sizes

    def _with_answer(self, message: Json) -> "Sizes":
        # An answer can carry another name than was selected: an alias's target, a router's choice.
        names = (self.selected_model, str(message.get("model")))
        if message.get("stopReason") in ("error", "aborted"):
            refused_by = names if _is_refused_for_tokens(message) else ()
            return self._replace(refused_by=refused_by, refused_tokens=self.next_request)
        tokens = int(message.get("inputTokens") or 0)
        return self._sampled(tokens)._replace(
            largest=_raised(self.largest, names, tokens),
            largest_since_ceiling=_raised(self.largest_since_ceiling, names, tokens),
            refused_by=(),
            last_tokens=tokens,
            bytes_since=0,
        )

    def _sampled(self, tokens: int) -> "Sizes":
        growth = tokens - self.last_tokens
        if not self.last_tokens or growth <= 0 or self.bytes_since < LEAST_STEP_BYTES:
            return self
        if self.bytes_since / growth < LEAST_BYTES_PER_TOKEN:
            return self
        fading = SAMPLE_TOKENS / (SAMPLE_TOKENS + growth)
        return self._replace(
            sample_bytes=self.sample_bytes * fading + self.bytes_since,
            sample_tokens=self.sample_tokens * fading + growth,
        )


def _raised(largest: Mapping[str, int], names: tuple[str, ...], tokens: int) -> Mapping[str, int]:
    return {**largest, **{name: tokens for name in names if tokens > largest.get(name, 0)}}


def _is_refused_for_tokens(message: Json) -> bool:
    """Pi also calls it an overflow when a request has too many bytes, as images cause."""
    error = str(message.get("errorMessage"))
    about_bytes = _ABOUT_BYTES.search(error) and "token" not in error.lower()
    return bool(message.get("isOverflow")) and not about_bytes
