"""What the runs of an experiment will cost, roughly, before any is made."""

from itertools import accumulate

from ..core.text import byte_length, tokens
from ..pi_process import PiModel
from .design import Design, Task

# Guesses, in tokens: Pi's system prompt with its tools, an answer, and a summary.
SYSTEM_TOKENS, ANSWER_TOKENS, SUMMARY_TOKENS = 1_500, 100, 600


def estimate(design: Design, model: PiModel, runs: int) -> str | None:
    """None if the model has no prices."""
    if not (model.input_price or model.output_price):
        return None
    read, written = _tokens_of_a_run(design.task)
    cost = runs * (read * model.input_price + written * model.output_price) / 1e6
    amount = f"${cost:,.2f}" if cost >= 0.01 else "a cent"
    if design.task.questions:
        return f"That costs roughly {amount}, or less with a prompt cache."
    return f"The prompts alone cost roughly {amount}. Each tool call adds a request to that."


def _tokens_of_a_run(task: Task) -> tuple[int, int]:
    """Input and output, with one request for each prompt, and one summary."""
    prompts = [*task.prompts, *(question.prompt for question in task.questions)]
    start = SYSTEM_TOKENS + (tokens(task.skill.stat().st_size) if task.skill else 0)
    steps = (tokens(byte_length(prompt)) + ANSWER_TOKENS for prompt in prompts)
    requests = [start + grown for grown in accumulate(steps)]
    return sum(requests) + requests[-1] // 2, ANSWER_TOKENS * len(prompts) + SUMMARY_TOKENS
