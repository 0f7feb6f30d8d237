"""What the user must know about a plan beyond a plain success. Each is said once."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from ..restoring.plan import Omitted, Plan
from ..restoring.view import SessionView
from ..skill_format import SkillFile
from ..tracking.ledger import remark_key
from ..tracking.skill import Skill, how_many
from .wording import COMMAND, names


class Remark(NamedTuple):
    # Stored in the ledger, so that the remark is not repeated while its cause holds.
    keys: list[str]
    text: str
    warns: bool


def restoring(plan: Plan, waiting: bool) -> str:
    """Counts first, since a long list of names is cut short on the screen."""
    listed = ", ".join(i.skill.name + " (changed)" * i.skill.changed for i in plan.restored)
    size = sum(item.tokens for item in plan.restored)
    amount = f"{how_many(item.skill for item in plan.restored)} ({size:,} tokens)"
    if waiting:
        return f"{amount} will be restored at the next prompt: {listed}."
    return f"restored {amount}: {listed}."


def about_plan(plan: Plan, reported: Collection[str] = ()) -> list[Remark]:
    return _unreported([*_left_out(plan, reported), *_from_disk(plan)], reported)


def about_compaction(view: SessionView, plan: Plan) -> list[Remark]:
    reported = view.ledger.reported
    found = [*_ceilings(view), *about_plan(plan, reported)]
    if done := _to_forget(view, reported):
        keys = [remark_key("done", skill.location) for skill in done]
        command = f"{COMMAND} forget {' '.join(skill.name for skill in done)}"
        found.append(Remark(keys, f"If the job is over, as it seems: {command}", warns=False))
    return _unreported(found, reported)


def _unreported(found: list[Remark], reported: Collection[str]) -> list[Remark]:
    return [remark for remark in found if not all(key in reported for key in remark.keys)]


def _left_out(plan: Plan, reported: Collection[str]) -> Iterator[Remark]:
    def key(item: Omitted) -> str:
        return remark_key(item.reason, item.skill.latest.location)

    new = [item for item in plan.omitted if key(item) not in reported]
    if too_large := [item for item in new if item.reason == "budget"]:
        yield Remark(list(map(key, too_large)), _no_room(too_large, plan), warns=True)
    for item in new:
        if item.reason != "budget":
            text = f"Left out {item.skill.name}: {_why(item)}."
            yield Remark([key(item)], text, warns=item.reason != "user-only")


def _no_room(omitted: list[Omitted], plan: Plan) -> str:
    """The remedy first, since only one row of this may be on the screen."""
    skills = [item.skill for item in omitted]
    sizes = [item.tokens for item in omitted]
    budget, first = plan.fresh_budget, skills[0]
    alone = len(skills) == 1
    name = first.name if alone else "<name>"
    if budget.bound in ("small window", "answer"):
        remedy = f"lower keepRecentTokens and reserveTokens, or {COMMAND} forget what is done"
    elif min(sizes) <= budget.skills:
        remedy = f"{COMMAND} now {name}, or forget what is done"
    else:
        way_back = f"/skill:{name}" if first.registered else f"have {first.location} read"
        remedy = f"{way_back}, or {COMMAND} forget what is done"
    who = "It takes" if alone else f"They are {names(skills)}, and take"
    return (
        f"Left out {first.name if alone else len(skills)} (no room): {remedy}. "
        f"{who} {sum(sizes):,} tokens; the budget is {budget.skills:,}."
    )


def _why(omitted: Omitted) -> str:
    skill = omitted.skill
    now = f"{COMMAND} now {skill.name}"
    if omitted.reason == "unverified":
        return (
            f"{skill.location} was only read, and is not a registered skill; "
            f"if you trust it, run {COMMAND} pin {skill.name}"
        )
    if not isinstance(skill.file, SkillFile):
        return f"{skill.location} {skill.file.cause}; fix the file and run {now}"
    if omitted.reason == "user-only":
        return f"the model only read it, and only you may invoke it, with /skill:{skill.name}"
    if omitted.reason == "not-a-skill":
        return (
            f"{skill.location} is not a UTF-8 Markdown file with skill frontmatter; "
            f"fix the file and run {now}, or {COMMAND} forget {skill.name}"
        )
    return f"requireRegistered is set; start Pi with --skill {skill.location} and run {now}"


def _ceilings(view: SessionView) -> Iterator[Remark]:
    if not (view.settings.enabled and view.skills):
        return
    if overflow := view.limits.overflow:
        text = (
            f"Correct contextWindow in models.json: {overflow.model} refused about "
            f"{overflow.tokens:,} tokens, and is declared to take {view.call.window:,}. Restores "
            "stay within the largest request that it has accepted, until it takes one that large."
        )
        yield Remark([remark_key("overflow", overflow.model)], text, warns=True)
    if loop := view.limits.loop:
        text = (
            f"Something compacts at about {loop.tokens:,} tokens, below Pi's own threshold. "
            "Restores now stay well under that, so that they cause no loop."
        )
        yield Remark([remark_key("loop", loop.model)], text, warns=True)


def _from_disk(plan: Plan) -> Iterator[Remark]:
    for skill, *_ in plan.restored:
        if skill.kind == "skill" and not skill.registered:
            text = (
                f're-injected "{skill.name}" from disk ({skill.location}), '
                "since Pi no longer registers it."
            )
            yield Remark([remark_key("disk", skill.location)], text, warns=False)


def _to_forget(view: SessionView, reported: Collection[str]) -> list[Skill]:
    """Judged finished, but the user's own, and so not retired."""
    if view.settings.retire_finished != "read":
        return []
    return [
        skill
        for skill in view.skills
        if skill.latest.judged_finished
        and not (skill.finished or skill.pinned or skill.excluded)
        and remark_key("done", skill.location) not in reported
    ]
