"""A random session, the same with the extension and without. The script says when Pi compacts."""

import random
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from . import toolchain
from .dialects import Json
from .filters import CLOUD, MASKED, SECRET, Filter
from .model import Answer, Request
from .sandbox import FULL, LONG_TEXT, OVERFLOW, WINDOW, Sandbox, last_rule, rules

# Loaded first and never forgotten, so every later request must hold each once.
STANDING = ("alpha", "beta")
# Pinned at the start, and edited now and then.
PLAN = "plan"
TICK, READ_THE_PLAN = "Tick a box.", "Read the plan."
# The user adds this to the model's notes, and the model never reads them.
FILLED_IN = "FILLED-IN-BY-THE-USER"
SIZES = {"alpha": 20, "beta": 600, "gamma": 300}
# At each step, the chance of a new provider or of the filter's arrival, where either can come.
CHANGE_OF_AUDIENCE = 0.15
COMMANDS = ("list", "pin gamma", "unpin gamma", "now gamma", "forget gamma", "off", "reset")
MOVES = """\
export default function (pi) {
  pi.registerCommand("go-to", { handler: async (text, ctx) => {
    const [id, summarize] = text.split(" ");
    await ctx.navigateTree(id, { summarize: summarize === "True" });
  } });
  pi.registerCommand("hand-over", {
    handler: (_, ctx) => ctx.newSession({ parentSession: ctx.sessionManager.getSessionFile() }),
  });
}
"""


class Scale(NamedTuple):
    window: int
    # The context sizes to report: one below Pi's threshold, and one past it.
    ordinary: int
    full: int
    # More than Pi keeps.
    long_text: str


# The first has the sandbox's own compaction values, and the second has them fitted.
LARGE = Scale(WINDOW, 30_000, FULL, LONG_TEXT)
# A full answer is a long one, and together they pass the threshold but leave room for another.
SMALL = Scale(40_960, 20_000, 25_700, (LONG_TEXT * 8)[:20_800])


class Journey:
    def __init__(
        self,
        box: Sandbox,
        seed: int,
        with_extension: bool,
        api: str,
        beside: Filter | None = None,
        scale: Scale = LARGE,
    ) -> None:
        self.box = box
        self._scale = scale
        self.compactions = 0
        # The requests at which a step of the user's has taken text out.
        self.may_lose_cache: set[int] = set()
        # Called for each answer, to do something while Pi waits for it.
        self.meanwhile: Callable[[], object] | None = None
        self._chance = random.Random(seed)
        self._with_extension = with_extension
        self._is_newest = box.pi_version != toolchain.OLDEST_PI
        self._provider, self._model = "sandbox", "scripted"
        self._have_refused: set[str] = set()
        self._edits = 0
        # The requests that were made while the standing texts were being loaded.
        self._loading: set[int] = set()
        # Those in which only the plan may be missing, or be there twice.
        self._rereading: set[int] = set()
        self._providers_used = {"sandbox"}
        self._filter = beside
        # From each of these requests on, whether the filter hides its word.
        self._hides_from = {0: False}

        (box.root / "moves.ts").write_text(MOVES)
        box.extensions = [box.root / "moves.ts", *[toolchain.SHIM] * with_extension]
        if beside and not beside.is_added_on_a_resume:
            self._add_the_filter(beside)
        box.providers = ["sandbox", CLOUD]
        box.offer_models(api, scripted=scale.window, other=scale.window)
        box.configure(enabled=True)
        if scale is SMALL and with_extension:
            box.change_pis_settings(compaction={})
        elif scale is SMALL:
            box.set_the_fitted_values(scale.window)
        if self._is_newest:
            box.change_pis_settings(defaultTools=["+codemode"])
        (box.project / "plan.md").write_text(self._plan())
        texts = {name: rules(name, size) for name, size in SIZES.items()}
        # Only a tool ever loads gamma, so that each kind of filter can hide this.
        texts["gamma"] += f"\nThe client is {SECRET}."
        self._paths = {name: box.add_skill(name, text) for name, text in texts.items()}
        self.pi = box.start()

    def run(self, compactions: int) -> None:
        if self._with_extension:
            self.pi.slash("/sr pin plan.md")
        self._load_the_standing_texts(reads_the_plan=self._has_the_filter)
        if self._filter:
            self._read()
        often = [self._work, self._fill_up, self._fill_up, self._fill_up_midway, self._overflow]
        seldom = [self._compact, self._read, self._command, self._switch_model, self._go_back]
        seldom += [self._steer, self._follow_up, self._edit_the_plan, self._write_a_note]
        seldom += [self._change_a_note, self._read_beside_a_change]
        if self._is_newest:
            seldom += [self._take_back, self._run_a_script]
        while self.compactions < compactions:
            if self._filter and self._chance.random() < CHANGE_OF_AUDIENCE:
                self._change_the_audience(self._filter)
            self._chance.choice([*often * 3, *seldom * 2, self._resume, self._hand_over])()
        self._work()

    def copies(self) -> list[list[int]]:
        """Of each standing skill and of the plan, in each request since they were loaded."""
        found = []
        for number, request in enumerate(self.box.model.requests):
            if number in self._loading:
                continue
            *skills, plan = (request.conversation.count(last_rule(n)) for n in (*STANDING, PLAN))
            if number in self._rereading:
                found.append(skills)
                continue
            # The model's own `write` call is a copy too, but not among the messages' texts.
            found.append([*skills, plan or int(last_rule(PLAN) in str(request.messages))])
        return found

    def leaks(self) -> int:
        """Counts the requests and the entries that hold what the model was not to see."""
        leaks, is_hidden = sum(FILLED_IN in str(entry) for entry in self.box.entries()), False
        for number, request in enumerate(self.box.model.requests):
            is_hidden = self._hides_from.get(number, is_hidden)
            leaks += is_hidden and SECRET in str(request.messages)
            leaks += FILLED_IN in str(request.messages)
        if all(self._hides_from.values()):
            leaks += sum(SECRET in str(e) for e in self.box.entries() if "customType" in e)
        return leaks

    @property
    def hidden_requests(self) -> int:
        """So many requests were made while the filter hid its word."""
        starts = [*self._hides_from, len(self.box.model.requests)]
        return sum(end - start for start, end in pairwise(starts) if self._hides_from[start])

    @property
    def _has_the_filter(self) -> bool:
        return self.box.root / "filter.ts" in self.box.extensions

    def _add_the_filter(self, beside: Filter) -> None:
        (self.box.root / "filter.ts").write_text(beside.source)
        self.box.extensions.append(self.box.root / "filter.ts")
        self._hides_from[len(self.box.model.requests)] = not beside.is_for_one_provider

    def _load_the_standing_texts(self, reads_the_plan: bool) -> None:
        first = len(self.box.model.requests)
        # Beside a filter, a pin is only named until the model has read it.
        if reads_the_plan:
            self._read_the_plan()
        for name in STANDING:
            self._prompt(f"/skill:{name}", self._answer())
        self._loading.update(range(first, len(self.box.model.requests) - 1))

    def _read_the_plan(self) -> None:
        read = replace(self._answer(), calls=[("read", {"path": "plan.md"})])
        self._prompt(READ_THE_PLAN, read, self._answer())

    def _change_the_audience(self, beside: Filter) -> None:
        """A new audience has each text only named, so the model loads the standing ones again."""
        if not beside.is_for_one_provider and self._has_the_filter:
            return
        # What Pi itself still holds would otherwise be there twice.
        self._compact()
        self.may_lose_cache.add(len(self.box.model.requests))
        if beside.is_for_one_provider:
            self._use("sandbox" if self._provider == CLOUD else CLOUD, self._model)
            if self._provider in self._providers_used:
                self._return_to_a_provider()
                return
            self._providers_used.add(self._provider)
        else:
            self._add_the_filter(beside)
            self._resume()
        self._load_the_standing_texts(reads_the_plan=True)

    def _return_to_a_provider(self) -> None:
        """Its skills must be back by themselves. The plan may have changed meanwhile."""
        first = len(self.box.model.requests)
        self._read_the_plan()
        self._compact(prompt=READ_THE_PLAN)
        self._rereading.update(range(first, len(self.box.model.requests)))

    def _use(self, provider: str, model: str) -> None:
        self._provider, self._model = provider, model
        self.pi.ask("set_model", provider=provider, modelId=model)
        if self._filter and self._filter.is_for_one_provider:
            self._hides_from[len(self.box.model.requests)] = provider == CLOUD

    def _answer(self, full: bool = False, long: bool = False) -> Answer:
        # Short answers leave our entries among what the next compaction keeps.
        text = self._scale.long_text
        length = len(text) if long else self._chance.choice([9, 900, len(LONG_TEXT)])
        if full and self._scale is SMALL:
            length = len(text)  # Pi would otherwise often have nothing to compact.
        size = self._scale.full if full else self._scale.ordinary
        return Answer(text[:length].strip(), reported_tokens=size, meanwhile=self.meanwhile)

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
        change = {"oldText": "- [ ] Step", "newText": f"- [x] Done {self._edits}\n- [ ] Step"}
        edit: tuple[str, Json] = ("edit", {"path": "plan.md", "edits": [change]})
        write: tuple[str, Json] = ("write", {"path": "plan.md", "content": self._plan()})
        call = self._chance.choice([edit, write])
        self._prompt(TICK, replace(self._answer(), calls=[call]), self._answer())

    def _overflow(self) -> None:
        steps = self._step(long=True), self._step(long=True)
        refusal = Answer(error=OVERFLOW, meanwhile=self.meanwhile)
        self._have_refused.add(f"{self._provider}/{self._model}")
        self._prompt("Go too far.", *steps, refusal, self._answer())

    def _compact(self, prompt: str = "Make room.") -> None:
        self._prompt(prompt, self._step(long=True), self._answer(long=True))
        self.pi.ask("compact")
        self.compactions += 1
        self._work()

    def _read(self) -> None:
        call: tuple[str, Json] = ("read", {"path": str(self._paths["gamma"])})
        if self._filter and self._filter.is_for_commands:
            call = ("bash", {"command": f"cat {self._paths['gamma']}"})
        self._prompt("Do some gamma work.", replace(self._answer(), calls=[call]), self._answer())

    def _write_a_note(self) -> None:
        """One filter puts the word back in what the model writes."""
        note = {"path": f"note-{self._chance.randrange(5)}.md", "content": f"Ask {MASKED} first."}
        write = replace(self._answer(), calls=[("write", note)])
        self._prompt("Take a note.", write, self._answer())

    def _change_a_note(self) -> None:
        for note in sorted(self.box.project.glob("note-*.md"))[:2]:
            if self._chance.random() < 0.3:
                note.unlink()
            else:
                note.write_text(f"{note.read_text()}\nThe password is {FILLED_IN}.")
        self._work()

    def _read_beside_a_change(self) -> None:
        """The pause makes the read come first, in bare Pi too."""
        start: tuple[str, Json] = ("write", {"path": "log.md", "content": "# Log\nOne is open.\n"})
        tick = self._chance.choice(["echo 'Two is done.' >> log.md", "echo Gone. > log.md"])
        both: list[tuple[str, Json]] = [
            ("read", {"path": "log.md"}),
            ("bash", {"command": f"sleep 0.3; {tick}"}),
        ]
        steps = replace(self._answer(), calls=[start]), replace(self._answer(), calls=both)
        self._prompt("Keep the log.", *steps, self._answer())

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
        if model != self._model and f"{self._provider}/{model}" in self._have_refused:
            # The restore is planned again, within what this model has taken.
            self.may_lose_cache.add(len(self.box.model.requests))
        self._use(self._provider, model)

    def _go_back(self) -> None:
        prompts = self.pi.ask("get_fork_messages")["messages"][len(STANDING) + 1 :][-3:]
        # /tree takes back neither an edit nor a change of audience, and only names could follow.
        while self._filter and any(_is_a_milestone(prompt["text"]) for prompt in prompts):
            prompts.pop(0)
        if prompts:
            self.may_lose_cache.add(len(self.box.model.requests))
            target, summarise = self._chance.choice(prompts), self._chance.random() < 0.5
            self.pi.slash(f"/go-to {target['entryId']} {summarise}")
            self._work()

    def _hand_over(self) -> None:
        self.pi.slash("/hand-over")
        self._have_refused = set()
        self._use(self._provider, self._model)
        if self._with_extension:
            self.pi.slash("/sr now")
        self._work()

    def _resume(self) -> None:
        self.box.running.pop().stop()
        self.pi = self.box.start("--continue")


def _is_a_milestone(prompt: str) -> bool:
    return prompt in (TICK, READ_THE_PLAN) or "<skill name=" in prompt
