"""A home folder, a project and a scripted model, so that Pi touches nothing of the user's."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from . import toolchain
from .model import Answer, Request, ScriptedModel
from .rpc import PATIENCE_SECONDS, RpcPi

WINDOW, RESERVE, KEEP_RECENT = 64_000, 12_000, 500
LONGEST_ANSWER = 8_192
FULL = WINDOW - RESERVE + 1_000
# A refusal that does not state the window.
OVERFLOW = "Your input exceeds the context window of this model"
# More than Pi keeps, so a compaction drops whatever came before it.
LONG_TEXT = "The work goes on, step by step. " * 90
# By window, the reserve and what is kept, as SPEC.md gives them. The last has Pi's defaults.
FITTED = {
    16_384: (6_144, 2_048),
    24_576: (6_144, 3_072),
    32_768: (8_192, 4_096),
    40_960: (10_240, 5_120),
    49_152: (12_288, 8_864),
    65_536: (16_384, 20_000),
}


def step(full: bool = False, **more: Any) -> Answer:
    """A long answer with a tool call, after which Pi asks again."""
    calls = [("bash", {"command": "true"})]
    return Answer(LONG_TEXT, calls, reported_tokens=FULL if full else None, **more)


def last_word(full: bool = False) -> Answer:
    return Answer(LONG_TEXT, reported_tokens=FULL if full else None)


def llama_cpps_refusal(request: Request, window: int) -> str | None:
    if request.tokens <= window:
        return None
    return f"request ({request.tokens} tokens) exceeds the available context size ({window} tokens)"


def rules(name: str, tokens: int) -> str:
    """A text of about this size, in which no line repeats."""
    lines = (f"{name}, rule {number}: see to it".ljust(79, ".") for number in range(tokens // 20))
    return "\n".join(lines)


def last_rule(name: str) -> str:
    """The final line of a sample skill: where it is, the skill is there to its end."""
    return f"This is the last rule of {name}."


class Sandbox:
    def __init__(self, pi_version: str = toolchain.NEWEST_PI) -> None:
        toolchain.pi(pi_version)
        toolchain.build_sidecar_environment()
        self.pi_version = pi_version
        self.root = Path(tempfile.mkdtemp(prefix="pi-")).resolve()
        self.home, self.project = self.root / "home", self.root / "project"
        self.agent = self.home / ".pi" / "agent"
        self.settings = self.agent / "settings.json"
        self.agent.mkdir(parents=True)
        # As for someone who has started Pi with the extension before.
        (self.agent / "skill-reinject-welcome-shown").touch()
        self.project.mkdir()
        self.model = ScriptedModel()
        self.extensions = [toolchain.SHIM]
        self.longest_answer = LONGEST_ANSWER
        self.is_free = False
        # Each offers the same models, from the same server.
        self.providers = ["sandbox"]
        # What runs Pi, if not Node.
        self.runtime: list[str] = []
        self.running: list[RpcPi] = []
        inherited = toolchain.environment().items()
        self.env = {key: value for key, value in inherited if not key.startswith(("PI_", "PYTHON"))}
        self.env |= {
            "HOME": str(self.home),
            "XDG_CACHE_HOME": str(toolchain.CACHE),
            "PI_OFFLINE": "1",
            "NO_PROXY": "127.0.0.1",
        }
        self.offer_models(scripted=WINDOW)
        self.configure(enabled=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            for pi in self.running:
                pi.stop()
        finally:
            self.model.close()
            shutil.rmtree(self.root, ignore_errors=True)

    def offer_models(self, api: str = "openai-completions", **windows: int) -> None:
        prices = {"input": 2, "output": 10, "cacheRead": 0, "cacheWrite": 0}
        cost = dict.fromkeys(prices, 0) if self.is_free else prices
        common = {"cost": cost, "input": ["text", "image"]}
        models = [
            {"id": name, "contextWindow": window, "maxTokens": self.longest_answer, **common}
            for name, window in windows.items()
        ]
        provider = {"baseUrl": self.model.url, "api": api, "apiKey": "unused"}
        content = {"providers": {name: {**provider, "models": models} for name in self.providers}}
        (self.agent / "models.json").write_text(json.dumps(content))

    def configure(self, compaction: dict[str, Any] | None = None, **ours: Any) -> None:
        content = {
            "defaultProvider": "sandbox",
            "defaultModel": "scripted",
            "compaction": {
                "reserveTokens": RESERVE,
                "keepRecentTokens": KEEP_RECENT,
                **(compaction or {}),
            },
            "skillReinject": ours,
        }
        self.settings.write_text(json.dumps(content, indent=2))

    def change_pis_settings(self, **values: Any) -> None:
        self.settings.write_text(json.dumps(json.loads(self.settings.read_text()) | values))

    def use_pis_defaults(self, window: int, **ours: Any) -> None:
        self.offer_models(scripted=window)
        self.configure(**{"enabled": True, **ours})
        self.change_pis_settings(compaction={})

    def serve_locally(self, window: int, declared: int | None = None) -> None:
        """Imitates llama.cpp with this window, and leaves Pi's compaction at its defaults."""
        self.longest_answer, self.is_free = window, True
        self.use_pis_defaults(declared or window)
        self.model.refuses = lambda request: llama_cpps_refusal(request, window)
        self.model.refuses_summaries = True

    def set_the_fitted_values(self, window: int) -> None:
        """For a bare Pi that is to compact as Pi does with the extension."""
        reserve, keep = FITTED[window]
        self.change_pis_settings(compaction={"reserveTokens": reserve, "keepRecentTokens": keep})

    def add_skill(
        self, name: str, rules: str = "Work with care.", under: Path | None = None, head: str = ""
    ) -> Path:
        path = (under or self.agent / "skills") / name / "SKILL.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        frontmatter = f"---\nname: {name}\ndescription: Rules for {name}.\n{head}---\n"
        path.write_bytes(f"{frontmatter}\n# {name}\n\n{rules}\n\n{last_rule(name)}\n".encode())
        return path

    def command(self, flags: Sequence[str] = ()) -> list[str]:
        loading = [word for path in self.extensions for word in ("-e", str(path))]
        return [*self.runtime, str(toolchain.pi(self.pi_version)), *loading, *flags]

    def start(self, *flags: str) -> RpcPi:
        self.running.append(RpcPi(self.command(flags), self.project, self.env))
        return self.running[-1]

    def run(self, *flags: str) -> subprocess.CompletedProcess[str]:
        return self.execute(self.command(flags))

    def execute(self, command: Sequence[str | Path]) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command,
            cwd=self.project,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=PATIENCE_SECONDS * 4,
        )

    def session_files(self) -> list[Path]:
        return sorted((self.agent / "sessions").rglob("*.jsonl"))

    def entries(self) -> list[dict[str, Any]]:
        lines = (line for file in self.session_files() for line in file.read_bytes().splitlines())
        return list(map(json.loads, lines))

    def compactions(self) -> int:
        return sum(entry["type"] == "compaction" for entry in self.entries())
