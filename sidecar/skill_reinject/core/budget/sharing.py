"""How a model's window is shared, worked out from plain numbers (SPEC.md, "Budget").

This module is the budget's one home. The restore, our compaction values, the early warning, `list`
and `doctor` all read from it. Every size is in the provider's tokens.

After a compaction, a window of 32,768 tokens looks like this:

    0                                                        threshold: 24,576     32,768
    | system prompt | tools | summary | kept messages |      room      |    reserve    |
    |     2,200     |  700  |  1,000  |     4,096     |     16,580     |     8,192     |

Our text may take half of the room, so that the work has the other half before Pi compacts again.
Our own sentences come out of the room first. If they take 300 tokens, the budget for the texts is
(16,580 - 300) / 2 = 8,140.

Three rules complete this:

1. A request can hold more messages than a compaction keeps, as when the last tool result is very
   large. That excess goes at the next compaction, so it does not shrink the budget.
2. With our text, a request must still leave 6,144 tokens of the window for the answer. This ceiling
   counts the excess too.
3. If the skills would not fit, Pi is made to keep fewer messages. Two tokens fewer make room for
   one token of a skill.
"""

from typing import NamedTuple

from ...settings import PiCompaction

# Pi caps an answer at the window less the request and this margin.
PIS_ANSWER_MARGIN = 4_096
# With less of the window left than this, Pi cuts ordinary answers short.
ROOM_FOR_AN_ANSWER = PIS_ANSWER_MARGIN + 2_048

# Below these windows, no values leave room for a skill. Above them, Pi's defaults usually do.
SMALL_WINDOWS = range(16_000, 64_000)
# What Pi's defaults leave between the kept messages and the threshold, in a window of 64,000.
WORKING_ROOM = 28_000
# A summary is taken to be this large until the session has had one.
USUAL_SUMMARY_TOKENS = 1_000
USUAL_SKILL_TOKENS = 2_000
# A lowered keepRecentTokens leaves this much to spare, as the next summary may be longer. The value
# moves in steps, so that it does not change with each request.
SPARE_TOKENS, KEEP_STEP = 1_000, 500


class Contents(NamedTuple):
    """What a request holds without our text."""

    system_prompt: float = 0
    tools: float = 0
    # It is 0 before the first compaction.
    summary: float = 0
    # All other messages, with what the server counts beside their text, such as hidden reasoning.
    messages: float = 0
    # Pi decides what to keep by a count of its own, at four characters a token. These are the
    # messages by that count, and the provider's tokens of text for each token that Pi counts.
    pis_count: float = 0
    text_per_pis_token: float = 1

    @property
    def hidden(self) -> float:
        """The part of `messages` that is not their text."""
        return max(0, self.messages - self.pis_count * self.text_per_pis_token)


class Shares(NamedTuple):
    """Where the window goes in one request, before our text is added."""

    window: int
    reserve: int
    system_prompt: float
    tools: float
    summary: float
    kept: float
    # The messages beyond those that a compaction keeps.
    excess: float = 0
    # Pi takes the request for this many times its true size when it caps the answer.
    overcount: float = 1

    @property
    def threshold(self) -> int:
        """The size of a request at which Pi compacts."""
        return self.window - self.reserve

    @property
    def request(self) -> float:
        return self.system_prompt + self.tools + self.summary + self.kept + self.excess

    @property
    def room(self) -> float:
        """What our text and the new work share before Pi compacts again."""
        return self.threshold - (self.request - self.excess)

    @property
    def room_under_the_ceiling(self) -> float:
        """The most that may be added to this very request."""
        return ceiling(self.window) / self.overcount - self.request

    def half_of_the_room(self, wording: float) -> float:
        """Returns the budget for texts, if our own sentences take `wording`."""
        return (self.room - wording) / 2

    def shortfall(self, texts: float, wording: float) -> float:
        """Returns how many tokens of kept messages must go for these texts to fit.

        It is negative if they fit with room to spare.
        """
        for_half_the_room = 2 * texts + wording - self.room
        for_the_ceiling = texts + wording - self.room_under_the_ceiling
        return max(for_half_the_room, for_the_ceiling)


def ceiling(window: int) -> int:
    """Returns the size of the largest request that may hold our text."""
    return window - ROOM_FOR_AN_ANSWER


def now(window: int, values: PiCompaction, contents: Contents, overcount: float) -> Shares:
    """Returns the shares of the request that has these contents."""
    beyond_what_is_kept = max(0, contents.pis_count - values.keep_recent_tokens)
    excess = min(contents.messages, beyond_what_is_kept * contents.text_per_pis_token)
    return Shares(
        window=window,
        reserve=values.reserve_tokens,
        system_prompt=contents.system_prompt,
        tools=contents.tools,
        summary=contents.summary,
        kept=contents.messages - excess,
        excess=excess,
        overcount=overcount,
    )


def after_a_compaction(
    window: int, values: PiCompaction, contents: Contents, overcount: float
) -> Shares:
    """Returns the shares that the first request after the next compaction is likely to have."""
    keep = values.keep_recent_tokens
    share_that_is_kept = min(1, keep / max(1, contents.pis_count))
    return Shares(
        window=window,
        reserve=values.reserve_tokens,
        system_prompt=contents.system_prompt,
        tools=contents.tools,
        summary=contents.summary or USUAL_SUMMARY_TOKENS,
        kept=keep * contents.text_per_pis_token + contents.hidden * share_that_is_kept,
        overcount=overcount,
    )


# The values by which Pi compacts. One that the user has set always stays.


def usual_values(loaded: PiCompaction, window: int) -> PiCompaction:
    """Returns the values for this window while the skills in use fit.

    Pi reserves 16,384 tokens and keeps 20,000, whatever the window. At 32,768, the request after a
    compaction would be past the threshold already, and Pi would compact at every turn.
    """
    if window not in SMALL_WINDOWS:
        return loaded
    values = loaded
    if values.reserve_source == "pi":
        reserve = max(window // 4, ROOM_FOR_AN_ANSWER)
        values = values.model_copy(update={"reserve_tokens": reserve, "reserve_source": "fitted"})
    return keeping_at_most(values, window - values.reserve_tokens - WORKING_ROOM, window)


def keeping_at_most(values: PiCompaction, keep: int, window: int) -> PiCompaction:
    """Lowers keepRecentTokens, but never below an eighth of the window."""
    if values.keep_source == "user" or window < SMALL_WINDOWS.start:
        return values
    keep = max(keep, window // 8)
    if keep >= values.keep_recent_tokens:
        return values
    return values.model_copy(update={"keep_recent_tokens": keep, "keep_source": "fitted"})


def making_room(values: PiCompaction, shares: Shares, texts: float, wording: float) -> PiCompaction:
    """Returns values under which these texts fit. `shares` is the forecast for `values`."""
    shortfall = shares.shortfall(texts, wording) + SPARE_TOKENS
    if texts <= 0 or shortfall <= 0 or shares.kept <= 0:
        return values
    keep = int(values.keep_recent_tokens * (1 - shortfall / shares.kept))
    return keeping_at_most(values, keep - keep % KEEP_STEP, shares.window)
