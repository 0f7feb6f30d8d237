"""Everything known at one event. Each decision is a function of this."""

from typing import Literal

from ...protocol import Call
from ...settings import Configuration
from ...stored import Reason
from ..skill_format import SkillFile
from ..tracking.ledger import Ledger
from ..tracking.registry import Registry
from ..tracking.resolve import Skill, resolve_skills
from .context import Context
from .request import Request

Standing = Literal["in context", "pending", "left out", "lost", "excluded"]


class SessionView:
    def __init__(
        self,
        call: Call,
        ledger: Ledger,
        context: Context,
        registry: Registry,
        configuration: Configuration,
    ) -> None:
        self.call = call
        self.ledger = ledger
        self.registry = registry
        self.host = registry.host
        self.configuration = configuration
        self.settings = configuration.settings
        self.compaction = configuration.compaction(call.model)
        self.skills = resolve_skills(ledger, registry, self.settings)
        self.request = Request(context, self.host)
        if self.settings.guard:
            self.request.guard(ledger.copies, self.guarded, call.window, self.limit)
        else:
            self.request.accept()

    @property
    def limit(self) -> int:
        """The request size at which Pi compacts."""
        return self.call.window - self.compaction.reserve_tokens

    @property
    def guarded(self) -> set[str]:
        """The locations of the skills that the guard may hold a copy of."""
        skills = [s for s in self.skills if not s.excluded] if self.settings.enabled else []
        return {location for skill in skills for location in skill.tracked_as}

    def standing(self, skill: Skill) -> Standing:
        if self.is_present(skill):
            return "in context"
        if skill.excluded:
            return "excluded"
        if self.omitted_for(skill):
            return "left out"
        return "pending" if self.settings.enabled and not skill.latest.suppressed else "lost"

    def those(self, *standings: Standing) -> list[Skill]:
        return [skill for skill in self.skills if self.standing(skill) in standings]

    def is_present(self, skill: Skill) -> bool:
        on_disk = skill.file.fingerprint if isinstance(skill.file, SkillFile) else None
        texts = (skill.latest.body, skill.latest.excerpt, on_disk)
        return any(self.request.holds(text) for text in texts if text)

    def omitted_for(self, skill: Skill) -> Reason | None:
        return self.request.named.get((skill.latest.location, skill.latest.since_entry))
