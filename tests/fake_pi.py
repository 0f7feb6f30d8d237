"""Pi's side of the protocol, in memory: enough to drive the pure core.

tests/pi/test_fake_pi.py plays the same sessions here and in the real Pi, and compares them.
"""

from datetime import UTC, datetime
from itertools import count, takewhile

from fake_disk import Clock, FakeDisk
from skill_reinject import old_formats
from skill_reinject.core.session import Session
from skill_reinject.core.skill_format import skill_block
from skill_reinject.core.tracking.replay import source_of, text_of, time_of
from skill_reinject.protocol import Call, Host

USER_ROLES = ("user", "custom", "bashExecution")
BEFORE_THE_USERS_WORDS = "(End of the added text. The user's own message follows.)"
READ = "skill-reinject:read"
# Pi's default compaction values, as the shim gives them.
PIS_OWN = {"reserveTokens": 16_384, "keepRecentTokens": 20_000}


class FakePi:
    def __init__(self, window=100_000, mode="rpc", compaction=None, **settings):
        self.clock = Clock()
        self.disk = FakeDisk(self.clock)
        self.cwd, self.system_prompt, self.tool_bytes = "/project", "You are a fake model.", 0
        self.in_project_since = 0
        self.model, self.longest_answer = "fake/model", 0
        # Pi's compaction values as the shim gives them, and the last that the sidecar has fitted.
        self.loaded_compaction = self.fit = None
        # The window that the sidecar has told the shim to use, and when the model was selected.
        self.window_in_use, self.selected_at, self.has_a_price = None, 0, False
        self.disk.compaction = self.disk.compaction if compaction is None else compaction
        self.disk.ours = {"enabled": True, **settings}
        self.window, self.mode = window, mode
        self.registered, self.commands = {}, []
        self.branch, self.session_wide, self.notices = [], [], []
        self.footer, self.warnings, self.version = None, [], "1.11.0"
        # Another extension's filters: functions of a text, for tool results and for requests.
        self.result_filter = self.request_filter = None
        # Pi takes one steer before each request, and holds other messages until the turn ends.
        self.steers, self._held_back = [], []
        self._filters, self._filters_since = [], 0
        # The most entries in one call.
        self.batch = 50
        self.parts, self.added, self.last_messages = [], [], []
        self._ids = count()
        self.restart()

    @property
    def services(self):
        return self.disk.services

    @property
    def _fixed_bytes(self):
        return len(self.system_prompt) + self.tool_bytes

    def restart(self):
        self.session = None

    def write(self, name, rules="Take care.", head="", folder="/skills", register=True):
        path = f"{folder}/{name}/SKILL.md"
        front = f"---\nname: {name}\ndescription: About {name}.\n{head}---\n"
        self.disk.save(path, f"{front}# {name}\n{rules}\nEnd of {name}.\n")
        if register:
            self.registered[name] = path
        return path

    def body(self, path):
        return self.disk.read(path, "skill").body

    def block(self, name, path=None):
        path = path or self.registered[name]
        return skill_block(name, path, self.body(path))

    def load(self, *names):
        for name in names:
            self.prompt(self.block(name))

    def prompt(self, text="Go on.", prune=0):
        """One whole exchange. Returns the texts of the request's messages."""
        request = self.begin(text, prune)
        self.say("Done.")
        return request

    def begin(self, text, prune=0):
        self._look_at_filters()
        message = {"role": "user", "parts": [text], "time": self.clock()}
        self.emit({"type": "before_agent_start"}, [*self.context(), message], phase="preparing")
        self.add("message", message={"role": "user", "content": text})
        return self.request(prune)

    def request(self, prune=0):
        if self.steers:
            self._add_our_message(self.steers.pop(0))
        messages = self.context()
        messages = messages[min(prune, len(messages) - 1) :]
        if self.request_filter:
            messages = [filtered(message, self.request_filter) for message in messages]
        self.last_messages = messages
        effects = self.outbound(messages)
        guarded = [effect.additions for effect in effects if effect.type == "add_to_request"]
        self.uncounted = sum(e.uncounted_tokens for e in effects if e.type == "add_to_request")
        self.added = [_whole(addition) for additions in guarded for addition in additions]
        self.roles, self.parts = _with_additions(messages, *guarded)
        return ["\n".join(texts) for texts in self.parts]

    def outbound(self, messages=None, **facts):
        messages = self.context() if messages is None else messages
        takers = ("compactionSummary", *USER_ROLES)
        fit = (n for n, m in enumerate(messages) if m["role"] in takers and m["parts"])
        start = {"message": next((n for n in fit if not messages[n].get("ours")), None)}
        return self.emit({"type": "context", "start": start}, messages, phase="running", **facts)

    def say(self, text, *calls, **fields):
        answer = {
            "role": "assistant",
            "content": [{"type": "text", "text": text}, *calls],
            "stopReason": "toolUse" if calls else "stop",
            "model": self.model,
            "inputTokens": 1 + (len("".join(map("".join, self.parts))) + self._fixed_bytes) // 4,
        }
        # A test may leave out the request before the next answer, which has grown all the same.
        self.parts = [*self.parts, [text or "call"]]
        self.add("message", message=answer | fields)
        if not calls:
            self._end_turn()

    def refuse(self, error="prompt is too long"):
        self.say("", stopReason="error", errorMessage=error, isOverflow=True)
        self.announce("session_before_compact", "overflow", "ended")

    def _end_turn(self):
        while self._held_back:
            self._add_our_message(self._held_back.pop(0))

    def tool(self, *call, **more):
        """A tool call, and the request that follows it."""
        self.run_tool(*call, **more)
        return self.request()

    def read(self, path, **more):
        return self.tool("read", self.disk.files[path], path=path, **more)

    def write_file(self, path, content):
        self.disk.save(path, content)
        return self.tool("write", "Written.", path=path, content=content)

    def edit_file(self, path, old, new):
        self.disk.save(path, self.disk.files[path].replace(old, new, 1))
        return self.tool("edit", "Edited.", path=path, edits=[{"oldText": old, "newText": new}])

    def run_tool(self, name, output, failed=False, nested=(), **arguments):
        self._look_at_filters()
        call_id = f"call-{next(self._ids)}"
        self.say("", {"type": "toolCall", "id": call_id, "name": name, "arguments": arguments})
        output = self.result_filter(output) if self.result_filter else output
        result = {"toolCallId": call_id, "toolName": name, "content": output, "isError": failed}
        result["textBytes"] = len(output.encode(errors="replace"))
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
        first = visible[-keep:][0] if keep and visible else {}
        kept = {"firstKeptEntryId": first.get("id"), "keptSince": first.get("timestamp")}
        self.add("compaction", summary=summary, tokensBefore=size, **kept)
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
        asked = [text for e in self.outbound() if e.type == "check_payload" for text in e.texts]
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
        now = self.clock()
        if "message" in fields:
            fields["message"] = {"timestamp": now, **fields["message"]}
        when = datetime.fromtimestamp(now / 1000, UTC).isoformat()
        parent = self.branch[-1]["id"] if self.branch else None
        head = {"type": kind, "id": f"p{next(self._ids)}", "parentId": parent, "timestamp": when}
        self.branch.append(head | fields)

    def stored(self, kind):
        return [e for e in self.branch if e.get("customType") == f"skill-reinject:{kind}"]

    def last(self, kind):
        return self.stored(kind)[-1]

    def context(self):
        return [message for entry in self._kept() if (message := _message_of(entry))]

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
        context = {"keep": keep, "add": messages[keep:]}
        unsent = self.branch[self._entries_sent :]
        first = {
            "findings": [entry for entry in unsent if _is_a_finding(entry)],
            "sessionWide": self.session_wide[self._session_wide_sent :],
        }
        self._entries_sent, self._messages_sent = len(self.branch), messages
        self._session_wide_sent = len(self.session_wide)
        entries = [self._slim(entry) for entry in unsent if not _is_a_finding(entry)]
        while len(entries) > self.batch:
            self._call({"type": "entries"}, entries=entries[: self.batch], **first)
            entries, first = entries[self.batch :], {}
        effects = self._call(event, **{"entries": entries, "context": context, **first, **facts})
        for effect in effects:
            self._apply(effect, facts.get("phase", "idle"))
        return effects

    def _open(self):
        self.session = self.session or Session(self._host(), self.services, old_formats.convert)
        self._entries_sent, self._session_wide_sent, self._messages_sent = 0, 0, []
        ours = [n for n, entry in enumerate(self.branch) if entry["type"] == "custom"]
        self._judged = {entry["id"] for entry in self.branch[: max(ours, default=0)]}
        self._call({"type": "open"})

    def _slim(self, entry):
        if entry["id"] not in self._judged:
            return entry
        if entry.get("message", {}).get("role") == "toolResult":
            entry = {**entry, "message": {**entry["message"], "content": ""}}
        return {**entry, "isJudged": True}

    def _look_at_filters(self):
        filters = [name for name in ("result_filter", "request_filter") if getattr(self, name)]
        if set(filters) - set(self._filters):
            self._filters_since = self.clock()
        self._filters = filters

    def _call(self, event, **facts):
        self._look_at_filters()
        call = {
            "session": "fake",
            "event": event,
            "host": self._host(),
            "model": self.model,
            "selectedModel": self.model,
            "window": self.window,
            "hasAPrice": self.has_a_price,
            "evidenceSince": self.selected_at,
            "longestAnswer": self.longest_answer,
            "compaction": self.loaded_compaction,
            "filters": [{"id": name, "name": "masker"} for name in self._filters],
            "filtersSince": self._filters_since,
        }
        return self.session.handle(Call.model_validate(call | facts))

    def _apply(self, effect, phase):
        if effect.type == "footer":
            self.footer = effect.text
        elif effect.type == "fit_compaction":
            self.fit = effect.reserve_tokens, effect.keep_recent_tokens
            self.window_in_use = effect.window
        elif effect.type == "notify":
            self.notices.append(effect.text)
            self.warnings += [effect.text] * (effect.level == "warning")
        elif effect.type == "append":
            self.add("custom", customType=effect.custom_type, data=effect.data)
            if self.mode == "tui" and effect.data.get("notice"):
                self.notices.append(effect.data["notice"]["text"])
            if effect.custom_type.endswith((":override", ":ceiling")):
                self.session_wide.append(self.branch[-1])
        elif effect.type == "send" and effect.how == "steer":
            self.steers.append(effect)
        elif effect.type == "send" and phase == "running":
            self._held_back.append(effect)
        elif effect.type == "send":
            self._add_our_message(effect)

    def _add_our_message(self, send):
        details = send.restore.model_dump(mode="json")
        ours = {"customType": send.restore.custom_type, "details": details}
        self.add("custom_message", content=send.text, **ours)

    def _host(self):
        return Host(
            version=self.version,
            mode=self.mode,
            cwd=self.cwd,
            project_id=self.cwd,
            time_in_project=(self.in_project_since, self.clock.now),
            home="/home",
            agent_dir="/agent",
            project_dir=None,
            skills=[{"name": name, "location": path} for name, path in self.registered.items()],
            commands=self.commands,
            system_prompt=self.system_prompt,
            system_messages=self.system_prompt,
            tool_bytes=self.tool_bytes,
        )


def _message_of(entry):
    if entry["type"] == "compaction":
        return {"role": "compactionSummary", "parts": [entry["summary"]], "time": time_of(entry)}
    if entry["type"] == "custom_message":
        parts, ours = [text_of(entry["content"])], "details" in entry
        return {"role": "custom", "parts": parts, "time": time_of(entry), "ours": ours}
    if entry["type"] != "message":
        return None
    message = entry["message"]
    described = {"role": message["role"], "time": message.get("timestamp", 0)}
    if message["role"] == "bashExecution":
        return described | {
            "parts": [] if message.get("excludeFromContext") else [message["output"]]
        }
    content = message["content"]
    if isinstance(content, str):
        result = {"call": message.get("toolCallId", ""), "failed": message.get("isError", False)}
        return described | {"parts": [content], **result}
    calls = [part for part in content if part["type"] == "toolCall"]
    described["parts"] = [part["text"] for part in content if part["type"] == "text"]
    described["calls"] = [
        {"id": call["id"], "tool": call["name"], "arguments": call["arguments"]} for call in calls
    ]
    if message.get("stopReason") in ("stop", "toolUse", "length"):
        tokens = {"input": message.get("inputTokens", 0), "output": message.get("outputTokens", 0)}
        described["usage"] = {"model": message.get("model", ""), **tokens}
    return described | {"otherBytes": entry.get("otherBytes", _written_bytes(described))}


def _written_bytes(message):
    return len("".join(_texts_of(message)[len(message["parts"]) :]).encode())


def _is_a_finding(entry):
    return entry.get("customType") == READ and bool(source_of(entry))


def filtered(value, change):
    """Changes each text of a message, and of its calls' arguments."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [filtered(each, change) for each in value]
    if isinstance(value, dict):
        kept = ("role", "call", "id", "tool", "usage")
        return {key: v if key in kept else filtered(v, change) for key, v in value.items()}
    return value


def _texts_of(message):
    """What the model wrote to a file is a part of the request too."""
    written = (call["arguments"].get("content") for call in message.get("calls", ()))
    return [*message["parts"], *(text for text in written if isinstance(text, str))]


def _whole(addition):
    return "\n\n".join(filter(None, [addition.before_summary, addition.text]))


def _with_additions(messages, additions=None):
    """The roles of the request's messages, and the text parts of each."""
    if additions is None:
        return [m["role"] for m in messages], list(map(_texts_of, messages))

    def added_to(index):
        return [addition.text for addition in additions if addition.message == index]

    joined = [("user", added_to(None))] if added_to(None) else []
    for index, message in enumerate(messages):
        role, own, ours = message["role"], _texts_of(message), added_to(index)
        if ours and role == "user":
            ours[-1] += f"\n\n{BEFORE_THE_USERS_WORDS}"
        if role == "compactionSummary":
            before = [a.before_summary for a in additions if a.message == index]
            joined.append((role, [*filter(None, before), *own, *ours]))
        elif not message.get("ours"):
            joined.append((role, ours + own))
    return [role for role, _ in joined], [parts for _, parts in joined]


def held(request, name):
    return "\n".join(request).count(f"End of {name}.")


def sized(pi, **sizes_in_tokens):
    for name, size in sizes_in_tokens.items():
        pi.write(name, f"{name[0]}..." * size)
        pi.load(name)


def restored(pi, *names):
    pi.compact()
    request = pi.prompt()
    return [name for name in names if held(request, name)]
