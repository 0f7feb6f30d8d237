"""One long run with a model that obeys each order to read. Pi decides when to compact."""

import random
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from .model import Answer, Request
from .sandbox import Sandbox, rules

WINDOWS = (32_768, 65_536)
WORK_STEPS, MOST_REQUESTS = 40, 400
OBSERVER = 'export default (pi) => pi.on("tool_result", () => undefined);'
_ORDER = re.compile(r"^Read all of .*?(\S+) before you go on", re.MULTILINE)
_NEXT_PAGE = re.compile(r"Use offset=(\d+) to continue")


class Outcome(NamedTuple):
    compactions: int
    obeyed: int
    is_finished: bool


class ObedientModel:
    """It reads the top of some long files, and then works. Someone keeps changing those files."""

    def __init__(self, box: Sandbox, seed: int) -> None:
        self.box = box
        # Called for each answer, to do something while Pi waits for it.
        self.meanwhile: Callable[[], object] | None = None
        chance = random.Random(seed)
        self._window = chance.choice(WINDOWS)
        shares = (chance.uniform(0.03, 0.3) for _ in range(4))
        texts = [rules(f"file {n}", int(self._window * share)) for n, share in enumerate(shares)]
        self._files = [box.add_skill("one", texts[0]), box.add_skill("two", texts[1])]
        for name, text in zip(("named.md", "pinned.md"), texts[2:], strict=True):
            self._files.append(box.project / name)
            self._files[-1].write_text(text)
        self._steps = [_read(path, limit=80) for path in self._files]
        self._steps += [_read("log") for _ in range(WORK_STEPS)]
        self._obeyed: set[tuple[str | None, str]] = set()
        self._reading = ""

    def run(self, with_extension: bool) -> Outcome:
        box = self.box
        (box.root / "observer.ts").write_text(OBSERVER)
        (box.project / "log").write_text(rules("log", self._window // 25))
        box.extensions = [box.root / "observer.ts", *box.extensions * with_extension]
        box.use_pis_defaults(self._window, pinned=["pinned.md"])
        if not with_extension:
            box.set_the_fitted_values(self._window)
        box.model.improvise, box.model.adds_to_summary = self._answer, self._change_the_files
        pi = box.start()
        # The oldest Pi compacts only between runs, so the work takes several.
        while self._steps and len(box.model.requests) < MOST_REQUESTS:
            pi.prompt("Go on with named.md.")
        compactions = box.compactions()
        return Outcome(compactions, len(self._obeyed), not self._steps)

    def _answer(self, request: Request) -> Answer:
        answer = self._obey(request) or self._work()
        answer.meanwhile = self.meanwhile
        return answer

    def _obey(self, request: Request) -> Answer | None:
        next_page = _NEXT_PAGE.search(request.texts[-1])
        if self._reading and next_page:
            return _read(self._reading, offset=int(next_page[1]))
        self._reading = ""
        for path in _ORDER.findall(request.conversation):
            if (request.summary, path) not in self._obeyed:
                self._obeyed.add((request.summary, path))
                self._reading = path
                return _read(path)
        return None

    def _work(self) -> Answer:
        has_run_long = len(self.box.model.requests) % 6 == 0
        return Answer() if has_run_long or not self._steps else self._steps.pop(0)

    def _change_the_files(self, _: Request) -> str:
        for path in self._files:
            path.write_text(f"{path.read_text()}\nOne more line.")
        return ""


def _read(path: Path | str, **arguments: int) -> Answer:
    return Answer("", [("read", {"path": str(path), **arguments})])
