"""A Harbor environment that needs no container engine: a scratch root, with this machine's programs read-only."""

import asyncio
import os
import shutil
from pathlib import Path

from harbor.environments.base import BaseEnvironment, ExecResult

SHARED = ["/usr", "/bin", "/lib", "/lib64", "/etc"]


class LocalEnvironment(BaseEnvironment):
    @staticmethod
    def type() -> str:
        return "local"

    def _validate_definition(self) -> None:
        pass

    def _inside(self, path: str) -> Path:
        return self.trial_paths.trial_dir.absolute() / "root" / path.lstrip("/")

    async def start(self, force_build: bool) -> None:
        for folder in ["/app", "/root", "/tmp", "/logs/agent", "/logs/verifier", "/logs/artifacts"]:
            self._inside(folder).mkdir(parents=True)

    async def stop(self, delete: bool) -> None:
        shutil.rmtree(self._inside("/"))

    async def upload_file(self, source_path: Path | str, target_path: str) -> None:
        shutil.copyfile(source_path, self._inside(target_path))

    async def upload_dir(self, source_dir: Path | str, target_dir: str) -> None:
        shutil.copytree(source_dir, self._inside(target_dir), dirs_exist_ok=True)

    async def download_file(self, source_path: str, target_path: Path | str) -> None:
        shutil.copyfile(self._inside(source_path), target_path)

    async def download_dir(self, source_dir: str, target_dir: Path | str) -> None:
        shutil.copytree(self._inside(source_dir), target_dir, dirs_exist_ok=True)

    async def exec(
        self,
        command: str,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        timeout_sec: int | None = None,
        user: str | int | None = None,
    ) -> ExecResult:
        jail = ["--bind", str(self._inside("/")), "/", "--dev", "/dev", "--proc", "/proc", "--chdir", cwd or "/app"]
        jail += [word for path in SHARED for word in ("--ro-bind-try", path, path)]
        jail += ["--unshare-pid", "--die-with-parent"]
        own = {name: value for name, value in os.environ.items() if name.startswith(("PI_", "PIM_"))}
        variables = {"PATH": "/usr/bin:/bin", "HOME": "/root", **own, **(self._merge_env(env) or {})}
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            "bwrap", *jail, "bash", "-c", command, env=variables, stdout=pipe, stderr=pipe
        )
        try:
            stdout, stderr = await asyncio.wait_for(process.communicate(), timeout_sec)
        finally:
            if process.returncode is None:
                process.kill()
        return ExecResult(stdout=stdout.decode(), stderr=stderr.decode(), return_code=await process.wait())
