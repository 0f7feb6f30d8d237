"""The sidecar: a WebSocket server for one Pi, which ends when its standard input closes."""

import hmac
import logging
import os
import sys
import threading
import time
from contextlib import suppress
from http import HTTPStatus
from typing import TYPE_CHECKING

from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.sync.server import Server, ServerConnection, serve

from .. import __version__, old_formats
from ..core.services import Services
from ..core.session import Session
from ..protocol import Call, Effect, Reply
from .disk import Disk
from .hints import claim_hint
from .log import log_path, start_log, where
from .settings_store import SettingsOnDisk, settings_paths
from .tools import ToolsInPi

if TYPE_CHECKING:
    from .watcher import Watcher

FINISH_SECONDS = 1
BUSY_SECONDS = 0.25
log = logging.getLogger(__name__)


class Client:
    """One shim, and the sessions that it has opened."""

    def __init__(self, websocket: ServerConnection, busy: threading.Lock) -> None:
        self._websocket = websocket
        self._busy = busy
        self._disk = Disk(self.still_working)
        tools = ToolsInPi(self.still_working)
        self._services = Services(self._disk, SettingsOnDisk(), self, tools, claim_hint)
        self._last_sign_of_life = 0.0
        self._sessions: dict[str, Session] = {}
        self._watcher: Watcher | None = None

    def serve(self) -> None:
        with suppress(ConnectionClosed):
            for message in self._websocket:
                with self._busy:
                    reply = self._answer(message)
                self._send(reply)
                self._watch()
        if self._watcher:
            self._watcher.close()

    def still_working(self) -> None:
        """Sent by the thread that does the work, so a sidecar that is stuck falls silent."""
        if time.monotonic() - self._last_sign_of_life > BUSY_SECONDS:
            self._last_sign_of_life = time.monotonic()
            self._send(Reply(type="busy").model_dump_json())

    def log_skipped(self, error: Exception) -> None:
        log.error("an entry could not be judged, and was skipped: %s", where(error))

    def _send(self, reply: str) -> None:
        with suppress(ConnectionClosed):
            self._websocket.send(reply)

    def _answer(self, message: str | bytes) -> str:
        self._last_sign_of_life = time.monotonic()
        self._disk.look_again()
        try:
            effects = self._handle(Call.model_validate_json(message))
            return Reply(type="effects", effects=effects).model_dump_json()
        except Exception as error:
            log.error("a call failed: %s", where(error))
            problem = f"{type(error).__name__}; see {log_path()}"
            return Reply(type="error", error=problem).model_dump_json()

    def _handle(self, call: Call) -> list[Effect]:
        if call.event.type == "close":
            self._sessions.pop(call.session, None)
            return []
        if call.session not in self._sessions:
            assert call.host, "a session's first call brings the host's facts"
            self._sessions[call.session] = Session(call.host, self._services, old_formats.convert)
        return self._sessions[call.session].handle(call)

    def _watch(self) -> None:
        """Only a footer needs to hear of a change between events."""
        files: list[str] = []
        for session in self._sessions.values():
            if (host := session.host).has_ui:
                files[:0] = settings_paths(host.agent_dir, host.project_dir).values()
                # A skill that has moved may move back.
                paths = (path for item in session.items for path in (item.location, item.key))
                files += filter(os.path.isabs, paths)
        if files and not self._watcher:
            from .watcher import Watcher  # Print mode saves the time and the memory.

            changed = Reply(type="changed").model_dump_json()
            self._watcher = Watcher(lambda: self._send(changed))
        if self._watcher:
            self._watcher.watch(files)


def _listen(token: str, busy: threading.Lock) -> Server:
    def check_token(connection: ServerConnection, request: Request) -> Response | None:
        given = "".join(request.headers.get_all("Authorization")).encode(errors="replace")
        if hmac.compare_digest(given, f"Bearer {token}".encode()):
            return None
        return connection.respond(HTTPStatus.UNAUTHORIZED, "")

    return serve(
        lambda connection: Client(connection, busy).serve(),
        "127.0.0.1",
        0,
        process_request=check_token,
        # Every browser sends an Origin, so no web page gets in.
        origins=[None],
        # Pi may be suspended, and has no limit on a message's size.
        ping_interval=None,
        max_size=None,
        compression=None,
    )


def main() -> None:
    token = sys.stdin.readline().strip()
    if not token:
        return
    start_log()
    log.info("version %s started with %s", __version__, sys.executable)
    busy = threading.Lock()
    server = _listen(token, busy)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with suppress(BrokenPipeError):
        print(server.socket.getsockname()[1], flush=True)
    sys.stdin.read()
    # Let a settings write finish, or its lock would stay behind.
    busy.acquire(timeout=FINISH_SECONDS)
    os._exit(0)
