"""The room in this session's model: its limits, its compaction values, and how it is shared.

core/budget works from plain numbers. This module gathers those numbers from one request.
"""

from collections.abc import Sequence
from functools import cached_property

from ...settings import PiCompaction
from ..budget import sharing
from ..budget.limits import ContextLimits
from ..budget.outlook import Demand, Outlook
from ..budget.request_size import RequestSize
from ..budget.sharing import Contents, Shares
from ..budget.usage import UsageStats
from ..text import byte_length
from ..tracking.item import Item
from . import rules, spending
from .decision import Decision, Naming
from .request import Request


class Room:
    def __init__(
        self,
        request: Request,
        usage: UsageStats,
        limits: ContextLimits,
        loaded: PiCompaction,
        items: Sequence[Item],
        users_request: Sequence[str],
        *,
        may_fit: bool,
        is_circling: bool,
    ) -> None:
        """`loaded` has Pi's values. `may_fit` says whether we may replace its defaults."""
        self._request = request
        self._usage = usage
        self._unmeasured_limits = limits
        self._loaded = loaded
        self._items = items
        self._users_request = users_request
        self._may_fit = may_fit
        self._is_circling = is_circling

    @cached_property
    def size(self) -> RequestSize:
        """The size of the request, with the restores that it holds."""
        return self._request.measure(self._usage)

    @cached_property
    def limits(self) -> ContextLimits:
        return self._unmeasured_limits._replace(bytes_per_token=self.size.bytes_per_token)

    @cached_property
    def outlook(self) -> Outlook:
        """What the next compaction will leave, under the values that we have chosen for it."""
        limits = self.limits._replace(is_stuck=False)  # That ends with the job at hand.
        outlook = Outlook(limits, self._contents, self._demand(), self._loaded)
        return outlook.fitted() if self._may_fit else outlook

    @property
    def has_lowered_keep(self) -> bool:
        return self.outlook.values.keep_source == "fitted"

    @property
    def values(self) -> PiCompaction:
        """The values by which Pi compacts, once the shim has applied them."""
        values = self.outlook.values
        if not self._is_circling:
            return values
        pis_own = self._loaded.model_dump(
            include={"keep_recent_tokens", "keep_source"}, by_alias=False
        )
        return values.model_copy(update=pis_own)

    @cached_property
    def shares(self) -> Shares:
        """How the window is shared in this request, without the texts that we have restored."""
        overcount = self.size.overcount if self.limits.is_sized_by_characters else 1
        return sharing.now(self.limits.window, self.values, self._contents, overcount)

    @cached_property
    def restored_tokens(self) -> float:
        return self.limits.tokens_in(self._request.restored_bytes())

    @property
    def is_past_the_threshold(self) -> bool:
        return self._loaded.enabled and 0 < self.limits.threshold < self.size.tokens

    @property
    def is_past_the_ceiling(self) -> bool:
        return self.limits.window > 0 and self.restored_tokens > self.shares.room_under_the_ceiling

    @cached_property
    def _contents(self) -> Contents:
        size, tokens_in, own = self.size, self.limits.tokens_in, self._request.own_sizes
        tools = size.fixed_tokens * own.tool_bytes / max(1, self._request.fixed_bytes)
        summary = tokens_in(own.summary_bytes)
        # Pi counts a token for every four characters.
        bytes_per_pis_token = 4 * own.message_bytes / own.characters if own.characters else 4
        return Contents(
            system_prompt=size.fixed_tokens - tools,
            tools=tools,
            summary=summary,
            messages=max(0, size.tokens - size.fixed_tokens - summary - self.restored_tokens),
            pis_count=own.characters / 4,
            text_per_pis_token=tokens_in(bytes_per_pis_token),
        )

    def _demand(self) -> Demand:
        wanted = [
            Decision(item, naming=Naming(item.name, item.location))
            for item in self._items
            if _is_to_be_held(item)
        ]
        in_order = spending.by_claim(wanted, self._items)
        return Demand(
            texts=[(decision.item.name, spending.size_of(decision)) for decision in in_order],
            wording=self.limits.tokens_in(spending.wording_bytes(self._items)),
            users_request=self.limits.tokens_in(sum(map(byte_length, self._users_request))),
        )


def _is_to_be_held(item: Item) -> bool:
    """Whether it is a skill or a pin that every request should hold after the next compaction."""
    if not item.is_chosen or item.problem or not rules.is_in_use(item):
        return False
    return not item.is_dropped("finished") and not item.is_dropped("carried")
