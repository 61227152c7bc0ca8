"""The schema of modules.yaml, which says what package to install for an import.

A package's name is never guessed from an import, since a look-alike on an index may be anyone's.
"""

from functools import cached_property
from typing import Annotated, Literal

from packaging.utils import canonicalize_name
from pydantic import Field

from buildtool.core.parsing import Model, matching
from buildtool.model.fields import PackageName

ModuleNames = Annotated[
    str, matching(r"\w+(\.\w+)*( +\w+(\.\w+)*)*", "import names with spaces between them")
]
# A package without a value gives one module: its name, with underscores.
Entries = dict[PackageName, ModuleNames | None]


def modules_of(package: str, names: str | None) -> list[str]:
    """Return the import names of one entry."""
    if names is None:
        return [package.replace("-", "_")]
    return names.split()


class ModulesFile(Model):
    version: Literal["1"] = "1"
    # A workspace's entries. They are preferred, and replace a generated entry of the same name.
    packages: Entries = Field(default_factory=dict)
    # The shipped entries, the most preferred first.
    generated: Entries = Field(default_factory=dict)

    def providers(self, module: str) -> list[str]:
        """Return the packages for a dotted import name: by longest prefix, then by preference."""
        found: list[str] = []
        while module:
            for package in self._by_module.get(module, ()):
                if package not in found:
                    found.append(package)
            module = module.rpartition(".")[0]
        return found

    def knows(self, package: str) -> bool:
        """Say whether the table lists a package, however its name is spelled."""
        name = canonicalize_name(package)
        return name in self.packages or name in self.generated

    @cached_property
    def _by_module(self) -> dict[str, list[str]]:
        entries = dict(self.packages)
        for package, names in self.generated.items():
            entries.setdefault(package, names)
        by_module: dict[str, list[str]] = {}
        for package, names in entries.items():
            for module in modules_of(package, names):
                by_module.setdefault(module, []).append(package)
        return by_module
