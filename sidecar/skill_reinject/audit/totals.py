"""What several sessions come to. A fork repeats its parent's entries, and each counts once."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

from ..core.tracking.replay import time_of
from ..protocol import Json


@dataclass(slots=True)
class Extra:
    """Text that was added to requests, or would have been. The cost is None if it is unknown."""

    tokens: int = 0
    cost: float | None = 0.0

    def add(self, tokens: int, cost: float | None) -> None:
        self.tokens += tokens
        if self.cost is None or cost is None:
            self.cost = None
        else:
            self.cost += cost


def _sum(extras: Iterable[Extra]) -> Extra:
    total = Extra()
    for extra in extras:
        total.add(extra.tokens, extra.cost)
    return total


@dataclass
class SkillTotal:
    tokens: int = 0
    # The compactions after which it was out of the context, whether restored or not.
    times_removed: int = 0
    blind_requests: int = 0
    restored_requests: int = 0
    # How often it was loaded again while it was lost.
    reloads: int = 0
    to_restore: Extra = field(default_factory=Extra)
    restored: Extra = field(default_factory=Extra)

    @property
    def was_ever_removed(self) -> bool:
        return self.times_removed + self.blind_requests + self.restored_requests > 0

    def cost_at(self, price: float | None) -> float | None:
        return None if price is None else self.tokens * price


@dataclass
class Totals:
    since: float | None = None
    sessions: int = 0
    requests: int = 0
    blind_requests: int = 0
    blind_by_cause: Counter[str] = field(default_factory=Counter)
    # As in `Findings`.
    dropping: dict[str, int] = field(default_factory=dict)
    compactions: int = 0
    cost: float = 0.0
    tokens: int = 0
    # Those that held a skill only because it was restored.
    restored_requests: int = 0
    restores: int = 0
    skills: dict[str, SkillTotal] = field(default_factory=lambda: defaultdict(SkillTotal))
    _seen: set[int] = field(default_factory=set)

    def claim(self, entry: Json, has_relatives: bool, figure: str = "cost") -> bool:
        """Whether this entry belongs in the totals. Ask once for each entry and figure."""
        if self.since is not None and time_of(entry) < self.since:
            return False
        if not has_relatives:
            return True
        # Ids are short, so unrelated entries can share one. They do not share the time too.
        key = hash((entry.get("id"), entry.get("timestamp"), figure))
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def add_request(
        self,
        lost: list[str],
        causes: Collection[str],
        restored: list[str],
        usage: Any,
        is_new: bool,
    ) -> None:
        """`is_new` says that it is the first after a compaction, so no restore is cached yet."""
        self.requests += 1
        if not lost and not restored:
            return
        price = token_price(usage, is_new)
        if lost:
            self.blind_requests += 1
        for cause in causes:
            self.blind_by_cause[cause] += 1
        if restored:
            self.restored_requests += 1
        for name in lost:
            skill = self.skills[name]
            skill.blind_requests += 1
            skill.to_restore.add(skill.tokens, skill.cost_at(price))
        for name in restored:
            skill = self.skills[name]
            skill.restored_requests += 1
            skill.restored.add(skill.tokens, skill.cost_at(price))

    @property
    def to_restore(self) -> Extra:
        return _sum(skill.to_restore for skill in self.skills.values())

    @property
    def restored(self) -> Extra:
        return _sum(skill.restored for skill in self.skills.values())

    @property
    def reloads(self) -> int:
        return sum(skill.reloads for skill in self.skills.values())

    def worst_first(self) -> list[tuple[str, SkillTotal]]:
        lost = [(name, skill) for name, skill in self.skills.items() if skill.was_ever_removed]
        lost.sort(key=lambda pair: (-pair[1].blind_requests, -pair[1].times_removed, pair[0]))
        return lost

    def as_json(self) -> Json:
        totals = ("sessions", "requests", "blind_requests", "compactions", "cost", "reloads")
        by_skill = ("blind_requests", "restored_requests", "reloads")
        return {
            "totals": {key: getattr(self, key) for key in totals},
            "blind_by_cause": dict(self.blind_by_cause),
            "dropping_servers": self.dropping,
            "restored": {"requests": self.restored_requests, **asdict(self.restored)},
            "skills": [
                {
                    "name": name,
                    "tokens": skill.tokens,
                    "times_lost": skill.times_removed,
                    **{key: getattr(skill, key) for key in by_skill},
                    "restore_cost": skill.to_restore.cost,
                    "restored_cost": skill.restored.cost,
                }
                for name, skill in self.worst_first()
            ],
        }


def token_price(usage: Any, is_new: bool) -> float | None:
    """Of one more token at this request's own prices. A restore is new once, and then cached."""
    kinds = ("cacheWrite", "input") if is_new else ("cacheRead", "cacheWrite", "input")
    try:
        for kind in kinds:
            if usage.get(kind) and kind in usage["cost"]:
                return float(usage["cost"][kind] / usage[kind])
        return float(usage["cost"]["total"] / (usage.get("totalTokens") or 1))
    except (AttributeError, KeyError, TypeError):
        return None
