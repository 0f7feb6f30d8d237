"""Notice a model that goes round in circles because we have made Pi keep too little.

Some jobs need several files in the context at once. If each compaction takes the first files away
before the model has read the last, it reads them again for ever. So Pi gets its own
keepRecentTokens back (SPEC.md, "Compaction values") when both of these hold:

- The model has only called `read` since the last compaction.
- Two of those calls repeat earlier ones whose results were compacted away.

That lasts until the model calls another tool, or the run ends. A model that reads a file again in
order to edit it therefore never counts.

Pi's own value may not be enough, if the job needs the very room that our texts take. The model is
stuck if it goes from one compaction to the next and reads nothing but such repeats. No text is
restored then, until the circle ends.
"""

from ...protocol import Json
from .calls import ToolCall
from .replay import time_of

REPEATS_THAT_SHOW_IT = 2


class CircleWatch:
    def __init__(self) -> None:
        self.is_circling = False
        self.is_stuck = False
        # When each read was last called, in milliseconds. A read is its path and its range.
        self._last_called: dict[str, float] = {}
        # The last compaction kept the entries from this time on.
        self._kept_since = 0.0
        # These three are counted from the last compaction.
        self._repeats = 0
        self._has_only_read = True
        self._has_read_anything_else = False

    def take_in(self, entry: Json) -> None:
        if entry.get("type") == "compaction":
            self._kept_since = time_of({"timestamp": entry.get("keptSince")}) or time_of(entry)
            self.is_stuck = self.is_circling and not self._has_read_anything_else
            self._repeats, self._has_only_read, self._has_read_anything_else = 0, True, False
        elif entry.get("type") == "message" and entry["message"].get("role") == "assistant":
            self._after_answer(entry["message"], time_of(entry))

    def _after_answer(self, answer: Json, time: float) -> None:
        if answer.get("stopReason") in ("error", "length"):
            return  # Pi may try again, in the same run.
        calls = [part for part in answer.get("content") or () if part.get("type") == "toolCall"]
        if not calls or answer.get("stopReason") == "aborted":
            self.is_circling = self.is_stuck = False
            self._repeats = 0
            return
        for call in calls:
            if call.get("name") == "read":
                self._after_read(ToolCall("read", call.get("arguments") or {}, ""), time)
            else:
                self.is_circling = self.is_stuck = self._has_only_read = False
        if self._has_only_read and self._repeats >= REPEATS_THAT_SHOW_IT:
            self.is_circling = True

    def _after_read(self, call: ToolCall, time: float) -> None:
        if not call.path:
            return  # An earlier sidecar has judged this entry, so it came without its arguments.
        read = f"{call.arguments.get('offset') or 1} {call.arguments.get('limit')} {call.path}"
        if self._last_called.get(read, time) < self._kept_since:
            self._repeats += 1
        else:
            self._has_read_anything_else = True
        self._last_called[read] = time
