"""Drive a project's smoke script: an unbroken run, then a resume in a new process."""

from __future__ import annotations

import math
import os
import shlex
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from .errors import Failure, kind_of
from .losses import (
    FEWEST_LOSSES,
    Curve,
    find_losses,
    judge_continues,
    judge_exact,
    judge_fall,
    judge_weights,
    read_losses,
    require_finite,
)
from .manifest import Smoke
from .process import Child, describe_exit, last_words

__all__ = ["SmokeRun"]


class SmokeRun:
    """The `smoke` and `resume` checks. Each returns its measurement or raises `Failure`."""

    def __init__(
        self,
        smoke: Smoke,
        *,
        device: str,
        workdir: Path,
        scratch: Path,
        env: Mapping[str, str],
        limit: float,
    ) -> None:
        self.device = device
        self.losses: dict[str, Curve] = {"run": [], "resumed": []}
        self._smoke = smoke
        self._workdir = workdir
        self._scratch = scratch
        self._limit = limit
        self._witness = scratch / "witness"
        self._env = dict(env)
        if device == "gpu":
            self._witness.mkdir()
            source = Path(__file__).with_name("witness.py")
            shutil.copyfile(source, self._witness / "sitecustomize.py")
            path = [str(self._witness), env.get("PYTHONPATH")]
            self._env["PYTHONPATH"] = os.pathsep.join(filter(None, path))
        else:
            self._env |= {"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": "-1"}

    def train(self, log: Path) -> str:
        run = self._launch("run", "unbroken", self._smoke.steps, log)
        if self._smoke.command and len(run) < FEWEST_LOSSES:
            raise Failure(
                f"the pattern found {len(run)} losses in the command's output, and at least "
                f"{FEWEST_LOSSES} are needed: correct `loss` in the recipe, or log more often"
            )
        detail = judge_fall(run, len(run) if self._smoke.command else self._smoke.steps)
        if self._smoke.resume != "none":
            self._require_checkpoint("unbroken")
        if self.device == "cpu":
            return f"{detail}, on the CPU"
        # A worker that was killed while writing leaves an empty file.
        peaks = [int(file.read_text() or 0) for file in self._witness.glob("*.bytes")]
        peak = max(peaks, default=0)
        if not peak:
            raise Failure(
                f"{detail}, but on the CPU: the recipe lists gpu under `devices` and one is "
                "visible, yet the script put no tensor on it"
            )
        return f"{detail}, on the GPU ({peak / 2**20:,.0f} MiB at the peak)"

    def resume(self, log: Path) -> str:
        steps, run = self._smoke.steps, self.losses["run"]
        if self._smoke.resume == "exact":
            half = self._launch("half", "broken", steps // 2, log)
            self._require_checkpoint("broken")
            resumed = self._launch("resumed", "broken", steps, log)
            return judge_exact(run, half, resumed, self.device)
        # With no losses to match, the finished run serves: its model is known to have learned.
        resumed = self._launch("resumed", "unbroken", steps + steps // 2, log)
        judge = judge_continues if self._smoke.resume == "continues" else judge_weights
        return judge(run, resumed)

    def _launch(self, role: str, folder: str, steps: int, log: Path) -> Curve:
        out = self._scratch / folder
        out.mkdir(exist_ok=True)
        command = [sys.executable, str(self._smoke.script), "--steps", str(steps)]
        command += ["--out", str(out), *(["--resume"] if role == "resumed" else [])]
        workdir = self._workdir
        if self._smoke.command:
            command, workdir = self._own_command(steps, out)
        with log.open("ab") as file:
            file.write(os.fsencode(f"$ {shlex.join(command)}\n"))
            start = file.tell()
        try:
            child = Child(command, env=self._env, log=log, cwd=workdir)
        except OSError as error:
            what = command[0] if self._smoke.command else "the script"
            raise Failure(f"cannot start {what} in {self._workdir}: {error.strerror}") from None
        try:
            code = child.wait(self._limit)
        finally:
            child.end()
        output = log.read_bytes()[start:].decode(errors="replace")
        curve = (
            find_losses(output, self._smoke.loss) if self._smoke.command else read_losses(output)
        )
        if role in self.losses:
            self.losses[role] = [point for point in curve if math.isfinite(point[1])]
        # First, because many trainers raise on a NaN and the NaN is the cause.
        require_finite(curve)
        if code != 0:
            who = "the resumed run" if role == "resumed" else "the script"
            where = f"step {curve[-1][0]} was the last printed" if curve else "no step was printed"
            detail = f"{who} {describe_exit(code, self._limit)}; {where}\n{last_words(output)}"
            raise Failure(detail.strip(), kind_of(output))
        return curve

    def _own_command(self, steps: int, out: Path) -> tuple[list[str], Path]:
        """It runs in a copy of the source, since trainers write beside themselves."""
        copy = self._scratch / "source"
        if self._workdir.name == "src":
            shutil.copytree(self._workdir, copy, symlinks=True)
        copy.mkdir(exist_ok=True)
        words = [
            w.replace("{steps}", str(steps)).replace("{out}", str(out)) for w in self._smoke.command
        ]
        return [sys.executable, *words] if words[0].endswith(".py") else words, copy

    def _require_checkpoint(self, folder: str) -> None:
        files = (self._scratch / folder).rglob("*")
        if not any(file.is_file() and file.stat().st_size for file in files):
            raise Failure("no checkpoint: the script wrote nothing into its --out folder")
