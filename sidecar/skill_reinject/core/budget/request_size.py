"""How large a request is, by the usage that its own answers report.

A step is an answer and what follows it. The growth in reported input from one answer to the next
is that step's true size, with its reasoning, its images and its dense text. What no growth has
measured, such as the latest step, is estimated at the density of the steps that were.

The system prompt and the tools are in no step. They are measured by the first answer of the session
or since a compaction, whose reported input holds little else.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from ...protocol import Usage
from ..text import BYTES_PER_TOKEN

# No tokenizer is denser. A lower figure comes from text that we did not see.
LEAST_BYTES_PER_TOKEN = 1.2
# No system prompt is thinner. A higher figure comes from a server that left something out.
MOST_BYTES_PER_TOKEN = 5
# With no usage to go by, Pi sizes a request at this many characters a token to cap the answer.
PIS_CHARACTERS_PER_TOKEN = 3.5
# What a provider may add to a step in wrapping, and what it may count for one image.
WRAPPING_TOKENS, MOST_IMAGE_TOKENS = 200, 6_000
# In a smaller step, the wrapping outweighs the text.
LEAST_STEP_BYTES = 400
LEAST_SAMPLE_TOKENS = 1_000


class MessageSize(NamedTuple):
    """A message of the request."""

    size: int
    images: int = 0
    # Only an answer has these.
    usage: Usage | None = None
    follows_a_compaction: bool = False


@dataclass(slots=True)
class Step:
    usage: Usage
    answer_bytes: int = 0
    other_bytes: int = 0
    images: int = 0
    # None if the usage does not tell, or tells something absurd.
    growth: int | None = None


class Densities(NamedTuple):
    """Bytes for each of the provider's tokens, as they were measured before the last compaction."""

    messages: float = BYTES_PER_TOKEN
    # That of the system prompt and the tools. It is None until they have been measured.
    fixed: float | None = None


class RequestSize:
    def __init__(
        self,
        fixed_bytes: int,
        messages: Iterable[MessageSize],
        earlier: Densities,
        is_just_compacted: bool = False,
    ) -> None:
        """`fixed_bytes` is the size of the system prompt and the tools."""
        # What comes before the first answer is a step without one.
        steps = [Step(Usage())]
        self._steps = steps
        first_answer = 0
        for size, images, usage, follows_a_compaction in messages:
            if usage:
                steps[-1].growth = None if follows_a_compaction else _growth(steps[-1], usage)
                first_answer = len(steps) if follows_a_compaction else first_answer
                steps.append(Step(usage, answer_bytes=size))
            else:
                steps[-1].other_bytes += size
                steps[-1].images += images
        self.bytes = fixed_bytes + sum(step.answer_bytes + step.other_bytes for step in steps)
        self.bytes_per_token = _density(steps, earlier.messages)
        # Straight after a compaction, every answer's usage is that of a request which is gone.
        sample = 0 if is_just_compacted else first_answer
        self.fixed_density = self._fixed_density(fixed_bytes, sample, earlier.fixed)
        self.fixed_tokens = fixed_bytes / (self.fixed_density or BYTES_PER_TOKEN)
        self.tokens = self.fixed_tokens + sum(map(self._size_of, steps))

    @property
    def overcount(self) -> float:
        """How many times its true size Pi takes the request for, if Pi has no usage to go by."""
        return max(1, self.bytes / PIS_CHARACTERS_PER_TOKEN / max(1, self.tokens))

    @property
    def last_accepted(self) -> int:
        """An estimate of the request that got the last answer, for a server with no usage."""
        last = self._steps[-1]
        return (self.bytes - last.answer_bytes - last.other_bytes) // BYTES_PER_TOKEN

    def at_most(self, model: str) -> float:
        """Returns the most tokens that any tokenizer could make of the request."""
        last = self._steps[-1]
        if not last.usage.input or last.usage.model != model:
            images = sum(step.images for step in self._steps)
            return self.bytes / LEAST_BYTES_PER_TOKEN + images * MOST_IMAGE_TOKENS
        return last.usage.input + _most_growth(last)

    def _fixed_density(self, fixed_bytes: int, answer: int, earlier: float | None) -> float | None:
        """Measures the system prompt and the tools by the input that this step's answer reports."""
        reported = self._steps[answer].usage.input
        if not reported or not fixed_bytes:
            return earlier
        estimate = fixed_bytes / BYTES_PER_TOKEN
        others = sum(map(self._size_of, self._steps[:answer]))
        if earlier and others > estimate:
            return earlier  # Most of that request was something else, so it is a poor sample.
        density = BYTES_PER_TOKEN * (estimate + others) / reported
        return density if LEAST_BYTES_PER_TOKEN <= density <= MOST_BYTES_PER_TOKEN else earlier

    def _size_of(self, step: Step) -> float:
        if step.growth is not None:
            return step.growth
        answer = step.usage.output or step.answer_bytes / self.bytes_per_token
        return answer + step.other_bytes / self.bytes_per_token


def _most_growth(step: Step) -> float:
    answer = step.usage.output or step.answer_bytes / LEAST_BYTES_PER_TOKEN
    text = step.other_bytes / LEAST_BYTES_PER_TOKEN
    return answer + text + WRAPPING_TOKENS + step.images * MOST_IMAGE_TOKENS


def _growth(step: Step, following: Usage) -> int | None:
    growth = following.input - step.usage.input
    if not step.usage.input or following.model != step.usage.model:
        return None  # There are no two counts by one tokenizer.
    if not 0 < growth <= _most_growth(step):
        return None  # A pruner has cut something, or text was added that we did not see.
    return growth


def _density(steps: list[Step], last_density: float) -> float:
    """Returns the bytes for each token, measured on the results whose growth is known.

    An answer's own tokens are left out, since they may be reasoning that we never see.
    """
    sample_bytes = sample_tokens = 0
    for step in steps:
        if step.growth is None or step.images or step.other_bytes < LEAST_STEP_BYTES:
            continue
        tokens = step.growth - step.usage.output
        if tokens > 0:
            sample_bytes += step.other_bytes
            sample_tokens += tokens
    density = sample_bytes / sample_tokens if sample_tokens >= LEAST_SAMPLE_TOKENS else last_density
    return min(BYTES_PER_TOKEN, max(LEAST_BYTES_PER_TOKEN, density))
