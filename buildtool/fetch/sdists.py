"""Building a pure-Python sdist into a wheel, once, from its pinned build requirements."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from packaging.utils import parse_wheel_filename

from buildtool import programs
from buildtool.config.cell import Target
from buildtool.errors import CheckError
from buildtool.fetch.cache import Cache, link_or_copy
from buildtool.fetch.compiled import keep_wheel, recorded_wheel, require_compiled, write_record
from buildtool.fetch.wheels import Fetcher
from buildtool.files import sha256_json
from buildtool.index import run_uv
from buildtool.lock.pylock import Package
from buildtool.plan import Plan
from buildtool.progress import step

# With no compiler, an extension fails at once instead of being built for the wrong machine.
# The date, 1980-01-01, is the earliest that a zip can hold and makes the wheel repeatable.
_BUILD_ENV = {"CC": "false", "CXX": "false", "RUSTC": "false", "SOURCE_DATE_EPOCH": "315532800"}
_ADVICE = (
    "require a release that has a wheel, or a prebuilt wheel by address (`name @ https://...`)"
)


def record_path(package: Package, cache: Cache) -> Path:
    key = sha256_json([package.sha256, [need.sha256 for need in package.build_requires]])
    return cache.root / "built" / f"{key}.json"


def built_wheel(package: Package, cache: Cache) -> Package | None:
    return recorded_wheel(record_path(package, cache), cache)


def needed_files(packages: Sequence[Package], cache: Cache) -> Iterator[Package]:
    """The locked files without which `fetch_wheels` cannot finish."""
    for package in packages:
        if package.is_wheel or not built_wheel(package, cache):
            yield package
            yield from needed_files(package.build_requires, cache)


def fetch_wheels(packages: Sequence[Package], target: Target, fetcher: Fetcher) -> list[Package]:
    """Fetch the packages and return them as cached wheels."""
    fetcher.fetch(needed_files(packages, fetcher.cache), target)
    return [_as_wheel(package, fetcher.cache) for package in packages]


def installable_wheels(plan: Plan, fetcher: Fetcher) -> list[Package]:
    """The cell's own packages as wheels. Sdists are built, and plain wheels not yet fetched."""
    kernels = [require_compiled(one, plan.cell.id, fetcher.cache) for one in plan.compilations]
    built = fetch_wheels([p for p in plan.fetched if not p.is_wheel], plan.target, fetcher)
    return [*(package for package in plan.fetched if package.is_wheel), *built, *kernels]


def _as_wheel(package: Package, cache: Cache) -> Package:
    if package.is_wheel:
        return package
    record = record_path(package, cache)
    with cache.lock(record.name, f"another build of {package.name}"):
        if wheel := built_wheel(package, cache):
            return wheel
        with step(f"build a wheel of {package.filename}"), cache.scratch() as folder:
            wheel = keep_wheel(_build(package, folder, cache), cache)
        write_record(record, wheel)
    return wheel


def _build(package: Package, folder: Path, cache: Cache) -> Path:
    (folder / "needs").mkdir()
    for need in package.build_requires:
        wheel = _as_wheel(need, cache)
        link_or_copy(cache.blob(wheel.sha256), folder / "needs" / wheel.filename)
    link_or_copy(cache.blob(package.sha256), folder / package.filename)
    arguments = ["build", "--wheel", package.filename, "--out-dir", "out", "--no-config"]
    arguments += ["--offline", "--no-index", "--no-cache", "--find-links", "needs"]
    result = run_uv([*arguments, "--python", sys.executable], folder, _BUILD_ENV)
    if result.returncode:
        raise CheckError(
            f"{package.filename} does not build as pure Python",
            detail=programs.tail(result.stderr),
            next_step=_ADVICE,
        )
    (path,) = (folder / "out").glob("*.whl")
    if any(tag.platform != "any" for tag in parse_wheel_filename(path.name)[3]):
        raise CheckError(
            f"{package.filename} is not pure Python, and nothing is compiled unasked",
            detail=f"it builds {path.name}",
            next_step=_ADVICE,
        )
    return path
