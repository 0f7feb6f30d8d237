"""A random session, the same with the extension and without. The script says when Pi compacts."""

import random
from collections.abc import Callable
from dataclasses import replace

from . import toolchain
from .model import Answer, Request
from .sandbox import FULL, LONG_TEXT, OVERFLOW, Sandbox, last_rule, rules

# Loaded first and never forgotten, so every later request must hold each once.
STANDING = ("alpha", "beta")
# Pinned at the start, and edited now and then.
PLAN = "plan"
SIZES = {"alpha": 20, "beta": 600, "gamma": 300}
ORDINARY_TOKENS = 30_000
COMMANDS = ("list", "pin gamma", "unpin gamma", "now gamma", "forget gamma", "off", "reset")
MOVES = """\
export default function (pi) {
  pi.registerCommand("go-to", { handler: async (text, ctx) => {
    const [id, summarize] = text.split(" ");
    await ctx.navigateTree(id, { summarize: summarize === "True" });
  } });
}
"""


class Journey:
    def __init__(self, box: Sandbox, seed: int, with_extension: bool, api: str) -> None:
        self.box = box
        self.compactions = 0
        # The requests at which a step of the user's has taken text out.
        self.may_lose_cache: set[int] = set()
        # Called for each answer, to do something while Pi waits for it.
        self.meanwhile: Callable[[], object] | None = None
        self._chance = random.Random(seed)
        self._with_extension = with_extension
        self._model = "scripted"
        self._have_refused: set[str] = set()
        (box.root / "moves.ts").write_text(MOVES)
        box.extensions = [box.root / "moves.ts", *[toolchain.SHIM] * with_extension]
        box.offer_models(api, scripted=64_000, other=64_000)
        box.configure(enabled=True, reinjectOnManualCompaction=True)
        self._is_newest = box.pi_version != toolchain.OLDEST_PI
        if self._is_newest:
            box.change_pis_settings(defaultTools=["+codemode"])
        self._edits = 0
        (box.project / "plan.md").write_text(self._plan())
        self._paths = {name: box.add_skill(name, rules(name, n)) for name, n in SIZES.items()}
        self.pi = box.start()

    def run(self, compactions: int) -> None:
        if self._with_extension:
            self.pi.slash("/sr pin plan.md")
        for name in STANDING:
            self._prompt(f"/skill:{name}", self._answer())
        often = [self._work, self._fill_up, self._fill_up, self._fill_up_midway, self._overflow]
        seldom = [self._compact, self._read, self._command, self._switch_model, self._go_back]
        seldom += [self._steer, self._follow_up, self._edit_the_plan]
        if self._is_newest:
            seldom += [self._take_back, self._run_a_script]
        while self.compactions < compactions:
            self._chance.choice([*often * 3, *seldom * 2, self._resume])()
        self._work()

    def copies(self) -> list[list[int]]:
        """Of each standing skill and of the plan, in each request since they were loaded."""
        texts = (request.conversation for request in self.box.model.requests[len(STANDING) - 1 :])
        return [[text.count(last_rule(name)) for name in (*STANDING, PLAN)] for text in texts]

    def _answer(self, full: bool = False, long: bool = False) -> Answer:
        # Short answers leave our entries among what the next compaction keeps.
        length = len(LONG_TEXT) if long else self._chance.choice([9, 900, len(LONG_TEXT)])
        size = FULL if full else ORDINARY_TOKENS
        return Answer(LONG_TEXT[:length].strip(), reported_tokens=size, meanwhile=self.meanwhile)

    def _step(self, full: bool = False, long: bool = False) -> Answer:
        return replace(self._answer(full, long), calls=[("bash", {"command": "true"})])

    def _prompt(self, text: str, *answers: Answer) -> None:
        self.box.model.will_say(*answers)
        start = len(self.pi.events)
        self.pi.prompt(text)
        ends = (event for event in self.pi.events[start:] if event["type"] == "compaction_end")
        self.compactions += sum(bool(event.get("result")) for event in ends)

    def _work(self) -> None:
        steps = [self._step() for _ in range(self._chance.randrange(3))]
        self._prompt("Carry on.", *steps, self._answer())

    def _fill_up(self) -> None:
        self._prompt("Fill it up.", self._answer(full=True))

    def _fill_up_midway(self) -> None:
        last = self._answer(full=not self._is_newest)
        self._prompt("Go a long way.", self._step(full=True), self._step(), last)

    def _queueing(self, answer: Answer, how: str) -> Answer:
        """The user queues a message while Pi waits for this answer."""
        return replace(answer, meanwhile=lambda: self.pi.ask(how, message=f"A {how} message."))

    def _steer(self) -> None:
        full = self._queueing(self._step(full=True), "steer")
        self._prompt("Await my word.", full, self._answer(full=not self._is_newest))

    def _follow_up(self) -> None:
        full = self._queueing(self._answer(full=True), "follow_up")
        self._prompt("There is more to come.", full, self._answer())

    def _take_back(self) -> None:
        """The queue is emptied while the summary is being written."""

        def clear_queue(_: Request) -> str:
            self.pi.ask("clear_queue")
            return ""

        model = self.box.model
        usual, model.adds_to_summary = model.adds_to_summary, clear_queue
        full = self._queueing(self._step(full=True, long=True), "steer")
        self._prompt("Never mind.", self._step(long=True), full, self._answer())
        model.adds_to_summary = usual

    def _run_a_script(self) -> None:
        code = 'await tools.write({path: "made" + ".txt", content: "x"});'
        script = replace(self._answer(), calls=[("codemode", {"code": code})])
        self._prompt("Use a script.", script, self._answer())

    def _plan(self) -> str:
        return f"- [ ] Step {self._edits}\n\n{last_rule(PLAN)}\n"

    def _edit_the_plan(self) -> None:
        self._edits += 1
        write = ("write", {"path": "plan.md", "content": self._plan()})
        self._prompt("Tick a box.", replace(self._answer(), calls=[write]), self._answer())

    def _overflow(self) -> None:
        steps = self._step(long=True), self._step(long=True)
        refusal = Answer(error=OVERFLOW, meanwhile=self.meanwhile)
        self._have_refused.add(self._model)
        self._prompt("Go too far.", *steps, refusal, self._answer())

    def _compact(self) -> None:
        self._prompt("Make room.", self._step(long=True), self._answer(long=True))
        self.pi.ask("compact")
        self.compactions += 1
        self._work()

    def _read(self) -> None:
        read = replace(self._answer(), calls=[("read", {"path": str(self._paths["gamma"])})])
        self._prompt("Do some gamma work.", read, self._answer())

    def _command(self) -> None:
        command = self._chance.choice(COMMANDS)
        if command == "forget gamma":
            self.may_lose_cache.add(len(self.box.model.requests))
        if self._with_extension:
            self.pi.slash(f"/sr {command}")
            if command == "off":
                self.pi.slash("/sr on")

    def _switch_model(self) -> None:
        model = self._chance.choice(["scripted", "other"])
        if model != self._model and model in self._have_refused:
            # The restore is planned again, within what this model has taken.
            self.may_lose_cache.add(len(self.box.model.requests))
        self._model = model
        self.pi.ask("set_model", provider="sandbox", modelId=model)

    def _go_back(self) -> None:
        prompts = self.pi.ask("get_fork_messages")["messages"][len(STANDING) :][-3:]
        if prompts:
            self.may_lose_cache.add(len(self.box.model.requests))
            target, summarise = self._chance.choice(prompts), self._chance.random() < 0.5
            self.pi.slash(f"/go-to {target['entryId']} {summarise}")
            self._work()

    def _resume(self) -> None:
        self.box.running.pop().stop()
        self.pi = self.box.start("--continue")
