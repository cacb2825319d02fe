"""pim as an agent for Harbor: `harbor run --agent pim_agent:Pim`. See docs/evaluation.md."""

import json
import shlex
from pathlib import Path
from typing import Literal

import certifi
from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed.base import with_prompt_template
from harbor.agents.installed.pi import Pi, PiOptions
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext
from pydantic import Field, FilePath

HOME = "/installed-agent"


class PimOptions(PiOptions):
    binary: FilePath = Field(description="A Linux build of pim that runs in the tasks' images.")
    context_window: int = Field(default=128_000, gt=0, description="Of the model at --base-url, in tokens.")
    max_tokens: int = Field(default=16_384, gt=0, description="The longest reply of the model at --base-url.")
    safety: Literal["off", "standard", "strict"] = Field(default="off", description="pim's safety mode.")
    deadline: int | None = Field(default=None, gt=0, description="Seconds within which pim is steered to finish.")
    max_turns: None = Field(default=None, description="Not supported.")


class Pim(Pi):
    """pim's sessions are Pi's, so Harbor's own reader turns them into token counts and trajectories."""

    capabilities = AgentCapabilities(
        base_url=True, reasoning_effort=True, atif=True, skills=True, native_web_tools=True
    )
    options_model = PimOptions  # type: ignore[assignment]
    options: PimOptions

    @staticmethod
    def name() -> str:
        return "pim"

    def get_version_command(self) -> str:
        return f"{HOME}/pim --version"

    async def install(self, environment: BaseEnvironment) -> None:
        await environment.upload_file(self.options.binary, f"{HOME}/pim")
        # Many images have no root certificates.
        await environment.upload_file(Path(certifi.where()), f"{HOME}/roots.pem")
        await self.exec_as_root(environment, f"mkdir -p {HOME}/config && chmod -R a+rwX {HOME} && chmod a+x {HOME}/pim")
        # A build that the image cannot run must fail the set-up, and not count as a failed task.
        await self.exec_as_agent(environment, self.get_version_command())

    @with_prompt_template
    async def run(self, instruction: str, environment: BaseEnvironment, context: AgentContext) -> None:
        command = [f"{HOME}/pim", "--print", "--profile", "eval", "--safety", self.options.safety]
        command += ["--session-dir", str(self.environment_logs_dir / self._SESSIONS_DIRECTORY)]
        command += await self._model_flags(environment)
        command += shlex.split(self.build_cli_flags())
        command += ["--deadline", f"{self.options.deadline}s"] if self.options.deadline else []
        command += ["--skill", self.skills_dir] if self.skills_dir else []
        command += ["--exclude-tools", "web_search,web_fetch"] if self.options.disable_web_search else []
        env = {
            **self.model_connection.env,
            "PI_CODING_AGENT_DIR": f"{HOME}/config",
            "PIM_HOME_DIR": f"{HOME}/state",
            "PI_BENCH_CHILD": "1",
            "SSL_CERT_FILE": f"{HOME}/roots.pem",
        }
        # On standard input, a prompt may have any length and begin with anything.
        await self._upload(environment, instruction, f"{HOME}/prompt.md")
        log = shlex.quote(str(self.environment_logs_dir / "pim.txt"))
        await self.exec_as_agent(environment, f"{shlex.join(command)} <{HOME}/prompt.md 2>&1 | tee {log}", env=env)

    async def _model_flags(self, environment: BaseEnvironment) -> list[str]:
        if not self.model_name:
            raise ValueError("Name the model, as in: --model openai/gpt-5")
        provider, model_id = self._parse_model_name(self.model_name)
        provider = self.model_connection.provider or provider
        if models := self._build_custom_models_json(self.model_connection, model_id):
            [(provider, endpoint)] = models["providers"].items()
            endpoint["models"][0].update(contextWindow=self.options.context_window, maxTokens=self.options.max_tokens)
            await self._upload(environment, json.dumps(models), f"{HOME}/config/models.json")
        return ["--model", model_id, *(["--provider", provider] if provider else [])]

    async def _upload(self, environment: BaseEnvironment, content: str, path: str) -> None:
        await self._upload_config_text(environment, content=content, remote_path=path, filename=Path(path).name)
