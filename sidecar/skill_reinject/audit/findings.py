"""What the audit learns about one session."""

from array import array
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from ..protocol import Json

Presence = Literal["loaded", "restored", "lost", "finished"]
# Why a request lacked a skill, if the extension was not there to give a reason of its own.
NOT_RUNNING = "not running"


def recorded_cost(usage: Any) -> float | None:
    try:
        return float(usage["cost"]["total"])
    except (KeyError, TypeError, ValueError):
        return None


def context_tokens(usage: Any) -> int:
    try:
        return max(0, int(usage["input"] + usage.get("cacheRead", 0) + usage.get("cacheWrite", 0)))
    except (KeyError, TypeError, ValueError):
        return 0


@dataclass(slots=True)
class Spending:
    recorded: float = 0.0
    unrecorded_items: int = 0
    tokens: int = 0

    def add(self, usage: Any) -> None:
        if (cost := recorded_cost(usage)) is None:
            self.unrecorded_items += 1
        else:
            self.recorded += cost
        tokens = usage.get("totalTokens") if type(usage) is dict else None
        if type(tokens) is int:
            self.tokens += tokens

    @property
    def amount(self) -> float | None:
        return None if self.unrecorded_items else self.recorded


@dataclass(slots=True)
class CompactionFinding:
    timestamp: str
    after_request: int
    tokens_before: int | None
    cost: float | None
    # The skills in use that were out of the context afterwards, whether restored or not.
    removed: list[str]
    kept: list[str]
    restored: list[str] = field(default_factory=list)
    finished: list[str] = field(default_factory=list)
    # The skills that a request lacked before the next compaction.
    lost: list[str] = field(default_factory=list)
    used: bool = False
    # False if another session's totals have it already, or it is older than was asked for.
    counted: bool = True


class Stretch(NamedTuple):
    """From this request on, until the next stretch, the skills stood like this."""

    first_request: int
    skills: dict[str, Presence]


@dataclass
class Findings:
    path: str
    # The name that the user gave it, or else its first prompt.
    name: str = ""
    last_time: float = 0
    restored_requests: int = 0
    blind_requests: int = 0
    blind_by_cause: Counter[str] = field(default_factory=Counter)
    # By model, the largest input that a server reported which drops old messages.
    dropping: dict[str, int] = field(default_factory=dict)
    conversation: Spending = field(default_factory=Spending)
    compaction: Spending = field(default_factory=Spending)
    other: Spending = field(default_factory=Spending)
    compactions: list[CompactionFinding] = field(default_factory=list)
    context_sizes: "array[int]" = field(default_factory=lambda: array("q"))
    stretches: list[Stretch] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def requests(self) -> int:
        return len(self.context_sizes)

    @property
    def lost_something(self) -> bool:
        return bool(self.blind_requests or self.dropping)

    @property
    def had_something_to_restore(self) -> bool:
        return self.lost_something or any(found.removed for found in self.compactions)

    @property
    def never_had_room(self) -> bool:
        was_restored = any(found.restored for found in self.compactions)
        return bool(self.blind_by_cause["no room"]) and not was_restored

    @property
    def spending(self) -> dict[str, Spending]:
        return {
            "conversation": self.conversation,
            "compaction": self.compaction,
            "other": self.other,
        }

    @property
    def total(self) -> float:
        """Pi's own total: the sum of what was recorded."""
        return sum(part.recorded for part in self.spending.values())

    def as_json(self) -> Json:
        return {
            "path": self.path,
            "name": self.name,
            "requests": self.requests,
            "restored_requests": self.restored_requests,
            "blind_requests": self.blind_requests,
            "blind_by_cause": dict(self.blind_by_cause),
            "dropping_servers": self.dropping,
            "cost": {
                **{name: part.amount for name, part in self.spending.items()},
                "total": self.total,
            },
            "recorded_cost": {name: part.recorded for name, part in self.spending.items()},
            "compactions": [
                {
                    "timestamp": found.timestamp,
                    "tokens_before": found.tokens_before,
                    "cost": found.cost,
                    "used": found.used,
                    "lost": found.removed,
                    "kept": found.kept,
                    "restored": found.restored,
                    "finished": found.finished,
                }
                for found in self.compactions
            ],
            "notes": self.notes,
        }
