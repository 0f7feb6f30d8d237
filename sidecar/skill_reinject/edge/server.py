"""The sidecar: a WebSocket server for one Pi, which ends when its standard input closes."""

import gc
import hmac
import logging
import os
import sys
import threading
from contextlib import suppress
from http import HTTPStatus
from typing import TYPE_CHECKING

from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.sync.server import ServerConnection, serve

from .. import __version__
from ..core.session import Session
from ..protocol import Call, Effect, Reply
from .disk import Disk, settings_paths
from .log import log_path, start_log, where

if TYPE_CHECKING:
    from .watcher import Watcher

FINISH_SECONDS = 1
log = logging.getLogger(__name__)


class Connection:
    """One shim, and the sessions that it has opened."""

    def __init__(self, socket: ServerConnection, busy: threading.Lock) -> None:
        self._socket = socket
        self._busy = busy
        self._disk = Disk()
        self._sessions: dict[str, Session] = {}
        self._watcher: Watcher | None = None

    def serve(self) -> None:
        with suppress(ConnectionClosed):
            for message in self._socket:
                with self._busy:
                    self._socket.send(self._answer(message).model_dump_json())
                self._watch()
        if self._watcher:
            self._watcher.close()

    def _answer(self, message: str | bytes) -> Reply:
        try:
            return Reply(type="effects", effects=self._handle(Call.model_validate_json(message)))
        except Exception as error:
            log.error("a call failed: %s", where(error))
            return Reply(type="error", error=f"{type(error).__name__}; see {log_path()}")

    def _handle(self, call: Call) -> list[Effect]:
        if call.event.type == "close":
            self._sessions.pop(call.session, None)
            return []
        if call.event.type == "open" and call.host:
            self._sessions[call.session] = Session(call.host, self._disk)
        return self._sessions[call.session].handle(call)

    def _watch(self) -> None:
        """Only a footer needs to hear of a change between events."""
        files: set[str] = set()
        for session in self._sessions.values():
            if (host := session.host).mode in ("tui", "rpc"):
                files |= session.skill_paths
                files.update(settings_paths(host.agent_dir, host.project_dir).values())
        if files and not self._watcher:
            from .watcher import Watcher  # Print mode saves the time and the memory.

            self._watcher = Watcher(self._announce_change)
        if self._watcher:
            self._watcher.watch(files)

    def _announce_change(self) -> None:
        with suppress(ConnectionClosed):
            self._socket.send(Reply(type="changed").model_dump_json())


def main() -> None:
    token = sys.stdin.readline().strip()
    if not token:
        return
    start_log()
    busy = threading.Lock()

    def check_token(socket: ServerConnection, request: Request) -> Response | None:
        given = "".join(request.headers.get_all("Authorization")).encode(errors="replace")
        if hmac.compare_digest(given, f"Bearer {token}".encode()):
            return None
        log.warning("refused a client without the token")
        return socket.respond(HTTPStatus.UNAUTHORIZED, "")

    server = serve(
        lambda socket: Connection(socket, busy).serve(),
        "127.0.0.1",
        0,
        origins=[None],
        process_request=check_token,
        compression=None,
        # Pi may be suspended for any length of time, and its messages may be of any size.
        ping_interval=None,
        max_size=None,
    )
    gc.freeze()
    gc.enable()
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with suppress(BrokenPipeError):
        print(server.socket.getsockname()[1], flush=True)
    log.info("version %s started with %s", __version__, sys.executable)
    sys.stdin.read()
    # Let a settings write finish, or its lock would stay behind.
    busy.acquire(timeout=FINISH_SECONDS)
    os._exit(0)
