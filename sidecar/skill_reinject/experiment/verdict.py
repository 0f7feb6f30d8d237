"""The report in two or three plain sentences."""

from ..core.text import counted
from .design import MORE_ROOM, Arm
from .report import Report

MOSTLY_FAILS = 0.5


def verdict(report: Report) -> list[str]:
    sentences = [_sentence(report, "compaction", "compacted", "baseline")]
    if report.design.task.skill:
        sentences.append(_sentence(report, "restoring", "restored", "compacted"))
    return sentences


def _sentence(report: Report, step: str, arm: Arm, base: Arm) -> str:
    effect = "hurts" if arm == "compacted" else "helps"
    difference = report.differences.get(f"{arm} - {base}")
    if not difference:
        return f"The runs are too few to tell whether {step} {effect}: an arm has none yet."
    cost = _cost(report, arm, base)
    change = difference["success"]
    after, before = report.arms[arm]["success"], report.arms[base]["success"]
    if not (change and after and before):
        return f"The runs are too few to tell whether {step} {effect}, as some failed; {cost}."
    baseline = report.arms.get("baseline", {}).get("success")
    if baseline and baseline.value < MOSTLY_FAILS and change.holds_zero:
        return (
            f"The model fails even without compaction, with {baseline.value:.0%} success, so this "
            f"task cannot tell whether {step} {effect}; {cost}."
        )
    if report.counts[arm]["runs_with_no_room"] == report.counts[arm]["runs"]:
        return f"There was no room to restore the skill, so restoring was not measured. {MORE_ROOM}"
    compacting = [report.counts[each] for each in (arm, base) if each != "baseline"]
    if any(counts["runs_using_a_summary"] == 0 for counts in compacting):
        return f"No request used a summary, so nothing tells whether {step} {effect}; {cost}."
    rates = f"success went from {before.value:.0%} to {after.value:.0%}"
    if not change.holds_zero:
        result = "helped" if change.value > 0 else "hurt"
        return f"{step.capitalize()} {result}: {rates}, and {cost}."
    unit = "question" if report.design.task.questions else "run"
    evidence = counted(report.counts[arm]["observations"], unit)
    return (
        f"With {evidence}, there are too few to tell whether {step} {effect}: {rates}, and {cost}."
    )


def _cost(report: Report, arm: Arm, base: Arm) -> str:
    after, before = (report.arms[a]["total_cost"] for a in (arm, base))
    if not (after and before and before.value):
        return "its cost is unknown, as the model has no price"
    extra = after.value - before.value
    word = "more" if extra >= 0 else "less"
    return f"a run cost ${abs(extra):,.4f} {word} ({extra / before.value:+.0%})"
