"""Drive one Pi process in RPC mode."""

import json
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from .dialects import Json

PATIENCE_SECONDS = 60
T = TypeVar("T")


def eventually(check: Callable[[], T | None], describe: Callable[[], object] = str) -> T:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := check()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting: {describe()}")
        time.sleep(0.02)
    return result


class RpcPi:
    def __init__(self, command: list[str], cwd: Path, env: dict[str, str]) -> None:
        self.events: list[Json] = []
        self._ids = count()
        self._arrival = threading.Condition()
        self._ended = False
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 - closed by stop()
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            [*command, "--mode", "rpc"],
            cwd=cwd,
            env=env,
            stdin=pipe,
            stdout=pipe,
            stderr=self._errors,
        )
        threading.Thread(target=self._listen, daemon=True).start()

    def post(self, kind: str, **fields: Any) -> str:
        assert self.process.stdin
        command = {"id": f"command-{next(self._ids)}", "type": kind, **fields}
        self.process.stdin.write(f"{json.dumps(command)}\n".encode())
        self.process.stdin.flush()
        return str(command["id"])

    def ask(self, kind: str, **fields: Any) -> Any:
        start = len(self.events)
        posted = self.post(kind, **fields)
        response = self.first(lambda event: event.get("id") == posted and "success" in event, start)
        if not response["success"]:
            raise RuntimeError(f"{kind}: {response['error']}")
        return response.get("data")

    def prompt(self, text: str, **fields: Any) -> None:
        start = len(self.events)
        self.ask("prompt", message=text, **fields)
        self.first(lambda event: event["type"] == "agent_settled", start)

    def slash(self, line: str) -> str:
        """Run a command, and return the notifications that it caused."""
        start = len(self.events)
        self.ask("prompt", message=line)
        return "\n".join(self.notices(start))

    def first(self, matches: Callable[[Json], bool], start: int = 0) -> Json:
        deadline = time.monotonic() + PATIENCE_SECONDS
        with self._arrival:
            while True:
                if found := next(filter(matches, self.events[start:]), None):
                    return found
                start = len(self.events)
                if self._ended or not self._arrival.wait(deadline - time.monotonic()):
                    self._errors.seek(0)
                    raise TimeoutError(f"Pi stopped answering: {self._errors.read()[-500:]!r}")

    def notices(self, start: int = 0) -> list[str]:
        return [e["message"] for e in self.events[start:] if e.get("method") == "notify"]

    @property
    def footers(self) -> list[str]:
        return [e.get("statusText", "") for e in self.events if e.get("method") == "setStatus"]

    def wait_for_footer(self, text: str) -> None:
        eventually(lambda: self.footers[-1:] == [text], lambda: f"{text!r} after {self.footers}")

    def sidecars(self) -> list[int]:
        """The ids of the sidecars that this Pi has started."""
        listing = subprocess.check_output(["ps", "-A", "-ww", "-o", "pid=,ppid=,args="], text=True)
        rows = (line.split(None, 2) for line in listing.splitlines())
        ours = (row for row in rows if int(row[1]) == self.process.pid)
        return [int(pid) for pid, _, command in ours if command.endswith("launch.py")]

    def stop(self) -> None:
        assert self.process.stdin
        try:
            self.process.stdin.close()
            self.process.wait(PATIENCE_SECONDS)
        finally:
            self.process.kill()
            self._errors.close()

    def _listen(self) -> None:
        assert self.process.stdout
        for line in self.process.stdout:
            with self._arrival:
                self.events.append(json.loads(line))
                self._arrival.notify_all()
        with self._arrival:
            self._ended = True
            self._arrival.notify_all()


def resident_megabytes(pid: int) -> float:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) / 1024


def cpu_seconds(pid: int) -> float:
    """Linux only."""
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def peak_megabytes(pid: int) -> float:
    """Linux only."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024
