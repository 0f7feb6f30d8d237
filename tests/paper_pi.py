"""Pi's side of the protocol, in memory: enough to drive the pure core.

tests/pi/test_paper_pi.py plays the same sessions here and in the real Pi, and compares them.
"""

from collections import defaultdict
from datetime import UTC, datetime
from itertools import count, takewhile

from paper_disk import Clock, PaperDisk
from skill_reinject.core.session import Session
from skill_reinject.core.tracking.fold import text_of, time_of
from skill_reinject.protocol import Call, Host

USER_ROLES = ("user", "custom", "bashExecution")
READ, CHECKPOINT = "skill-reinject:read", "skill-reinject:checkpoint"


class PaperPi:
    def __init__(self, window=100_000, mode="rpc", **settings):
        self.clock = Clock()
        self.disk = PaperDisk(self.clock)
        self.cwd, self.system_prompt, self.tool_bytes = "/project", "You are a paper model.", 0
        self.model, self.longest_answer = "paper/model", 0
        self.disk.ours = {"enabled": True, **settings}
        self.window, self.mode = window, mode
        self.registered, self.commands = {}, []
        self.branch, self.session_wide, self.notices = [], [], []
        self.footer, self.warnings, self.version = None, [], "1.10.0"
        # Pi takes one steer before each request, and holds other messages until the turn ends.
        self.steers, self._held_back = [], []
        # The most entries in one call, and how many tool results have been asked for.
        self.batch, self.results_sent = 50, 0
        self._ids = count()
        self.restart()

    def restart(self):
        self.session = None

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
        request = self.begin(text, prune)
        self.say("Done.")
        return request

    def begin(self, text, prune=0):
        message = {"role": "user", "parts": [text], "time": self.clock()}
        self.emit({"type": "before_agent_start"}, [*self.context(), message], phase="preparing")
        self.add("message", message={"role": "user", "content": text})
        return self.request(prune)

    def request(self, prune=0):
        if self.steers:
            self._add_our_message(self.steers.pop(0))
        messages = self.context()
        messages = messages[min(prune, len(messages) - 1) :]
        additions = []
        for effect in self.emit({"type": "context"}, messages, phase="running"):
            if effect.type == "add_to_request":
                messages = [message for message in messages if not message.get("ours")]
                additions = effect.additions
        self.roles = [message["role"] for message in messages]
        self.parts = _with_additions(messages, additions)
        return ["\n".join(texts) for texts in self.parts]

    def say(self, text, *calls, **fields):
        answer = {
            "role": "assistant",
            "content": [{"type": "text", "text": text}, *calls],
            "stopReason": "toolUse" if calls else "stop",
            "timestamp": self.clock.now + 1,
            "model": self.model,
        }
        self.add("message", message=answer | fields)
        if not calls:
            self._end_turn()

    def refuse(self, error="prompt is too long"):
        self.say("", stopReason="error", errorMessage=error, isOverflow=True)
        self.refresh()

    def _end_turn(self):
        while self._held_back:
            self._add_our_message(self._held_back.pop(0))

    def tool(self, *call, **more):
        """A tool call, and the request that follows it."""
        self.run_tool(*call, **more)
        return self.request()

    def run_tool(self, name, output, failed=False, nested=(), **arguments):
        call_id = f"call-{next(self._ids)}"
        self.say("", {"type": "toolCall", "id": call_id, "name": name, "arguments": arguments})
        result = {"toolCallId": call_id, "toolName": name, "content": output, "isError": failed}
        result |= {"nestedCalls": {"calls": nested}} if nested else {}
        self.add("message", message={"role": "toolResult", **result})
        self._end_turn()

    def finish(self, *names, **more):
        """A compaction whose summariser holds these skills finished. Returns the note it got."""
        effects = self.announce("session_before_compact", "threshold", "ended", tag="7e57")
        note = next((e.text for e in effects if e.type == "note_for_summary"), None)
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

    def hand_over(self):
        """A new session with this one as its parent, on the same disk."""
        (handed,) = [e for e in self.emit({"type": "leaving"}) if e.type == "hand_over"]
        self.branch, self.session_wide = [], []
        self.restart()
        for effect in handed.effects:
            self._apply(effect, "idle")

    def move_to(self, length):
        """/tree, which opens the session again in the same sidecar."""
        del self.branch[length:]
        self._open()
        self.emit({"type": "session_tree"})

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

    def stored(self, kind):
        return [e for e in self.branch if e.get("customType") == f"skill-reinject:{kind}"]

    def last(self, kind):
        return self.stored(kind)[-1]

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
            return {"role": "custom", "parts": [text_of(entry["content"])], "ours": True}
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
        return {
            "role": message["role"],
            "parts": [text],
            "otherBytes": entry.get("otherBytes", 0),
            "time": message.get("timestamp", time_of(entry)),
        }

    def _kept(self):
        compactions = [n for n, entry in enumerate(self.branch) if entry["type"] == "compaction"]
        if not compactions:
            return self.branch
        last, ids = self.branch[compactions[-1]], [entry["id"] for entry in self.branch]
        first = ids.index(last["firstKeptEntryId"] or last["id"])
        return [last, *(entry for entry in self.branch[first:] if entry["type"] != "compaction")]

    def emit(self, event, messages=None, **facts):
        if not self.session:
            self._open()
        messages = self.context() if messages is None else messages
        keep = len([*takewhile(bool, map(dict.__eq__, messages, self._messages_sent))])
        context = {"keep": keep, "add": [{"otherBytes": 0, **m} for m in messages[keep:]]}
        unsent = self.branch[self._entries_sent :]
        first = {
            "findings": [entry for entry in unsent if entry.get("customType") == READ],
            "sessionWide": self.session_wide[self._session_wide_sent :],
        }
        self._entries_sent, self._messages_sent = len(self.branch), messages
        self._session_wide_sent = len(self.session_wide)
        entries = [_slim(e) for e in unsent if e.get("customType") not in (READ, CHECKPOINT)]
        while len(entries) > self.batch:
            self._call({"type": "entries"}, entries=entries[: self.batch], **first)
            entries, first = entries[self.batch :], {}
        effects = self._call(event, **{"entries": entries, "context": context, **first, **facts})
        for effect in effects:
            self._apply(effect, facts.get("phase", "idle"))
        return effects

    def _open(self):
        self.session = self.session or Session(self._host(), self.disk.machine)
        self._entries_sent, self._session_wide_sent, self._messages_sent = 0, 0, []
        checkpoints = [entry["data"] for entry in self.stored("checkpoint")]
        for effect in self._call({"type": "open", "checkpoint": [None, *checkpoints][-1]}):
            self._entries_sent = [entry["id"] for entry in self.branch].index(effect.entry) + 1

    def _call(self, event, **facts):
        call = {"session": "paper", "event": event, "model": self.model, "window": self.window}
        call |= {"longestAnswer": self.longest_answer, "host": self._host(), **facts}
        effects = self.session.handle(Call.model_validate(call))
        if [effect.type for effect in effects] != ["send_results"]:
            return effects
        wanted = [entry for entry in self.branch if entry["id"] in effects[0].entries]
        texts = {entry["id"]: text_of(entry["message"]["content"]) for entry in wanted}
        self.results_sent += len(texts)
        return self._call({"type": "results", "texts": texts})

    def _apply(self, effect, phase):
        if effect.type == "footer":
            self.footer = effect.text
        elif effect.type == "notify":
            self.notices.append(effect.text)
            self.warnings += [effect.text] * (effect.level == "warning")
        elif effect.type == "append":
            self.add("custom", customType=effect.custom_type, data=effect.data)
            if effect.custom_type.endswith((":override", ":ceiling")):
                self.session_wide.append(self.branch[-1])
        elif effect.type == "send":
            self._send(effect, phase)

    def _send(self, effect, phase):
        if effect.how == "steer":
            self.steers.append(effect.restore)
        elif phase == "running":
            self._held_back.append(effect.restore)
        else:
            self._add_our_message(effect.restore)

    def _add_our_message(self, restore):
        content = "\n\n".join(part.text for part in restore.parts)
        ours = {"customType": restore.custom_type, "details": restore.model_dump(mode="json")}
        self.add("custom_message", content=content, **ours)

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


def _slim(entry):
    if entry["type"] != "message":
        return entry
    message = dict(entry["message"])
    size = len(text_of(message.get("content")).encode(errors="replace"))
    if message["role"] == "toolResult":
        del message["content"]
    return {**entry, "message": message, "bytes": size}


def _with_additions(messages, additions):
    added = defaultdict(list)
    for addition in additions:
        added[_target_of(messages, addition)] += addition.texts
    joined = [
        message["parts"] + added[index]
        if message["role"] == "compactionSummary"
        else added[index] + message["parts"]
        for index, message in enumerate(messages)
    ]
    return [added[None], *joined] if added[None] else joined


def _target_of(messages, addition):
    def those(*roles):
        return [n for n, m in enumerate(messages) if m["role"] in roles and m["parts"]]

    earlier = [n for n in those("assistant") if messages[n]["time"] <= addition.after_answer]
    start = max(earlier, default=-1)
    end = min((n for n in those("assistant") if n > start), default=len(messages))
    prompts = [n for n in those(*USER_ROLES) if start < n < end and addition.place == "prompt"]
    return next(iter(prompts + those("compactionSummary") + those(*USER_ROLES)), None)


def held(request, name):
    return "\n".join(request).count(f"End of {name}.")
