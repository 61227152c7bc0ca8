"""Signing an image's digest with cosign."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from typing import Self

from buildtool import programs
from buildtool.errors import HostError
from buildtool.progress import step


@dataclass(frozen=True, kw_only=True)
class Signer:
    """With no `key`, the signature is keyless, and so goes into the public transparency log."""

    key: str | None

    @classmethod
    def find(cls, key: str | None) -> Self:
        if not shutil.which("cosign"):
            raise HostError("--sign needs cosign", next_step="install cosign and put it on PATH")
        return cls(key=key or os.environ.get("COSIGN_KEY"))

    def sign(self, image: str, *, plain: bool) -> None:
        command = ["cosign", "sign", "--yes", *(["--allow-http-registry"] if plain else [])]
        if self.key:
            # A private image's name has no business in a public log.
            command += [f"--key={self.key}", "--tlog-upload=false"]
            major = re.search(r"GitVersion:\s*v?(\d+)", programs.run(["cosign", "version"]).stdout)
            command += ["--use-signing-config=false"] if major and int(major[1]) >= 3 else []
        # cosign may ask for the key's password, so it keeps the terminal.
        with step(f"sign {image}"):
            output = None if sys.stderr.isatty() else subprocess.PIPE
            done = subprocess.run([*command, image], stdout=subprocess.DEVNULL, stderr=output)
            if done.returncode:
                raise HostError(
                    f"cosign cannot sign {image}",
                    detail=programs.tail((done.stderr or b"").decode(errors="replace"), 2),
                    next_step="check --sign-key, and its password in COSIGN_PASSWORD",
                )
