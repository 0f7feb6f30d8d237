"""The checks that need no process of their own."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from ..core.text import version_numbers
from ..pi_process import INSTALL, PiModel
from ..settings import Configuration

OLDEST_PI = (0, 84, 3)


class Finding(NamedTuple):
    verdict: Literal["ok", "note", "warn", "FAIL"]
    subject: str
    text: str

    def __str__(self) -> str:
        return f"{self.verdict:<5} {self.subject}: {self.text}"


def settings(configuration: Configuration, model: PiModel | None) -> Iterator[Finding]:
    yield from (Finding("FAIL", "settings", problem) for problem in configuration.problems)
    if not configuration.settings.enabled:
        yield Finding("note", "settings", "restoring is off; in Pi, run /skill-reinject global on")
    yield _compaction(configuration, model)


def pi_version(version: str) -> Finding:
    if version_numbers(version) >= OLDEST_PI:
        return Finding("ok", "Pi", version)
    oldest = ".".join(map(str, OLDEST_PI))
    return Finding("FAIL", "Pi", f"{version} is older than {oldest}; {INSTALL}")


def _compaction(configuration: Configuration, model: PiModel | None) -> Finding:
    enabled, reserve, keep = configuration.compaction(model.key if model else "")
    if not enabled:
        text = "Pi's own is off; unless an extension compacts, set compaction.enabled to true"
        return Finding("note", "compaction", text)
    if not model:
        return Finding("ok", "compaction", f"reserveTokens {reserve:,}, keepRecentTokens {keep:,}")
    threshold = model.window - reserve
    if threshold <= 0:
        return Finding(
            "FAIL",
            "compaction",
            f"reserveTokens {reserve:,} fills the {model.window:,}-token window of {model.key}, "
            f"so it would loop; set compaction.reserveTokens to about {model.window // 4:,}",
        )
    if keep >= threshold:
        return Finding(
            "FAIL",
            "compaction",
            f"keepRecentTokens {keep:,} is not under the threshold of {threshold:,} for "
            f"{model.key}, so it would be idle at first and then loop; "
            f"set compaction.keepRecentTokens to about {threshold // 4:,}",
        )
    return Finding("ok", "compaction", f"{model.key} compacts at {threshold:,}, keeping {keep:,}")
