"""The schemas of catalog/libraries.yaml and catalog/debian.yaml, which explain each field."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Literal

from packaging.utils import canonicalize_name
from pydantic import Field

from buildtool.core.parsing import Model
from buildtool.model.fields import AptPackage


class LibrariesFile(Model):
    version: Literal["1"] = "1"
    needs: dict[str, tuple[AptPackage, ...]] = Field(default_factory=dict)
    always_supplied: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    install_as: dict[str, AptPackage] = Field(default_factory=dict)

    def system_packages_for(self, names: Iterable[str]) -> list[str]:
        """Return the Debian packages that these Python packages are known to need, sorted."""
        needed: set[str] = set()
        for name in names:
            for pattern, packages in self.needs.items():
                if fnmatchcase(canonicalize_name(name), pattern):
                    needed.update(packages)
        return sorted(needed)


class DebianFile(Model):
    """Lists are words in one string, which keeps a table of this size quick to load."""

    version: Literal["1"] = "1"
    minimal: tuple[AptPackage, ...] = ()
    libraries: dict[AptPackage, str] = Field(default_factory=dict)
    depends: dict[AptPackage, str] = Field(default_factory=dict)

    def knows(self, package: str) -> bool:
        return package in self.libraries or package in self.depends

    def pulled_in(self, packages: Iterable[str]) -> set[str]:
        """Return these packages and all that they depend on."""
        reached = set(packages)
        queue = list(reached)
        while queue:
            for name in self.depends.get(queue.pop(), "").split():
                if name not in reached:
                    reached.add(name)
                    queue.append(name)
        return reached

    def supplied_by(self, packages: Iterable[str]) -> set[str]:
        """Return the libraries of a minimal system on which these packages are installed."""
        supplied = set()
        for package in self.pulled_in([*self.minimal, *packages]):
            supplied.update(self.libraries.get(package, "").split())
        return supplied

    def package_by_library(self) -> dict[str, str]:
        """Return a package for each library. Of several, the last in the table is taken."""
        packages = {}
        for package, libraries in self.libraries.items():
            for library in libraries.split():
                packages[library] = package
        return packages
