"""Notice a model that goes round in circles because we have made Pi keep too little.

Some jobs need several files in the context at once. If each compaction takes the first files away
before the model has read the last, it reads them again for ever. So Pi gets its own
keepRecentTokens back (SPEC.md, "Compaction values") when both of these hold:

- The model has only called `read` since the last compaction.
- Two of those calls repeat earlier ones whose results were compacted away.

That lasts until the model calls another tool, or the run ends. A model that reads a file again in
order to edit it therefore never counts.
"""

from ...protocol import Json
from .calls import ToolCall
from .replay import time_of

REPEATS_THAT_SHOW_IT = 2


class CircleWatch:
    def __init__(self) -> None:
        self.is_circling = False
        # When each read was last called, in milliseconds. A read is its path and its range.
        self._last_called: dict[str, float] = {}
        # The last compaction kept the entries from this time on.
        self._kept_since = 0.0
        # These two are counted from the last compaction.
        self._repeats = 0
        self._has_only_read = True

    def take_in(self, entry: Json) -> None:
        if entry.get("type") == "compaction":
            self._kept_since = time_of({"timestamp": entry.get("keptSince")}) or time_of(entry)
            self._repeats, self._has_only_read = 0, True
        elif entry.get("type") == "message" and entry["message"].get("role") == "assistant":
            self._after_answer(entry["message"], time_of(entry))

    def _after_answer(self, answer: Json, time: float) -> None:
        if answer.get("stopReason") in ("error", "length"):
            return  # Pi may try again, in the same run.
        calls = [part for part in answer.get("content") or () if part.get("type") == "toolCall"]
        if not calls or answer.get("stopReason") == "aborted":
            self.is_circling, self._repeats = False, 0
            return
        for call in calls:
            if call.get("name") == "read":
                self._after_read(ToolCall("read", call.get("arguments") or {}, ""), time)
            else:
                self.is_circling = self._has_only_read = False
        if self._has_only_read and self._repeats >= REPEATS_THAT_SHOW_IT:
            self.is_circling = True

    def _after_read(self, call: ToolCall, time: float) -> None:
        if not call.path:
            return  # An earlier sidecar has judged this entry, so it came without its arguments.
        read = f"{call.arguments.get('offset') or 1} {call.arguments.get('limit')} {call.path}"
        if self._last_called.get(read, time) < self._kept_since:
            self._repeats += 1
        self._last_called[read] = time
