"""The three providers' protocols that the scripted model speaks, told apart by the URL."""

import json
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

Json = dict[str, Any]


class Reply(NamedTuple):
    text: str
    # The id, the tool and the arguments as JSON.
    calls: list[tuple[str, str, str]]
    input_tokens: int
    output_tokens: int
    is_cut: bool = False


def messages_in(payload: Json) -> list[Json]:
    """With the system prompt first, wherever the protocol keeps it."""
    system = [{"role": "system", "content": payload["system"]}] if "system" in payload else []
    return [*system, *(payload.get("messages") or payload["input"])]


def max_tokens_in(payload: Json) -> int:
    keys = ("max_tokens", "max_completion_tokens", "max_output_tokens")
    return int(next((payload[key] for key in keys if key in payload), sys.maxsize))


def stream(path: str, reply: Reply) -> str:
    events = _DIALECTS[path.partition("?")[0].rpartition("/")[2]](reply)
    named = ((f"event: {e['type']}\n" if "type" in e else "", json.dumps(e)) for e in events)
    text = "".join(f"{name}data: {data}\n\n" for name, data in named)
    return text + "data: [DONE]\n\n" * path.endswith("completions")


def _completions(reply: Reply) -> Iterator[Json]:
    calls = [
        {"index": n, "id": id_, "type": "function", "function": {"name": tool, "arguments": given}}
        for n, (id_, tool, given) in enumerate(reply.calls)
    ]
    choice = {
        "index": 0,
        "delta": {"role": "assistant", "content": reply.text, "tool_calls": calls},
        "finish_reason": "length" if reply.is_cut else "tool_calls" if calls else "stop",
    }
    usage = {"prompt_tokens": reply.input_tokens, "completion_tokens": reply.output_tokens}
    yield {"choices": [choice], "usage": usage}


def _messages(reply: Reply) -> Iterator[Json]:
    usage = {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens}
    yield {"type": "message_start", "message": {"id": "message", "content": [], "usage": usage}}
    blocks: list[tuple[Json, Json]] = [
        ({"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text})
    ]
    for id_, tool, given in reply.calls:
        start = {"type": "tool_use", "id": id_, "name": tool, "input": {}}
        blocks.append((start, {"type": "input_json_delta", "partial_json": given}))
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = "max_tokens" if reply.is_cut else "tool_use" if reply.calls else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}
    yield {"type": "message_stop"}


def _responses(reply: Reply) -> Iterator[Json]:
    content = [{"type": "output_text", "text": reply.text}]
    items: list[Json] = [
        {"type": "message", "id": "msg_1", "role": "assistant", "content": content}
    ]
    for id_, tool, given in reply.calls:
        call = {"id": f"fc_{id_}", "call_id": id_, "name": tool, "arguments": given}
        items.append({"type": "function_call", **call})
    for index, item in enumerate(items):
        yield {"type": "response.output_item.added", "output_index": index, "item": item}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    usage = {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens}
    usage["total_tokens"] = sum(usage.values())
    status = "incomplete" if reply.is_cut else "completed"
    yield {"type": f"response.{status}", "response": {"status": status, "usage": usage}}


_DIALECTS: dict[str, Callable[[Reply], Iterator[Json]]] = {
    "completions": _completions,
    "messages": _messages,
    "responses": _responses,
}
