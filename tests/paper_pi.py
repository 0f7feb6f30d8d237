"""Pi's side of the protocol, and a disk, in memory: enough to drive the pure core."""

from collections import defaultdict
from datetime import UTC, datetime
from itertools import count, takewhile

from skill_reinject.core.files import Unreadable
from skill_reinject.core.paths import is_windows
from skill_reinject.core.session import Session
from skill_reinject.core.skill_format import SkillFile
from skill_reinject.core.tracking.fold import time_of
from skill_reinject.protocol import Call, Host
from skill_reinject.settings import SettingsError, SettingsFile

RESERVE = 1_000


class Clock:
    def __init__(self):
        self.now = 1_800_000_000_000

    def __call__(self):
        self.now += 1_000
        return self.now


class PaperDisk:
    def __init__(self, clock):
        self.files, self.changed, self.clock = {}, {}, clock
        self.links, self.ours, self.compaction = {}, {}, {"reserveTokens": RESERVE}
        self.is_read_only = False
        self.hints, self.passed_over, self.asked = {"welcome"}, [], 0

    def save(self, path, text):
        self.files[path], self.changed[path] = text, self.clock()

    def skill_file(self, path, plain=False):
        path = self.identity(path)
        if path not in self.files:
            return Unreadable("is missing", missing=True)
        return SkillFile(self.files[path], self.changed[path], plain)

    def text_file(self, path):
        return self.skill_file(path, plain=True)

    def identity(self, path):
        self.asked += 1
        if is_windows(path):
            return next(
                (known for known in self.files if known.lower() == path.lower()), path.lower()
            )
        return self.links.get(path, path)

    def opening(self, path):
        return self.files.get(path, "")[:80]

    def settings_files(self, host):
        content = {"skillReinject": dict(self.ours), "compaction": dict(self.compaction)}
        return [SettingsFile("global", "/agent/settings.json", content)]

    def save_setting(self, host, key, value):
        if self.is_read_only:
            raise SettingsError(f"{host.agent_dir} is read-only.")
        self.ours[key] = value

    def still_working(self):
        pass

    def pass_over(self, error):
        self.passed_over.append(error)

    def claim_hint(self, host, name):
        first = name not in self.hints
        self.hints.add(name)
        return first


class PaperPi:
    def __init__(self, window=100_000, mode="rpc", **settings):
        self.clock = Clock()
        self.disk = PaperDisk(self.clock)
        self.cwd, self.system_prompt, self.tool_bytes = "/project", "You are a paper model.", 0
        # What the shim says of the provider's answers.
        self.sizes = {}
        self.disk.ours = {"enabled": True, **settings}
        self.window, self.mode = window, mode
        self.registered, self.commands = {}, []
        self.branch, self.overrides, self.notices = [], [], []
        self.footer, self.warnings, self.version = None, [], "1.10.0"
        self._ids = count()
        self.restart()

    def restart(self):
        self.session, self._entries_sent, self._messages_sent = None, 0, []

    def write(self, name, rules="Take care.", head="", folder="/skills", register=True):
        path = f"{folder}/{name}/SKILL.md"
        front = f"---\nname: {name}\ndescription: About {name}.\n{head}---\n"
        self.disk.save(path, f"{front}# {name}\n{rules}\nEnd of {name}.\n")
        if register:
            self.registered[name] = path
        return path

    def block(self, name):
        return self.disk.skill_file(self.registered[name]).block(name, self.registered[name])

    def load(self, *names):
        for name in names:
            self.prompt(self.block(name))

    def prompt(self, text="Go on.", prune=0):
        """One whole exchange. Returns the texts of the request's messages."""
        message = {"role": "user", "parts": [text], "time": self.clock()}
        self.emit({"type": "before_agent_start"}, [*self.context(), message], phase="preparing")
        self.add("message", message={"role": "user", "content": text})
        request = self.request(prune)
        self.say("Done.")
        return request

    def request(self, prune=0):
        messages = self.context()
        messages = messages[min(prune, len(messages) - 1) :]
        parts = [list(message["parts"]) for message in messages]
        self.roles = [message["role"] for message in messages]
        for effect in self.emit({"type": "context"}, messages, phase="running"):
            if effect.type == "mend":
                parts = self._mended(messages, effect.riders)
        self.parts = parts
        return ["\n".join(texts) for texts in parts]

    def _mended(self, messages, riders):
        fronts, ends = defaultdict(list), defaultdict(list)
        for rider in riders:
            stored = messages[rider.source]["parts"] if rider.source is not None else []
            texts = [stored[part] if isinstance(part, int) else part for part in rider.parts]
            (ends if rider.at_end else fronts)[rider.into] += texts
        theirs = [n for n, message in enumerate(messages) if "restore" not in message]
        self.roles = [messages[n]["role"] for n in theirs]
        homeless = [fronts[None]] if fronts[None] else []
        return homeless + [fronts[n] + messages[n]["parts"] + ends[n] for n in theirs]

    def say(self, text, *calls):
        content = [{"type": "text", "text": text}, *calls]
        self.add("message", message={"role": "assistant", "content": content})

    def tool(self, name, output, failed=False, nested=(), **arguments):
        call_id = f"call-{next(self._ids)}"
        self.say("", {"type": "toolCall", "id": call_id, "name": name, "arguments": arguments})
        result = {"toolCallId": call_id, "toolName": name, "content": output, "isError": failed}
        result |= {"nestedCalls": {"calls": nested}} if nested else {}
        self.add("message", message={"role": "toolResult", **result})
        return self.request()

    def finish(self, *names, **more):
        """A compaction whose summariser holds these skills finished. Returns the note it got."""
        effects = self.announce("session_before_compact", "threshold", "ended", tag="7e57")
        (note,) = [effect.note for effect in effects if effect.type == "summarise"]
        verdicts = "".join(f"\n- Finished skill 7e57: {name}" for name in names)
        self.compact(**{"summary": f"A summary.{verdicts}", "tag": "7e57" if note else "", **more})
        return note

    def compact(
        self, keep=0, reason="threshold", phase="ended", summary="A summary.", size=0, **facts
    ):
        """Keeps the last `keep` messages. With no reason, no event is sent."""
        visible = [
            entry for entry in self._kept() if entry["type"] in ("message", "custom_message")
        ]
        first = visible[-keep:][0]["id"] if keep and visible else None
        self.add("compaction", summary=summary, firstKeptEntryId=first, tokensBefore=size)
        return self.announce("session_compact", reason, phase, **facts) if reason else []

    def announce(self, kind, reason, phase, queued=False, **facts):
        event = {"type": kind, "reason": reason, "willRetry": False, "fromExtension": False}
        return self.emit({**event, "isIdle": False, **facts}, phase=phase, queued=queued)

    def command(self, text):
        heard = len(self.notices)
        self.emit({"type": "command", "text": text})
        self.refresh()
        return "\n".join(self.notices[heard:])

    def check_payload(self, *missing):
        """One request, whose payload lacks these skills. Says whether the sidecar had asked."""
        effects = self.emit({"type": "context"}, phase="running")
        asked = [text for e in effects if e.type == "check_payload" for text in e.texts]
        if asked:
            lacking = [text for text in asked if text.split('"')[1] in missing]
            self.emit({"type": "payload_checked", "missing": lacking}, phase="running")
        return bool(asked)

    def refresh(self):
        self.emit({"type": "refresh", "beforeRedraw": False})

    def go_back_to(self, length):
        del self.branch[length:]
        self.restart()

    def add(self, kind, **fields):
        when = datetime.fromtimestamp(self.clock() / 1000, UTC).isoformat()
        self.branch.append({"type": kind, "id": f"e{next(self._ids)}", "timestamp": when, **fields})

    def last(self, kind):
        return [e for e in self.branch if e.get("customType") == f"skill-reinject:{kind}"][-1]

    def context(self):
        messages = []
        for entry in self._kept():
            if message := self._message_of(entry):
                messages.append({"time": time_of(entry), **message})
        return messages

    def _message_of(self, entry):
        if entry["type"] == "compaction":
            return {"role": "compactionSummary", "parts": [entry["summary"]]}
        if entry["type"] == "custom_message" and "details" in entry:
            return {"role": "custom", "parts": _parts_of(entry), "restore": entry["details"]}
        if entry["type"] == "custom_message":
            return {"role": "custom", "parts": [entry["content"]]}
        if entry["type"] != "message":
            return None
        message = entry["message"]
        if message["role"] == "bashExecution":
            shown = [] if message.get("excludeFromContext") else [message["output"]]
            return {"role": "bashExecution", "parts": shown}
        content = message["content"]
        text = content if isinstance(content, str) else content[0]["text"]
        return {"role": message["role"], "parts": [text], "otherBytes": entry.get("otherBytes", 0)}

    def _kept(self):
        compactions = [n for n, entry in enumerate(self.branch) if entry["type"] == "compaction"]
        if not compactions:
            return self.branch
        last, ids = self.branch[compactions[-1]], [entry["id"] for entry in self.branch]
        first = ids.index(last["firstKeptEntryId"] or last["id"])
        return [last, *(entry for entry in self.branch[first:] if entry["type"] != "compaction")]

    def emit(self, event, messages=None, **facts):
        messages = self.context() if messages is None else messages
        keep = len([*takewhile(bool, map(dict.__eq__, messages, self._messages_sent))])
        call = {
            "session": "paper",
            "event": event,
            "model": "paper/model",
            "window": self.window,
            "host": self._host(),
            "entries": self.branch[self._entries_sent :],
            "overrides": None if self.session else self.overrides,
            "context": {"keep": keep, "add": [{"otherBytes": 0, **m} for m in messages[keep:]]},
            **self.sizes,
            **facts,
        }
        self.session = self.session or Session(self._host(), self.disk)
        self._entries_sent, self._messages_sent = len(self.branch), messages
        effects = self.session.handle(Call.from_data(call))
        for effect in effects:
            self._apply(effect)
        return effects

    def _apply(self, effect):
        if effect.type == "footer":
            self.footer = effect.text
        elif effect.type == "notify":
            self.notices.append(effect.text)
            self.warnings += [effect.text] * (effect.level == "warning")
        elif effect.type == "append":
            self.add("custom", customType=effect.custom_type, data=effect.data)
            if effect.custom_type.endswith((":override", ":ceiling")):
                self.overrides.append(self.branch[-1])
        elif effect.type == "send":
            self.deliver(effect.message)

    def deliver(self, message):
        details = {**message.details, "lengths": [len(part) for part in message.parts]}
        ours = {"customType": "skill-reinject:restore", "details": details}
        self.add("custom_message", content="\n\n".join(message.parts), **ours)

    def _host(self):
        return Host(
            version=self.version,
            mode=self.mode,
            cwd=self.cwd,
            home="/home",
            agent_dir="/agent",
            project_dir=None,
            skills=[{"name": name, "location": path} for name, path in self.registered.items()],
            commands=self.commands,
            system_prompt=self.system_prompt,
            tool_bytes=self.tool_bytes,
        )


def _parts_of(restore):
    text, parts = restore["content"], []
    if isinstance(text, list):
        return [part["text"] for part in text]
    for length in restore["details"]["lengths"]:
        parts.append(text[:length])
        text = text[length + 2 :]
    return parts


def held(request, name):
    return "\n".join(request).count(f"End of {name}.")
