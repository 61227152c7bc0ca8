"""Stand-ins for the vendors' programs."""

import os
import shlex


def put_on_path(folder, monkeypatch, name, script):
    (folder / "programs").mkdir(exist_ok=True)
    (folder / "programs" / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / "programs" / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder / 'programs'}{os.pathsep}{os.environ['PATH']}")


def printing(text, code=0):
    return f"printf '%s\\n' {shlex.quote(text)}; exit {code}"
