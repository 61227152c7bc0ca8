"""What a repository's Python files import, and which of them looks like its trainer."""

import ast
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from buildtool.adopt.setup_files import parse_python
from buildtool.fetch.trees import Tree

_LARGEST = 1 << 20
_ASIDE = {"test", "tests", "docs", "doc", "site-packages", "node_modules"}
_BESIDE = {"third_party", "thirdparty", "vendor", "external", "examples", "benchmarks"}
_TRAINERS = (
    "train.py",
    "pretrain.py",
    "finetune.py",
    "main.py",
    "scripts/train.py",
    "tools/train.py",
)


@dataclass(frozen=True, kw_only=True)
class Import:
    """One inside `try`, `if`, a function or an example may never run, so it is `optional`."""

    where: str
    optional: bool


@dataclass(frozen=True, kw_only=True)
class Code:
    # By top-level module, without the standard library's and the repository's own.
    imports: dict[str, Import]
    # The names of its files and folders, any of which a script may import from beside it.
    inner: set[str]
    trainer: str | None
    launcher: str


def read_code(tree: Tree) -> Code:
    files = {
        name: path
        for name, path in sorted(tree.items())
        if name.endswith(".py") and not path.is_symlink() and not _ASIDE & {*name.split("/")}
    }
    own = {part for name in files for part in PurePosixPath(name).with_suffix("").parts}
    # A file may be named after what it wraps, so only the top level can stand in for a package.
    top = {name.removeprefix("src/").split("/")[0].removesuffix(".py") for name in files}
    imports: dict[str, Import] = {}
    for name, path in files.items():
        with suppress(SyntaxError):
            source = path.read_bytes() if path.stat().st_size <= _LARGEST else b""
            beside = bool(_BESIDE & {*name.split("/")})
            for module, line, guarded in _imports(parse_python(source)):
                optional = guarded or beside
                foreign = module not in sys.stdlib_module_names and module not in top
                if foreign and (module not in imports or imports[module].optional > optional):
                    imports[module] = Import(where=f"{name}:{line}", optional=optional)
    trainer = next((name for name in _TRAINERS if name in files), None)
    text = files[trainer].read_bytes() if trainer else b""
    spread = "torchrun" if b"init_process_group" in text or b"LOCAL_RANK" in text else "python"
    launcher = "accelerate" if b"Accelerator(" in text else spread
    return Code(imports=imports, inner=own, trainer=trainer, launcher=launcher)


def _imports(module: ast.Module) -> Iterator[tuple[str, int, bool]]:
    plain = set(module.body)
    for node in ast.walk(module):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names = [node.module]
        else:
            continue
        yield from ((name.partition(".")[0], node.lineno, node not in plain) for name in names)
