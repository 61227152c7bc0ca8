"""What an environment gets beside its packages: the probe, the task runner and their manifest."""

import importlib.util
import json
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from buildtool.build.overlay import programs as tool_programs
from buildtool.core import programs
from buildtool.core.trees import Tree, copy_tree, whole_tree
from buildtool.fetch.trees import without_private
from buildtool.model import layout
from buildtool.model.venv import MANIFEST, PROJECT, PYTHON, TOOL
from buildtool.runtime.launchers import shebang

# What an image has in its system layer, behind the locked packages: the probe needs `packaging`,
# and Triton 3.0 and others import setuptools without declaring it.
_SPARE_PACKAGES = ("packaging", "setuptools", "_distutils_hack")
_PRINT_SITE_FOLDERS = "import site; print(*site.getsitepackages(), sep='\\n')"


@dataclass(frozen=True, kw_only=True)
class Tooling:
    """Writes into `workdir`, whose files will be moved to `folder`. `python` is its version."""

    folder: Path
    workdir: Path
    python: str

    @property
    def site(self) -> Path:
        return self.workdir / f"lib/python{self.python}/site-packages"

    def write_spare_packages(self, vendors_python: str | None) -> None:
        """Put the spare packages on the path, after the locked ones and after a vendor's."""
        if (self.workdir / PYTHON).exists():
            # That Python has pip and setuptools, as in an image. Ours may be too new for it.
            own = f"../../../{PYTHON}/lib/python{self.python}/site-packages\n"
            (self.site / "buildtool.pth").write_text(own, encoding="utf-8")
            return
        for name in _SPARE_PACKAGES:
            spec = importlib.util.find_spec(name)
            assert spec is not None and spec.origin is not None
            files = without_private(whole_tree(Path(spec.origin).parent))
            copy_tree(files, self.workdir / TOOL / "spare" / name)
        lines = ""
        if vendors_python:
            lines = programs.run([vendors_python, "-c", _PRINT_SITE_FOLDERS]).stdout
        lines += f"../../../{TOOL}/spare\n"
        (self.site / "buildtool.pth").write_text(lines, encoding="utf-8")

    def write(self, copies: Tree, texts: Mapping[str, str], inputs: str, origin: Mapping[str, str] | None = None) -> None:
        """Write an overlay's files, given by their paths in an image, for the environment.

        `origin` has the `registry` and the `name` of the published image that they are from.
        """
        folder = self.folder
        copy_tree({_relocated(name, Path()): path for name, path in copies.items()}, self.workdir)

        manifest = json.loads(texts[layout.MANIFEST])
        manifest["installed"] = {"project": str(folder / PROJECT), "inputs": inputs}
        if origin:
            manifest["installed"]["from"] = origin
        manifest["env"] = self._write_constraints(texts[layout.CONSTRAINTS]) | manifest["env"]
        manifest["workdir"] = _relocated(manifest["workdir"], folder)
        if manifest["smoke"] and manifest["smoke"]["script"]:
            manifest["smoke"]["script"] = _relocated(manifest["smoke"]["script"], folder)
        (self.workdir / MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")

        first_line = shebang(str(folder / "bin" / "python"))
        scripts = tool_programs("bin", first_line, str(folder / TOOL), installed=True)
        for name, text in scripts.items():
            (self.workdir / name).write_text(text, encoding="utf-8")
            (self.workdir / name).chmod(0o755)

    def _write_constraints(self, in_image: str) -> dict[str, str]:
        """Keep pip and uv from replacing torch, as in an image. Return the variables for that."""
        workdir = self.workdir
        lines = in_image.splitlines(keepends=True)
        # The other file that a vendor's image includes is written when that image is built.
        pins = "".join(line for line in lines if not line.startswith("-c "))
        (workdir / TOOL / "constraints.txt").write_text(pins, encoding="utf-8")
        # A URL, since both tools split the variable at spaces.
        url = (self.folder / TOOL / "constraints.txt").as_uri()
        (workdir / "pip.conf").write_text(f"[install]\nconstraint = {url}\n", encoding="utf-8")

        # uv has no settings file for one environment, so activating must set the variable.
        activate = workdir / "bin" / "activate"
        deactivate = "deactivate () {\n"
        unset = f'    [ "${{UV_CONSTRAINT-}}" != {shlex.quote(url)} ] || unset UV_CONSTRAINT\n'
        text = activate.read_text(encoding="utf-8").replace(deactivate, deactivate + unset)
        activate.write_text(f"{text}\nexport UV_CONSTRAINT={shlex.quote(url)}\n", encoding="utf-8")
        return {"PIP_CONSTRAINT": url, "UV_CONSTRAINT": url}


def _relocated(path: str, root: Path) -> str:
    """Return where a path of an image lies in an environment at `root`."""
    for in_image, in_environment in ((layout.TOOL, TOOL), ("/opt/project", PROJECT)):
        if path.startswith(f"{in_image}/"):
            return str(root / in_environment) + path.removeprefix(in_image)
    return str(root / PROJECT)
