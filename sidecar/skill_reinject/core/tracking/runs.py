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
MAX_TYPED_MESSAGES = 20


class Typed(NamedTuple):
    """A message of the user's, without its skill blocks."""

    message: MessageId
    text: str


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
    # The prompt of the run in progress, and the latest messages that steered it.
    typed: tuple[Typed, ...] = ()
    # The last answer was an error. If a prompt comes next, Pi has given that run up.
    has_failed: bool = False

    last_answer: MessageId | None = None
    last_answer_step: int = 0
    # Since the last compaction.
    answers: int = 0

    @property
    def current(self) -> int:
        """The number of the run in progress. What is loaded between runs belongs to the next."""
        return self.started + 1 if self.is_over else self.started

    def with_prompt(self, typed: Typed, skills: list[str], step: int) -> Self:
        """Takes in a message of the user's. `skills` has the names of its skill blocks."""
        # As it was typed: a summariser needs that, and not a skill's first lines.
        text = "".join(f"/skill:{name} " for name in skills) + typed.text
        earlier = () if self.is_over or self.has_failed else self.typed
        runs = self._replace(typed=(*earlier[:1], *earlier[1:][-MAX_TYPED_MESSAGES:], typed))
        if self.is_over:
            runs = runs._replace(
                started=self.started + 1,
                is_over=False,
                prompt=clipped(text, PROMPT_LENGTH),
                prompt_message=typed.message,
                prompt_step=step,
                skill_commands=frozenset(),
            )
        return runs._replace(
            has_unanswered_prompt=True,
            has_failed=False,
            skill_commands=runs.skill_commands.union(mentions.skill_commands(text)),
            named_files=(*runs.named_files, *mentions.markdown_phrases(text))[-MAX_NAMED_FILES:],
        )

    def with_answer(
        self, message: MessageId, step: int, stop_reason: object, called_a_tool: bool
    ) -> Self:
        if stop_reason == "error":
            return self._replace(has_failed=True)  # Pi may try again, in the same run.
        if stop_reason == "aborted":
            return self._replace(is_over=True, typed=())
        # Pi may also compact and try again after an answer that was cut.
        goes_on = called_a_tool or stop_reason == "length"
        return self._replace(
            typed=self.typed if goes_on else (),
            has_failed=False,
            last_answer=message,
            last_answer_step=step,
            has_unanswered_prompt=False,
            answers=self.answers + 1,
            is_over=self.is_over or not called_a_tool,
        )
