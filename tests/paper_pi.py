"""Pi's side of the protocol, and a disk, in memory: enough to drive the pure core."""

from itertools import count, takewhile

from skill_reinject.core.files import Unreadable
from skill_reinject.core.session import Session
from skill_reinject.core.skill_format import SkillFile
from skill_reinject.protocol import Call, Host
from skill_reinject.settings import SettingsFile

RESERVE = 1_000


class PaperDisk:
    def __init__(self):
        self.files, self.links, self.ours, self.compaction = {}, {}, {}, {"reserveTokens": RESERVE}
        self.hinted, self.passed_over = False, []

    def skill_file(self, path):
        text = self.files.get(self.real_path(path))
        return Unreadable("is missing", missing=True) if text is None else SkillFile(text)

    def real_path(self, path):
        return self.links.get(path, path)

    def opening(self, path):
        return self.files.get(path, "")[:80]

    def settings_files(self, host):
        content = {"skillReinject": dict(self.ours), "compaction": dict(self.compaction)}
        return [SettingsFile("global", "/agent/settings.json", content)]

    def save_setting(self, host, key, value):
        self.ours[key] = value

    def still_working(self):
        pass

    def pass_over(self, error):
        self.passed_over.append(error)

    def claim_hint(self, host):
        first, self.hinted = not self.hinted, True
        return first


class PaperPi:
    def __init__(self, window=100_000, mode="rpc", **settings):
        self.disk = PaperDisk()
        self.disk.ours = {"enabled": True, **settings}
        self.window, self.mode = window, mode
        self.registered, self.commands = {}, []
        self.branch, self.overrides, self.notices = [], [], []
        self.footer = None
        self._ids = count()
        self.restart()

    def restart(self):
        self.session, self._entries_sent, self._messages_sent = None, 0, []

    def write(self, name, rules="Take care.", head="", folder="/skills", register=True):
        path = f"{folder}/{name}/SKILL.md"
        front = f"---\nname: {name}\ndescription: About {name}.\n{head}---\n"
        self.disk.files[path] = f"{front}# {name}\n{rules}\nEnd of {name}.\n"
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
        message = {"role": "user", "parts": [text]}
        self.emit({"type": "before_agent_start"}, [*self.context(), message], phase="preparing")
        self.add("message", message={"role": "user", "content": text})
        request = self.request(prune)
        self.say("Done.")
        return request

    def request(self, prune=0):
        messages = self.context()
        messages = messages[min(prune, len(messages) - 1) :]
        parts = [message["parts"] for message in messages]
        for effect in self.emit({"type": "context"}, messages, phase="running"):
            if effect.type == "mend":
                for trim in effect.trims:
                    parts[trim.index] = [parts[trim.index][number] for number in trim.keep]
                parts[effect.insert_at : effect.insert_at] = [copy.parts for copy in effect.insert]
        return ["\n".join(texts) for texts in parts if texts]

    def say(self, text, *calls):
        content = [{"type": "text", "text": text}, *calls]
        self.add("message", message={"role": "assistant", "content": content})

    def tool(self, name, output, failed=False, **arguments):
        call_id = f"call-{next(self._ids)}"
        self.say("", {"type": "toolCall", "id": call_id, "name": name, "arguments": arguments})
        result = {"toolCallId": call_id, "toolName": name, "content": output, "isError": failed}
        self.add("message", message={"role": "toolResult", **result})
        return self.request()

    def compact(self, keep=0, reason="threshold", phase="ended", summary="A summary.", **facts):
        """Keeps the last `keep` messages. With no reason, no event is sent."""
        visible = [
            entry for entry in self._kept() if entry["type"] in ("message", "custom_message")
        ]
        first = visible[-keep:][0]["id"] if keep and visible else None
        self.add(
            "compaction", summary=summary, firstKeptEntryId=first, timestamp="2026-01-02T03:04Z"
        )
        return self.announce("session_compact", reason, phase, **facts) if reason else []

    def announce(self, kind, reason, phase, queued=False, **facts):
        event = {"type": kind, "reason": reason, "willRetry": False, "fromExtension": False}
        return self.emit({**event, "isIdle": False, **facts}, phase=phase, queued=queued)

    def command(self, text):
        heard = len(self.notices)
        self.emit({"type": "command", "text": text})
        self.refresh()
        return "\n".join(self.notices[heard:])

    def refresh(self):
        self.emit({"type": "refresh", "beforeRedraw": False})

    def go_back_to(self, length):
        del self.branch[length:]
        self.restart()

    def add(self, kind, **fields):
        self.branch.append({"type": kind, "id": f"e{next(self._ids)}", **fields})

    def last(self, kind):
        return [e for e in self.branch if e.get("customType") == f"skill-reinject:{kind}"][-1]

    def context(self):
        messages = []
        for entry in self._kept():
            if entry["type"] == "compaction":
                messages.append({"role": "compactionSummary", "parts": [entry["summary"]]})
            elif entry["type"] == "custom_message":
                parts = [part["text"] for part in entry["content"]]
                messages.append({"role": "custom", "parts": parts, "restore": entry["details"]})
            elif entry["type"] == "message":
                content = entry["message"]["content"]
                text = content if isinstance(content, str) else content[0]["text"]
                messages.append({"role": entry["message"]["role"], "parts": [text]})
        return messages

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
            **facts,
        }
        self.session = self.session or Session(self._host(), self.disk)
        self._entries_sent, self._messages_sent = len(self.branch), messages
        effects = self.session.handle(Call.model_validate(call))
        for effect in effects:
            self._apply(effect)
        return effects

    def _apply(self, effect):
        if effect.type == "footer":
            self.footer = effect.text
        elif effect.type == "notify":
            self.notices.append(effect.text)
        elif effect.type == "append":
            self.add("custom", customType=effect.custom_type, data=effect.data)
            if effect.custom_type.endswith(":override"):
                self.overrides.append(self.branch[-1])
        elif effect.type == "send":
            self.deliver(effect.message)

    def deliver(self, message):
        content = [{"type": "text", "text": part} for part in message.parts]
        ours = {"customType": "skill-reinject:restore", "details": message.details}
        self.add("custom_message", content=content, **ours)

    def _host(self):
        return Host(
            version="1.10.0",
            mode=self.mode,
            cwd="/project",
            home="/home",
            agent_dir="/agent",
            project_dir=None,
            skills=[{"name": name, "location": path} for name, path in self.registered.items()],
            commands=self.commands,
            system_prompt="You are a paper model.",
            tool_bytes=0,
        )


def held(request, name):
    return "\n".join(request).count(f"End of {name}.")
