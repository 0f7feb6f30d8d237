"""What the user is told about a restore."""

from collections.abc import Iterable

from ...protocol import Notify
from ...stored import Level, Skipped, Snapshot
from ..restoring.plan import Omitted, Plan
from ..restoring.view import SessionView
from ..skill_format import SkillFile
from ..text import byte_length, printable, tokens
from ..tracking.resolve import Skill

COMMAND = "/skill-reinject"
NAME = "skill-reinject"
HINT = (
    "pi-auto-compact and Pi's own compaction are both active, and either may compact. Skills are "
    'restored after both. To leave it to the extension, set "compaction": {"enabled": false} in '
    "settings.json."
)
SKIPPED: dict[Skipped, str] = {
    "damaged": "some of its entries in this session are damaged and were skipped. "
    f"Check {COMMAND} list, and load any skill that is missing.",
    "newer": "some of its entries in this session are from a newer version and were skipped. "
    "Update the extension to use them.",
}


def say(text: str, level: Level = "info") -> Notify:
    return Notify(level=level, text=printable(f"{NAME}: {text}"))


def names(skills: Iterable[Skill]) -> str:
    return ", ".join(skill.name for skill in skills)


def footer(view: SessionView) -> str:
    text = f"skills {'on' if view.settings.enabled else 'off'}·{len(view.skills)}"
    lost = len(view.those("pending", "left out", "lost"))
    return f"{text} ({lost} lost)" if lost else text


def restoring(plan: Plan, waiting: bool) -> list[str]:
    if not plan.restored:
        return []
    listed = ", ".join(i.skill.name + " (changed)" * i.skill.changed for i in plan.restored)
    cost = f"{sum(item.tokens for item in plan.restored):,} tokens"
    if waiting:
        return [f"{listed} ({cost}) will be restored with your next prompt."]
    return [f"restored {listed} ({cost})."]


def remarks(plan: Plan) -> dict[str, str]:
    """What the user must know beyond a plain success, keyed so that each is said once."""
    said = {
        f"disk:{item.skill.location}": f're-injected "{item.skill.name}" from disk '
        f"({item.skill.location}), since Pi no longer registers it."
        for item in plan.restored
        if not item.skill.registered
    }
    for item in plan.omitted:
        key = f"{item.reason}:{item.skill.location}:{item.skill.latest.since_entry}"
        said[key] = f"Left out {item.skill.name}: {_why(item, plan.fresh_budget)}."
    return said


def _why(omitted: Omitted, fresh_budget: int) -> str:
    skill = omitted.skill
    now = f"{COMMAND} now {skill.name}"
    if omitted.reason == "unverified":
        return (
            f"{skill.location} was only read, and is not a registered skill; "
            f"if you trust it, run {COMMAND} pin {skill.name}"
        )
    if not isinstance(skill.file, SkillFile):
        return f"{skill.location} {skill.file.cause}; mend that and run {now}"
    if omitted.reason == "not-a-skill":
        return (
            f"{skill.location} is not a UTF-8 Markdown file with skill frontmatter; "
            f"mend that and run {now}, or {COMMAND} forget {skill.name}"
        )
    if omitted.reason == "unregistered":
        return f"requireRegistered is set; start Pi with --skill {skill.location} and run {now}"
    size = tokens(byte_length(skill.file.block(skill.name, skill.location)))
    if size <= fresh_budget:
        return f"its {size:,} tokens are over the budget; to get it back run {now}"
    way_back = f"run /skill:{skill.name}" if skill.registered else f"have {skill.location} read"
    return (
        f"its {size:,} tokens are over the whole budget of {fresh_budget:,}, so {COMMAND} now "
        f"cannot help; to get it back {way_back}"
    )


def dropped(view: SessionView, skills: list[Skill]) -> str:
    if view.settings.enabled:
        return f"/compact dropped {names(skills)}. To restore, run {COMMAND} now"
    return f"off, and this compaction dropped {names(skills)}. To restore, run {COMMAND} on"


def snapshot(facts: Snapshot) -> str:
    def shown(value: object) -> str:
        if isinstance(value, list):
            return ", ".join(value) or "none"
        return "unknown" if value is None else str(value).lower()

    lines = (printable(f"  {key}: {shown(value)}") for key, value in facts.model_dump().items())
    return "\n".join([f"{NAME} [session_compact]", *lines])
