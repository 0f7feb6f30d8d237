"""The server's end of one WebSocket, on websockets' sans-I/O layer.

The library's threaded server hands each message from one thread to another, and imports TLS.
Pi waits for both, so one thread here reads, decides and answers.
"""

import hmac
import socket
import threading
from collections.abc import Iterator
from contextlib import suppress
from http import HTTPStatus

from websockets.frames import Frame, Opcode
from websockets.http11 import Request
from websockets.protocol import State
from websockets.server import ServerProtocol

HANDSHAKE_SECONDS = 10
READ_BYTES = 256 * 1024


class WebSocket:
    """No pings, since Pi may be suspended. No size limit, since Pi has none."""

    def __init__(self, connection: socket.socket, token: str) -> None:
        self._connection = connection
        self._credentials = f"Bearer {token}".encode()
        # Every browser sends an Origin, so no web page gets in.
        self._protocol = ServerProtocol(origins=[None], max_size=None)
        self._lock = threading.Lock()

    def messages(self) -> Iterator[bytes]:
        fragments: list[bytes] = []
        with self._connection, suppress(OSError):
            self._connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._connection.settimeout(HANDSHAKE_SECONDS)
            while not self._protocol.close_expected() and (
                data := self._connection.recv(READ_BYTES)
            ):
                for frame in self._receive(data):
                    if frame.opcode in (Opcode.TEXT, Opcode.BINARY, Opcode.CONT):
                        fragments.append(bytes(frame.data))
                        if frame.fin:
                            yield b"".join(fragments)
                            fragments.clear()

    def send(self, text: str) -> None:
        with self._lock, suppress(OSError):
            if self._protocol.state is State.OPEN:
                self._protocol.send_text(text.encode())
                self._flush()

    def _receive(self, data: bytes) -> list[Frame]:
        with self._lock:
            self._protocol.receive_data(data)
            events = self._protocol.events_received()
            if events and isinstance(events[0], Request):
                self._shake_hands(events[0])
            self._flush()
            is_open = self._protocol.state is State.OPEN
        return [event for event in events if isinstance(event, Frame)] if is_open else []

    def _shake_hands(self, request: Request) -> None:
        given = "".join(request.headers.get_all("Authorization")).encode(errors="replace")
        if hmac.compare_digest(given, self._credentials):
            self._protocol.send_response(self._protocol.accept(request))
            self._connection.settimeout(None)
        else:
            self._protocol.send_response(self._protocol.reject(HTTPStatus.UNAUTHORIZED, ""))

    def _flush(self) -> None:
        for data in self._protocol.data_to_send():
            self._connection.sendall(data)
