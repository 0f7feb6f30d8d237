"""Read what happened in a run from the events that Pi printed in JSON mode."""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..core.tracking.replay import text_of


class Transcript(NamedTuple):
    # The last words that the model said to each prompt.
    answers: list[str]
    # A request that failed, and that Pi did not retry with success.
    error: str | None


def read_transcript(events: Path) -> Transcript:
    answers: list[str] = []
    failed_answer = failed_summary = None
    with events.open(encoding="utf-8", errors="replace") as lines:
        for line in lines:
            with suppress(ValueError, KeyError, TypeError):
                event = json.loads(line)
                if event["type"] == "compaction_end":
                    failed_summary = event.get("errorMessage")
                if event["type"] != "message_end":
                    continue
                message = event["message"]
                if message["role"] == "user":
                    if failed_answer:
                        break
                    answers.append("")
                elif message["role"] == "assistant" and answers:
                    # A failed summary matters only if another answer follows it.
                    if failed_summary:
                        return Transcript(answers, failed_summary)
                    answers[-1] = text_of(message["content"])
                    failed = message["stopReason"] == "error"
                    failed_answer = message.get("errorMessage", "error") if failed else None
    return Transcript(answers, failed_answer)
