"""A stand-in for the model: it speaks OpenAI's protocol on loopback, and records what it gets."""

import json
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import Any

Json = dict[str, Any]
SUMMARY_MARK = "Summary number"


@dataclass
class Answer:
    text: str = "Done."
    calls: list[tuple[str, Json]] = field(default_factory=list)
    # The context size to report. Pi compacts on the provider's word, so a test need not fill it.
    reported_tokens: int | None = None
    error: str | None = None
    # Runs while Pi is waiting for this answer.
    meanwhile: Callable[[], object] | None = None


class Request:
    def __init__(self, messages: list[Json]) -> None:
        self.messages = messages
        self.received = time.perf_counter()

    @property
    def texts(self) -> list[str]:
        contents = (message.get("content") or "" for message in self.messages)
        return [
            content if isinstance(content, str) else "\n".join(p.get("text", "") for p in content)
            for content in contents
        ]

    @property
    def conversation(self) -> str:
        """Without the system prompt, which names every registered skill."""
        return "\n".join(self.texts[1:])

    @property
    def summary(self) -> str | None:
        """The line that identifies the compaction which this request follows."""
        lines = self.conversation.splitlines()
        return next((line for line in lines if SUMMARY_MARK in line), None)

    def extends(self, earlier: "Request") -> bool:
        return self.messages[: len(earlier.messages)] == earlier.messages


class ScriptedModel:
    """Gives the answers in `script`, then whatever `improvise` makes, or else counts a surprise."""

    def __init__(self) -> None:
        self.script: deque[Answer] = deque()
        self.improvise: Callable[[Request], Answer] | None = None
        self.summarise: Callable[[], Answer] = lambda: Answer(f"{SUMMARY_MARK} {self.summaries}.")
        self.requests: list[Request] = []
        self.summaries = 0
        self.surprises = 0
        self._call_ids = count()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def will_say(self, *answers: Answer) -> None:
        self.script.extend(answers)

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, request: Request) -> Answer:
        if "context summarization" in str(request.messages[0].get("content")):
            self.summaries += 1
            return self.summarise()
        self.requests.append(request)
        if self.script:
            return self.script.popleft()
        if self.improvise:
            return self.improvise(request)
        self.surprises += 1
        return Answer("Nobody asked for this answer.")

    def _stream(self, answer: Answer, request_bytes: int) -> str:
        calls = [
            {
                "index": index,
                "id": f"call-{next(self._call_ids)}",
                "type": "function",
                "function": {"name": tool, "arguments": json.dumps(arguments)},
            }
            for index, (tool, arguments) in enumerate(answer.calls)
        ]
        choice = {
            "index": 0,
            "delta": {"role": "assistant", "content": answer.text, "tool_calls": calls},
            "finish_reason": "tool_calls" if calls else "stop",
        }
        usage = {
            "prompt_tokens": answer.reported_tokens or request_bytes // 4,
            "completion_tokens": len(answer.text) // 4 + 1,
        }
        return f"data: {json.dumps({'choices': [choice], 'usage': usage})}\n\ndata: [DONE]\n\n"

    def _handler(self) -> type[BaseHTTPRequestHandler]:
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers["Content-Length"]))
                answer = model._answer(Request(json.loads(body)["messages"]))
                if answer.meanwhile:
                    answer.meanwhile()
                if answer.error:
                    status, kind = "400 Bad Request", "application/json"
                    reply = json.dumps({"error": {"message": answer.error}})
                else:
                    status, kind = "200 OK", "text/event-stream"
                    reply = model._stream(answer, len(body))
                head = f"HTTP/1.0 {status}\r\nContent-Type: {kind}\r\nContent-Length: {len(reply)}"
                with suppress(ConnectionError):  # Pi hangs up when the user aborts.
                    self.wfile.write(f"{head}\r\n\r\n{reply}".encode())

        return Handler
