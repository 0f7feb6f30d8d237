"""How far the conversation has come: its runs, its answers and what the user has typed.

A run starts with a prompt, and ends with an answer that calls no tool. A message that the user
sends in the middle of one steers it, and starts no other.
"""

from typing import NamedTuple, Self

from ...stored import MessageId
from .. import mentions
from ..text import clipped

PROMPT_LENGTH = 600
MAX_NAMED_FILES = 20


class Runs(NamedTuple):
    started: int = 0
    is_over: bool = True

    # The prompt of the current run, its message, and the session's step when it came.
    prompt: str = ""
    prompt_message: MessageId | None = None
    prompt_step: int = 0
    # What follows each `/skill:` that the user has typed in this run.
    skill_commands: frozenset[str] = frozenset()
    # The latest phrases of the user's that end in the name of a Markdown file.
    named_files: tuple[str, ...] = ()
    has_unanswered_prompt: bool = False

    last_answer: MessageId | None = None
    last_answer_step: int = 0
    # Since the last compaction.
    answers: int = 0

    @property
    def current(self) -> int:
        """What is loaded between two runs belongs to the next."""
        return self.started + 1 if self.is_over else self.started

    def with_prompt(self, text: str, message: MessageId, step: int) -> Self:
        runs = self
        if self.is_over:
            runs = self._replace(
                started=self.started + 1,
                is_over=False,
                prompt=clipped(text, PROMPT_LENGTH),
                prompt_message=message,
                prompt_step=step,
                skill_commands=frozenset(),
            )
        return runs._replace(
            has_unanswered_prompt=True,
            skill_commands=runs.skill_commands.union(mentions.skill_commands(text)),
            named_files=(*runs.named_files, *mentions.markdown_phrases(text))[-MAX_NAMED_FILES:],
        )

    def with_answer(
        self, message: MessageId, step: int, stop_reason: object, called_a_tool: bool
    ) -> Self:
        if stop_reason == "error":
            return self  # Pi may try again, in the same run.
        if stop_reason == "aborted":
            return self._replace(is_over=True)
        return self._replace(
            last_answer=message,
            last_answer_step=step,
            has_unanswered_prompt=False,
            answers=self.answers + 1,
            is_over=self.is_over or not called_a_tool,
        )
