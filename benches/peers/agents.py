"""How to configure and start each kind of agent against the mock, in a home directory of its own."""

from __future__ import annotations

import json
import os
import subprocess
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from mock_llm import ToolCall

MODEL = "mock-model"
CONTEXT_WINDOW = 1_000_000
MAX_OUTPUT = 128_000


class Agent(ABC):
    def __init__(self, kind: str, label: str, command: list[str], root: Path) -> None:
        self.kind, self.label, self.command = kind, label, command
        self.home, self.tmp = root / "home", root / "tmp"
        self.home.mkdir(parents=True)
        self.tmp.mkdir()
        # Built from nothing, so that no real API key, proxy or configuration reaches an agent.
        self.env = {
            "HOME": str(self.home),
            "TMPDIR": str(self.tmp),
            "PATH": os.environ["PATH"],
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "COLORTERM": "truecolor",
            "DO_NOT_TRACK": "1",
        }

    def write(self, name: str, content: str | dict[str, Any]) -> None:
        """Writes a file in the agent's home."""
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))

    def version(self) -> str:
        done = subprocess.run(
            [*self.command, "--version"],
            env=self.env,
            cwd=self.home,
            capture_output=True,
            text=True,
            timeout=60,
            check=False,
        )
        return done.stdout.strip().partition("\n")[0] or "unknown"

    @abstractmethod
    def configure(self, base_url: str, projects: list[Path]) -> None:
        """Point at the mock, trust `projects`, and turn off updates, telemetry and catalog downloads."""

    @abstractmethod
    def headless(self, prompt: str) -> list[str]: ...

    @abstractmethod
    def shell_call(self, command: str) -> ToolCall: ...

    def tui(self) -> list[str]:
        return self.command

    def tui_with_prompt(self, prompt: str) -> list[str]:
        return [*self.tui(), prompt]


class Pi(Agent):
    """Pi, and pim, which takes the same flags and files."""

    def configure(self, base_url: str, projects: list[Path]) -> None:
        self.env |= {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1"}
        self.define_model(base_url)
        settings = {"defaultProvider": "mock", "defaultModel": MODEL, "enableAnalytics": False}
        self.write(".pi/agent/settings.json", settings)

    def define_model(self, base_url: str, **fields: Any) -> None:
        model = {"id": MODEL, "contextWindow": CONTEXT_WINDOW, "maxTokens": MAX_OUTPUT, **fields}
        provider = {"baseUrl": base_url, "api": "openai-completions", "apiKey": "mock", "models": [model]}
        self.write(".pi/agent/models.json", {"providers": {"mock": provider}})

    def headless(self, prompt: str) -> list[str]:
        return [*self.command, "-p", prompt]

    def shell_call(self, command: str) -> ToolCall:
        return ToolCall("bash", {"command": command})

    def resume(self, session: Path) -> list[str]:
        return [*self.command, "--session", str(session)]


class Codex(Agent):
    def configure(self, base_url: str, projects: list[Path]) -> None:
        lines = [
            f'model = "{MODEL}"',
            'model_provider = "mock"',
            f"model_context_window = {CONTEXT_WINDOW}",
            # The other agents have no sandbox, so Codex is not made to pay for one.
            'approval_policy = "never"',
            'sandbox_mode = "danger-full-access"',
            "check_for_update_on_startup = false",
            "analytics.enabled = false",
            "feedback.enabled = false",
            *(
                f"features.{name} = false"
                for name in ("apps", "plugins", "remote_plugin", "daemon_auto_start", "daemon_updates")
            ),
            f'model_providers.mock = {{ name = "mock", base_url = "{base_url}", wire_api = "responses" }}',
            *(f'projects.{json.dumps(str(project))}.trust_level = "trusted"' for project in projects),
        ]
        self.write(".codex/config.toml", "\n".join(lines) + "\n")

    def headless(self, prompt: str) -> list[str]:
        return [*self.command, "exec", prompt]

    def shell_call(self, command: str) -> ToolCall:
        return ToolCall("exec_command", {"cmd": command})

    def tui(self) -> list[str]:
        return [*self.command, "--no-daemon"]


class OpenCode(Agent):
    def configure(self, base_url: str, projects: list[Path]) -> None:
        for feature in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"):
            self.env[f"OPENCODE_DISABLE_{feature}"] = "1"
        # It installs its plugin SDK in the background on start-up.
        self.env |= {"OPENCODE_PURE": "1", "npm_config_offline": "true"}
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": base_url, "apiKey": "mock"},
            "models": {MODEL: {"limit": {"context": CONTEXT_WINDOW, "output": MAX_OUTPUT}}},
        }
        config = {
            "model": f"mock/{MODEL}",
            "provider": {"mock": provider},
            "enabled_providers": ["mock"],
            "autoupdate": False,
            "share": "disabled",
            "agent": {"title": {"disable": True}},
        }
        self.write(".config/opencode/opencode.json", config)

    def headless(self, prompt: str) -> list[str]:
        return [*self.command, "run", prompt]

    def shell_call(self, command: str) -> ToolCall:
        return ToolCall("bash", {"command": command, "description": "Print a number"})

    def tui_with_prompt(self, prompt: str) -> list[str]:
        return [*self.command, "--prompt", prompt]


def pim_alone(command: list[str], root: Path, base_url: str, **model: Any) -> Pi:
    """For a benchmark that has no peer. `model` goes over the definition of the mock's model."""
    agent = Pi("pim", "pim", command, root)
    agent.configure(base_url, [])
    agent.define_model(base_url, **model)
    return agent


KINDS: dict[str, type[Agent]] = {"pim": Pi, "pi": Pi, "codex": Codex, "opencode": OpenCode}
