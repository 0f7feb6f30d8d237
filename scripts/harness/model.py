"""A stand-in for the model: it answers on loopback, and records what it gets."""

import json
import re
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, takewhile
from operator import eq

from . import dialects
from .dialects import Json

SUMMARY_MARK = "Summary number"
_IMAGE = re.compile(rb"data:image/[^\"]*")


@dataclass
class Answer:
    text: str = "Done."
    calls: list[tuple[str, Json]] = field(default_factory=list)
    # The context size to report. Pi compacts on the provider's word, so a test need not fill it.
    reported_tokens: int | None = None
    error: str | None = None
    status: int = 400
    # Runs while Pi is waiting for this answer.
    meanwhile: Callable[[], object] | None = None
    # Tokens of thinking that are never shown, and count against max_tokens.
    thinking: int = 0


class Request:
    def __init__(self, body: bytes, headers: dict[str, str], bytes_per_token: float) -> None:
        payload = json.loads(body)
        self.messages = dialects.messages_in(payload)
        self.max_tokens = dialects.max_tokens_in(payload)
        # The server's count, of all that it got.
        text, self.images = _IMAGE.subn(b"", body)
        self.tokens = int(len(text) / bytes_per_token)
        self.headers = headers
        self.received = time.perf_counter()

    @property
    def roles(self) -> list[str]:
        return [message.get("role") or message["type"] for message in self.messages]

    @property
    def parts(self) -> list[list[str]]:
        contents = (message.get("content") or "" for message in self.messages)
        return [
            [content] if isinstance(content, str) else [part.get("text", "") for part in content]
            for content in contents
        ]

    @property
    def texts(self) -> list[str]:
        return ["\n".join(parts) for parts in self.parts]

    @property
    def asks_for_a_summary(self) -> bool:
        return "context summarization" in str(self.messages[0].get("content"))

    def verdicts(self, *names: str) -> str:
        """What a summariser that holds these skills finished adds to its summary."""
        tags = re.findall(r"Finished skill (\w+): <name>", self.conversation)
        return "".join(f"\n- Finished skill {tag}: {name}" for tag in tags for name in names)

    @property
    def conversation(self) -> str:
        """Without the system prompt, which names every registered skill."""
        return "\n".join(self.texts[1:])

    @property
    def summary(self) -> str | None:
        """The line that identifies the compaction which this request follows."""
        lines = self.conversation.splitlines()
        return next((line for line in lines if SUMMARY_MARK in line), None)

    def messages_shared_with(self, earlier: "Request | None") -> int:
        """How many it starts with that a prompt cache holds from the earlier one."""
        same = map(eq, self.messages, earlier.messages if earlier else [])
        return len(list(takewhile(bool, same)))

    def extends(self, earlier: "Request") -> bool:
        return self.messages[: len(earlier.messages)] == earlier.messages


class ScriptedModel:
    """Gives the answers in `script`, then whatever `improvise` makes, or else counts a surprise."""

    def __init__(self) -> None:
        self.script: deque[Answer] = deque()
        self.improvise: Callable[[Request], Answer] | None = None
        self.adds_to_summary: Callable[[Request], str] = lambda _: ""
        # A server's own rule: the error for a request that it will not take.
        self.refuses: Callable[[Request], str | None] = lambda _: None
        self.bytes_per_token = 4.0
        self.image_tokens = 0
        # In each answer, never shown. Some servers count it in later requests too.
        self.reasoning_tokens, self.replays_reasoning = 0, False
        self.reports_usage = True
        # The summariser thinks for this many tokens first, which count against its max_tokens.
        self.summary_thinking = 0
        self.failed_summaries: list[Request] = []
        # Whether `refuses` holds for the summariser's requests too.
        self.refuses_summaries = False
        # The requests whose answer was longer than their max_tokens.
        self.cut_off: list[Request] = []
        self.requests: list[Request] = []
        self.summary_requests: list[Request] = []
        self.refused: list[Request] = []
        self.surprises = 0
        self._call_ids = count()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def summaries(self) -> int:
        return len(self.summary_requests)

    def will_say(self, *answers: Answer) -> None:
        self.script.extend(answers)

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, request: Request) -> Answer:
        if request.asks_for_a_summary:
            return self._summary(request)
        if refusal := self.refuses(request):
            self.refused.append(request)
            return Answer(error=refusal)
        self.requests.append(request)
        if self.script:
            return self.script.popleft()
        if self.improvise:
            return self.improvise(request)
        self.surprises += 1
        return Answer("Nobody asked for this answer.")

    def _summary(self, request: Request) -> Answer:
        self.summary_requests.append(request)
        text = f"{SUMMARY_MARK} {self.summaries}.{self.adds_to_summary(request)}"
        refusal = self.refuses(request) if self.refuses_summaries else None
        answer = Answer(text, error=refusal, thinking=self.summary_thinking)
        if refusal or self.tokens_in(answer) > request.max_tokens:
            self.failed_summaries.append(request)
        return answer

    def _reply(self, answer: Answer, request: Request) -> dialects.Reply:
        calls = [
            (f"call-{next(self._call_ids)}", tool, json.dumps(arguments))
            for tool, arguments in answer.calls
        ]
        size = answer.reported_tokens or request.tokens
        length = self.tokens_in(answer)
        reply = dialects.Reply(answer.text, calls, size, length + self.reasoning_tokens)
        if length > request.max_tokens:
            self.cut_off.append(request)
            text = answer.text[: int(request.max_tokens * self.bytes_per_token)]
            reply = dialects.Reply(text, [], size, request.max_tokens, is_cut=True)
        return reply if self.reports_usage else reply._replace(input_tokens=0, output_tokens=0)

    def _read(self, body: bytes, headers: dict[str, str]) -> Request:
        request = Request(body, headers, self.bytes_per_token)
        replayed = request.roles.count("assistant") * self.replays_reasoning
        request.tokens += request.images * self.image_tokens + replayed * self.reasoning_tokens
        return request

    def tokens_in(self, answer: Answer) -> int:
        arguments = "".join(json.dumps(arguments) for _, arguments in answer.calls)
        return int(len(answer.text + arguments) / self.bytes_per_token) + 1 + answer.thinking

    def _handler(self) -> type[BaseHTTPRequestHandler]:
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers["Content-Length"]))
                headers = {key.lower(): value for key, value in self.headers.items()}
                request = model._read(body, headers)
                answer = model._answer(request)
                if answer.meanwhile:
                    answer.meanwhile()
                if answer.error:
                    status, kind = f"{answer.status} Refused", "application/json"
                    reply = json.dumps({"error": {"message": answer.error}})
                else:
                    status, kind = "200 OK", "text/event-stream"
                    reply = dialects.stream(self.path, model._reply(answer, request))
                head = f"HTTP/1.0 {status}\r\nContent-Type: {kind}\r\nContent-Length: {len(reply)}"
                with suppress(ConnectionError):  # Pi hangs up when the user aborts.
                    self.wfile.write(f"{head}\r\n\r\n{reply}".encode())

        return Handler
