"""The types of the values in the files that users write, each with its check and its error."""

import re
from datetime import date
from pathlib import PurePosixPath
from typing import Annotated, Any
from urllib.parse import urlsplit

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version
from pydantic import AfterValidator, BeforeValidator

from buildtool.core.parsing import invalid, matching
from buildtool.model.credentials import PROBLEM
from buildtool.model.git_requirement import GitRequirement

# The tool's own images live beside the projects', under these names.
RESERVED_NAMES = ("base", "system", "bootstrap", "kernel")
_ONE_LINE = r"[^\x00-\x1f\x7f\x85\u2028\u2029]*"
_COMMIT = r"[0-9a-f]{40}|[0-9a-f]{64}"


def _version(text: str) -> str:
    try:
        return str(Version(text))
    except InvalidVersion:
        raise invalid(f"{text!r} is not a version", "write one such as 2.8.0") from None


def _no_credentials(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError as error:
        raise invalid(f"this is not a URL: {error}", "correct it") from None
    if parts.password or (parts.username and parts.scheme.startswith("http")):
        raise invalid(PROBLEM, "keep it in ~/.netrc or a git credential helper")
    return url


def _requirement(text: str) -> str:
    """Normalise a requirement. One with a URL must be a pinned git commit or an HTTP file."""
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        raise invalid(
            f"{text!r} is not a requirement", "write one such as numpy or numpy>=1.26"
        ) from None
    if not requirement.url:
        return str(requirement)
    git = GitRequirement.parse(requirement.url)
    if git:
        _no_credentials(git.address)
        _relative_path(git.subdirectory or ".")
        if not re.fullmatch(_COMMIT, git.revision or ""):
            raise invalid(
                f"{requirement.name} must be pinned to a commit",
                f"write {requirement.name} @ {git.at('COMMIT')}, with the full hash",
            )
        requirement.url = git.at(str(git.revision))
        return str(requirement)
    _no_credentials(requirement.url)
    if not requirement.url.startswith(("http:", "https:")):
        raise invalid(
            f"{requirement.name} must come from an index, git or an http(s) URL",
            "name a release or a wheel's URL; for your own code, use `source`",
        )
    return str(requirement)


def _relative_path(text: str) -> str:
    path = PurePosixPath(text)
    if not text or not text.isprintable() or path.is_absolute() or ".." in path.parts:
        raise invalid(f"{text!r} is not a path inside the folder", "write a relative path")
    return str(path)


def _package_folder(text: str) -> str:
    """Normalise a folder of the source, which may name extras as in `.[train]`."""
    match = re.fullmatch(r"(.+?)(\[[\w.-]+(?:, ?[\w.-]+)*\])?", text)
    if not match:
        raise invalid(f"{text!r} is not a folder", "write one such as . or libs/raster")
    return _relative_path(match[1]) + (match[2] or "").replace(" ", "")


def _entry(text: str) -> str:
    """Normalise a script's path. Anything else must be a module or a console script."""
    if text.endswith(".py") or "/" in text:
        return _relative_path(text) if text.endswith(".py") else f"./{_relative_path(text)}"
    if not re.fullmatch(r"\w[\w.-]*", text):
        raise invalid(
            f"{text!r} is not a script, a module or a console script",
            "write one such as train.py or pkg.train, without arguments",
        )
    return text


def _run_step(step: Any) -> object:
    """Check a step before its type does, whose error would name each side of the union."""
    words = step if isinstance(step, list | tuple) else [step]
    if not all(isinstance(word, str) for word in words):
        raise invalid(
            "a step is a line for the shell or a list of words", "put the whole line in quotes"
        )
    if not words or not words[0].strip():
        raise invalid("this step is empty", "write a command, or leave it out")
    if not all(re.fullmatch(_ONE_LINE, word) for word in words):
        raise invalid(
            "a step must be on one line",
            "write a step for each line, or start a script that lies beside the recipe",
        )
    return step


def _loss_pattern(pattern: str) -> str:
    try:
        if re.compile(pattern).groups == 1:
            return pattern
    except (re.error, OverflowError, RecursionError):
        pass
    raise invalid(
        f"{pattern!r} is not a pattern for the loss",
        r"write a regular expression with one group, such as 'loss: (\S+)'",
    )


def _waiver_reason(text: str) -> str:
    # YAML's folded and literal blocks bring line breaks.
    reason = " ".join(text.split())
    if not reason or not reason.isprintable():
        raise invalid("a waiver needs a reason", "say in `why` why the finding does no harm")
    return reason


def _torch_range(text: str) -> str:
    """Return a version range. A bare 2.1.2 is that release, and 2.1 is any of the series."""
    wanted = text.strip()
    if "+" in wanted:
        raise invalid(
            f"{text!r} names a build of torch, which the target decides",
            f"write {wanted.partition('+')[0]}, and build on the target of that toolkit",
        )
    if re.fullmatch(r"\d+(\.\d+)?", wanted):
        wanted += ".*"
    if wanted[:1].isdigit():
        wanted = f"=={wanted}"
    try:
        specifiers = SpecifierSet(wanted)
    except InvalidSpecifier:
        specifiers = SpecifierSet()
    if not specifiers or "===" in wanted:
        raise invalid(
            f"{text!r} is not a version or a range", 'write one such as "2.1.2" or ">=2.4,<2.7"'
        )
    return str(specifiers)


def _python(text: str) -> str:
    match = re.fullmatch(r"3\.([1-9]\d?)(\.\d+)?", text)
    if not match or int(match[1]) < 8:
        raise invalid(f"{text!r} is not Python 3.8 or later", 'write one such as "3.10"')
    if match[2]:
        raise invalid(
            f"{text!r} has a patch level, which the lock decides", f'write "3.{match[1]}"'
        )
    return text


def _day(text: str) -> str:
    try:
        day = date.fromisoformat(text)
    except ValueError:
        day = date.min
    if not 2000 <= day.year < 3000:
        raise invalid(f"{text!r} is not a date", "write one such as 2023-12-14")
    return day.isoformat()


def _unreserved(name: str) -> str:
    if name in RESERVED_NAMES:
        raise invalid(f"the name `{name}` is reserved", "rename the project")
    return name


Name = Annotated[
    str, matching(r"(?=.{1,60}$)[a-z0-9]+([._-][a-z0-9]+)*", "a lower-case name such as cuda12.8")
]
ProjectName = Annotated[Name, AfterValidator(_unreserved)]
Release = Annotated[str, AfterValidator(_version)]
MinorVersion = Annotated[str, matching(r"\d{1,3}\.\d{1,3}", "major.minor, such as 3.11")]
PackageName = Annotated[
    str, matching(r"[A-Za-z0-9][\w.-]*", "a package name"), AfterValidator(canonicalize_name)
]
TorchRange = Annotated[str, AfterValidator(_torch_range)]
PythonVersion = Annotated[str, AfterValidator(_python)]
Day = Annotated[str, AfterValidator(_day)]
RequirementText = Annotated[str, AfterValidator(_requirement)]
RelativePath = Annotated[str, AfterValidator(_relative_path)]
PackageFolder = Annotated[str, AfterValidator(_package_folder)]
Entry = Annotated[str, AfterValidator(_entry)]
AbsolutePath = Annotated[str, matching(r"(/[\w.+-]+)+", "an absolute path")]
ImageName = Annotated[str, matching(r"[a-z0-9][\w./:@-]*", "an image such as debian:bookworm")]
AptPackage = Annotated[
    str, matching(r"[a-z0-9][a-z0-9+.-]*[a-z0-9+](=[\w.+:~-]+)?", "a Debian package name")
]
EnvName = Annotated[str, matching(r"[A-Za-z_][A-Za-z0-9_]*", "a variable name such as HF_HOME")]
OneLine = Annotated[str, matching(_ONE_LINE, "text on one line")]
RunStep = Annotated[OneLine | tuple[OneLine, ...], BeforeValidator(_run_step)]
Module = Annotated[str, matching(r"[^\W\d]\w*(\.\w+)*", "a module name such as yaml")]
Commit = Annotated[str, matching(_COMMIT, "the commit's full hash")]
Address = Annotated[str, AfterValidator(_no_credentials)]
IndexUrl = Annotated[Address, matching(r"https?://[^\s/?#]+[^\s?#]*", "an index's http(s) URL")]
GitAddress = Annotated[Address, matching(r"[^-\x00-\x20][^\x00-\x1f]*", "a git URL")]
LossPattern = Annotated[str, AfterValidator(_loss_pattern)]
WaiverReason = Annotated[str, AfterValidator(_waiver_reason)]
