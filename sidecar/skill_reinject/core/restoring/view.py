"""Everything known at one event. Each decision is a function of this."""

from collections.abc import Collection, Mapping

from ...fingerprint import Fingerprint
from ...protocol import Call
from ...settings import Configuration
from ...stored import Ceiling, Reason
from ..budget import Limits
from ..skill_format import SkillFile
from ..tracking import lifecycle
from ..tracking.branch import Branch
from ..tracking.lifecycle import Standing
from ..tracking.registry import Registry
from ..tracking.resolve import resolve_skills
from ..tracking.skill import Skill
from .context import Context
from .request import Allowed, Request

# By model and cause.
Ceilings = Mapping[tuple[str, str], Ceiling]


class SessionView:
    def __init__(
        self,
        call: Call,
        branch: Branch,
        context: Context,
        registry: Registry,
        configuration: Configuration,
        ceilings: Ceilings,
        undelivered: Collection[Fingerprint],
    ) -> None:
        self.call = call
        self.ledger = ledger = branch.ledger
        self.sizes = branch.sizes
        self.context = context
        self.registry = registry
        self.host = registry.host
        self.machine = registry.machine
        self.configuration = configuration
        self.settings = configuration.settings
        self.skills = resolve_skills(ledger, registry, self.settings)
        self.limits = Limits(
            model=call.model,
            window=call.window,
            longest_answer=call.longest_answer,
            compaction=call.compaction or configuration.compaction(call.model),
            bytes_per_token=self.sizes.bytes_per_token,
            max_tokens=self.settings.max_tokens,
            accepted=self.sizes.largest.get(call.model, 0),
            overflow=ceilings.get((call.model, "overflow")),
            loop=ceilings.get((call.model, "loop")),
        )
        self._undelivered = undelivered
        self._texts = {skill.location: _texts_of(skill) for skill in self.skills}
        context.look_for(text for texts in self._texts.values() for text in texts)
        self.request = Request(context, self.host, self.limits)
        if self.settings.guard:
            self.request.add_restores(ledger.restores, self._allowed())
        else:
            self.request.keep_our_messages(ledger.restores)
        self._standings: dict[str, Standing] = {}

    def standing(self, skill: Skill) -> Standing:
        if skill.location not in self._standings:
            self._standings[skill.location] = lifecycle.standing(
                present=self.is_present(skill),
                finished=skill.finished,
                excluded=skill.excluded,
                named=self.named_for(skill) not in (None, "finished", "compacted", "carried"),
                wanted=self.settings.enabled and not self.is_held(skill),
            )
        return self._standings[skill.location]

    def those(self, *standings: Standing) -> list[Skill]:
        return [skill for skill in self.skills if self.standing(skill) in standings]

    def is_held(self, skill: Skill) -> bool:
        """It is only named, until the user asks for it."""
        if skill.latest.held == "compacted" and self.settings.reinject_on_manual_compaction:
            return False
        return bool(skill.latest.held) and not skill.follows_a_pin

    def is_yet_to_load(self, skill: Skill) -> bool:
        """A fresh pin, or a name from a handoff. The model never had it, so it is not lost."""
        return not skill.latest.texts and self.standing(skill) in ("pending", "lost")

    def is_present(self, skill: Skill) -> bool:
        return any(map(self.request.contains, self._texts[skill.location]))

    def present_body(self, skill: Skill) -> Fingerprint | None:
        """Which version of a present skill the request holds."""
        if isinstance(skill.file, SkillFile) and self.request.contains(skill.file.fingerprint):
            return skill.file.fingerprint
        return skill.latest.body

    def is_undelivered(self, skill: Skill) -> bool:
        """We put it in the request, and another extension took it out of the payload."""
        if not self._undelivered:
            return False
        restored = {block.body for block in self.request.blocks}
        return any(t in restored and t in self._undelivered for t in self._texts[skill.location])

    def named_for(self, skill: Skill) -> Reason | None:
        omission = self.request.named.get((skill.latest.location, skill.latest.since_entry))
        return omission.reason if omission else None

    def _allowed(self) -> Allowed:
        enabled = self.settings.enabled
        # Even an excluded skill is restored when the user asks for it by name.
        records = [record for skill in self.skills for record in skill.records]
        bodies = {body for record in records for body in record.carried(enabled)}
        return Allowed(enabled, bodies, {record.location for record in records})


def _texts_of(skill: Skill) -> list[Fingerprint]:
    """A skill is present if the request holds the text that was loaded, or its current body."""
    current = [file.fingerprint for file in (skill.file, skill.text) if isinstance(file, SkillFile)]
    if skill.kind != "skill" and not skill.latest.was_present:
        return current  # After a compaction, a file comes back as it is on disk.
    return list(dict.fromkeys(skill.latest.texts + current))
