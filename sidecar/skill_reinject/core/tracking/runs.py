"""How far the conversation has come: its runs, its answers and what the user has typed."""

from typing import NamedTuple, Self

from ...stored import MessageId
from ..mentions import markdown_phrases
from ..text import clipped

PROMPT_LENGTH = 600
MAX_NAMED_FILES = 20


class Runs(NamedTuple):
    # Runs are counted by the prompts that start them. A steering message does not start one.
    started: int = 0
    is_over: bool = True
    # Of the current run.
    prompt: str = ""
    prompt_message: MessageId | None = None
    # The state's step when that came.
    prompt_step: int = 0
    # The latest phrases of the user's that end in the name of a Markdown file.
    named_files: tuple[str, ...] = ()
    has_unanswered_prompt: bool = False
    last_answer: MessageId | None = None
    # Since the last compaction.
    answers: int = 0

    @property
    def current(self) -> int:
        """What is loaded between two runs belongs to the next."""
        return self.started + self.is_over

    def with_prompt(self, text: str, message: MessageId, step: int) -> Self:
        named = (*self.named_files, *markdown_phrases(text))[-MAX_NAMED_FILES:]
        runs = self._replace(has_unanswered_prompt=True, named_files=named)
        if not self.is_over:
            return runs
        prompt = clipped(text, PROMPT_LENGTH)
        return runs._replace(
            started=self.started + 1,
            is_over=False,
            prompt=prompt,
            prompt_message=message,
            prompt_step=step,
        )

    def with_answer(self, message: MessageId, stop_reason: object, called_a_tool: bool) -> Self:
        if stop_reason == "error":
            return self  # Pi may try again, in the same run.
        if stop_reason == "aborted":
            return self._replace(is_over=True)
        return self._replace(
            last_answer=message,
            has_unanswered_prompt=False,
            answers=self.answers + 1,
            is_over=self.is_over or not called_a_tool,
        )
