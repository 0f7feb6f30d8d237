"""Make an experiment's runs in order, going on from wherever its folder has got to."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from .. import pi_process
from ..audit.session_audit import audit
from ..core.file_text import FileText
from ..core.text import version_numbers
from .design import (
    ATTEMPT_PREFIX,
    DESIGN_FILE,
    MORE_ROOM,
    OUTCOME_FILE,
    SESSION_FILE,
    Arm,
    Design,
    ExperimentError,
    Outcome,
    load,
    save,
)
from .single_run import Workbench

SUMMARY_ALLOWANCE = 2_000
# Runs differ a little in size, and each must still cross the threshold.
MARGIN_TOKENS = 30
LEAST_KEPT_TOKENS = 50
PI_THAT_COMPACTS_IN_MID_RUN = (0, 84, 4)


def schedule(runs: int, arms: Sequence[Arm]) -> list[tuple[int, Arm]]:
    """Each round starts with another arm, so that drift and warm caches favour none."""
    order = []
    for number in range(runs):
        first = number % len(arms)
        order += [(number + 1, arm) for arm in (*arms[first:], *arms[:first])]
    return order


class Runner:
    def __init__(self, design: Design, pi: str, config_dir: str, folder: Path) -> None:
        self._folder = folder.absolute()
        self.design = self._new_or_continued(design)
        _require_a_chance_to_compact(design, pi)
        self.bench = Workbench(design, pi, config_dir)
        if (design.compact_at or 0) >= (window := self.bench.model.window):
            raise ExperimentError(f"--compact-at must be under the window of {window:,}")
        self.all = schedule(design.runs, design.arms)
        self.left = [run for run in self.all if not self._is_done(run)]

    def run(self) -> Iterator[tuple[int, Outcome]]:
        self._folder.mkdir(parents=True, exist_ok=True)
        save(self._folder / DESIGN_FILE, self.design)
        for run in self.left:
            is_first = run == self.all[0]
            has_a_threshold = self.design.compact_at and self.design.keep_recent
            if not is_first and not has_a_threshold:
                self._choose_threshold(self._folder_of(self.all[0]) / SESSION_FILE)
            outcome = self._attempt(run)
            if outcome.is_void:
                outcome = self._attempt(run)
            save(self._folder_of(run) / OUTCOME_FILE, outcome)
            if is_first and outcome.error:
                raise ExperimentError(
                    f"the first run failed, so no more were made: {outcome.error}"
                )
            yield run[0], outcome
            if outcome.error or run == self.left[-1]:
                continue
            if outcome.arm == "restored":
                self._require_room(run)

    def _require_room(self, run: tuple[int, Arm]) -> None:
        """Without room for the skill, the restored arm only repeats the compacted one."""
        if audit(self._folder_of(run) / SESSION_FILE).never_had_room:
            raise ExperimentError(
                f"no more runs were made: with compaction at {self.design.compact_at:,} tokens, "
                f"there is no room to restore the skill. {MORE_ROOM}"
            )

    def _new_or_continued(self, design: Design) -> Design:
        if (self._folder / DESIGN_FILE).exists():
            earlier = load(self._folder / DESIGN_FILE, Design)
            if different := design.differences_from(earlier):
                raise ExperimentError(
                    f"{self._folder} holds an experiment with a different design "
                    f"({', '.join(different)}); repeat its options, or choose another --out"
                )
            return earlier
        is_an_empty_folder = self._folder.is_dir() and not any(self._folder.iterdir())
        if self._folder.exists() and not is_an_empty_folder:
            raise ExperimentError(f"{self._folder} is not an empty folder; choose another --out")
        unset = [name for name in design.settled if getattr(design, name) is None]
        return design.model_copy(update={"settled": unset})

    def _folder_of(self, run: tuple[int, Arm]) -> Path:
        return self._folder / f"{run[0]:03}-{run[1]}"

    def _is_done(self, run: tuple[int, Arm]) -> bool:
        path = self._folder_of(run) / OUTCOME_FILE
        if not path.exists():
            return False
        # The threshold comes from the first run, so that one must have worked.
        return run != self.all[0] or not load(path, Outcome).error

    def _attempt(self, run: tuple[int, Arm]) -> Outcome:
        folder = self._folder_of(run)
        folder.mkdir(exist_ok=True)
        # An earlier attempt is kept, since it was paid for.
        if files := [path for path in folder.iterdir() if path.is_file()]:
            earlier = list(folder.glob(f"{ATTEMPT_PREFIX}*"))
            kept = folder / f"{ATTEMPT_PREFIX}{len(earlier) + 1}"
            kept.mkdir()
            for path in files:
                path.rename(kept / path.name)
        return self.bench.run(self.design, run[1], folder)

    def _choose_threshold(self, baseline: Path) -> None:
        """Halfway through the task if that leaves room to restore, and before it is judged."""
        task, compact_at = self.design.task, self.design.compact_at
        sizes = audit(baseline).context_sizes
        if task.questions:
            sizes = sizes[: len(task.prompts) + 1]
        if compact_at is None:
            if len(sizes) < 2 or not sizes[-2]:
                raise ExperimentError(
                    "the task made a single request, or the model reports no token counts, so "
                    "there is nowhere to compact. Add a --prompt, or give --compact-at"
                )
            skill = task.skill.read_text(encoding="utf-8", errors="replace") if task.skill else ""
            roomy = sizes[0] + 2 * FileText(skill).tokens + SUMMARY_ALLOWANCE
            latest = sizes[-2] - (sizes[-2] - sizes[0]) // 10 - MARGIN_TOKENS
            compact_at = max(1, min(max(roomy, sizes[-1] // 2), latest))
        # Lowering the threshold alone would leave Pi nothing to summarise.
        growth = compact_at - min(sizes, default=0)
        keep_recent = self.design.keep_recent or max(LEAST_KEPT_TOKENS, growth // 4)
        chosen = {"compact_at": compact_at, "keep_recent": keep_recent}
        self.design = self.design.model_copy(update=chosen)
        save(self._folder / DESIGN_FILE, self.design)


def _require_a_chance_to_compact(design: Design, pi: str) -> None:
    if len(design.task.prompts) + len(design.task.questions) > 1:
        return
    if version_numbers(version := pi_process.version(pi)) < PI_THAT_COMPACTS_IN_MID_RUN:
        raise ExperimentError(
            f"nothing was run. Pi {version} compacts only between prompts, so with a single "
            "prompt forgetting would not be measured. Add a second --prompt, or update Pi to "
            "0.84.4 or later"
        )
