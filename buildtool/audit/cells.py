"""Auditing a cell, or a target's base, from its locked wheels."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from buildtool.audit.environment import Base, Environment
from buildtool.audit.host import host_libraries
from buildtool.audit.judge import Audit, judge
from buildtool.audit.leniency import apply_waivers, as_vendors, excuse_vendor, unused_waivers
from buildtool.audit.memo import Memo
from buildtool.audit.native import lacking_code, unlisted_gpus
from buildtool.audit.reading import (
    WheelFile,
    is_remembered,
    read_folder,
    read_image,
    read_wheels,
    this_host,
)
from buildtool.clients.engine import Engine
from buildtool.core.cache import Cache
from buildtool.core.progress import say, step
from buildtool.errors import AuditError
from buildtool.fetch.wheels import Fetcher
from buildtool.model import layout
from buildtool.model.catalog import Catalog, Gpu
from buildtool.model.cell import Located
from buildtool.model.finding import Finding, Severity
from buildtool.model.image import Image
from buildtool.model.lock import Package
from buildtool.model.plan import Plan
from buildtool.model.specs import WaiverSpec
from buildtool.model.target import Target
from buildtool.wheels.sdists import fetch_wheels

_DEBIAN_12 = re.compile(r"(.*/)?debian:(bookworm|12)\b.*")


def locked_environment(
    target: Target,
    packages: Sequence[Package],
    fetcher: Fetcher,
    vendor: tuple[Engine, Image] | None,
    system: Sequence[str] = (),
) -> Environment:
    """Read a cell's or a base's packages. A wheel that was read before is not fetched.

    `system` has the recipe's Debian packages.
    """
    memo = Memo(fetcher.cache)
    absent = fetcher.missing(package for package in packages if package.is_wheel)
    known = [package for package in absent if is_remembered(package.sha256, memo)]
    wheels = known + fetch_wheels([p for p in packages if p not in known], target, fetcher)
    files = [
        WheelFile(filename=w.filename, path=fetcher.cache.blob(w.sha256), sha256=w.sha256)
        for w in wheels
    ]
    if vendor:
        vendors = replace(as_vendors(read_image(*vendor, memo)), recipe_packages=system)
        return vendors + read_wheels(files, memo)
    versions = {"GLIBC": target.glibc, "GLIBCXX": target.glibcxx}
    base = Base(
        name=f"the base of {target.name}",
        machine=target.stack.platform.partition("/")[2],
        versions={family: version for family, version in versions.items() if version},
        has_known_libraries=not target.is_vendor,
        debian_packages=layout.system_packages(target),
        unread_image=None if _DEBIAN_12.fullmatch(target.stack.base) else target.stack.base,
    )
    return Environment(base=base, recipe_packages=system) + read_wheels(files, memo)


def served(target: Target) -> dict[str, Gpu]:
    """Return the GPUs that a target lists, by name."""
    return {gpu.name: gpu for gpu in target.gpus}


def without_vendor_base(environment: Environment, target: Target, catalog: Catalog) -> Audit:
    """Audit the wheels alone. Without the vendor's torch, no GPU gets a verdict."""
    note = Finding(
        kind="not-judged",
        severity="note",
        message=f"not run: the vendor's image of {target.name} has not been pulled",
        fix=f"buildtool build --target {target.name}",
    )
    audit = judge(environment, catalog, required={})
    faults = [finding for finding in audit.findings if finding.severity != "note"]
    return replace(audit, findings=[*faults, note], not_run=True)


def audit_for_build(
    plan: Plan, packages: Sequence[Package], fetcher: Fetcher, vendor: tuple[Engine, Image] | None
) -> Audit:
    """Audit a cell before it is built: raise for errors, and print the warnings."""
    with step(f"audit {plan.cell.id}"):
        audit = require_passing(plan.cell.id, plan, packages, fetcher, vendor)
    _say_warnings(audit, plan)
    return audit


def audit_installed(plan: Plan, folder: Path, cache: Cache) -> Audit:
    """Audit an installed environment as a build would be, but on this host's C library."""
    memo = Memo(cache)
    target = plan.target
    with step(f"audit {plan.cell.id}"):
        # Only the packages: a build does not judge the binaries in a source either.
        environment = Environment(base=this_host(), other_libraries=host_libraries())
        if any(folder.glob("lib/*/site-packages/*.dist-info")):
            environment += read_folder(folder / "lib", memo)
        if target.is_vendor:
            vendors = read_folder(Path(target.interpreter).parent.parent, memo)
            environment = replace(as_vendors(vendors), base=None) + environment
        audit = _require_no_errors(plan.cell.id, plan, environment)
    _say_warnings(audit, plan)
    return audit


def audit_on_this_host(
    what: str, folder: Path, catalog: Catalog, waivers: Sequence[Located[WaiverSpec]], cache: Cache
) -> None:
    """Fail if packages that have passed their audit in an image cannot load on this host."""
    with step(f"audit {what}"):
        environment = Environment(base=this_host(), other_libraries=host_libraries())
        environment += read_folder(folder / "lib", Memo(cache))
        audit = apply_waivers(judge(environment, catalog, required={}), waivers)
    if audit.errors:
        raise AuditError(
            f"{what} fails its audit on this host",
            detail="\n".join(f"{finding.kind}: {finding.message}" for finding in audit.errors),
            next_step="give this host what is missing, or run the image itself, as Apptainer can",
        )


def _say_warnings(audit: Audit, plan: Plan) -> None:
    for finding in audit.findings:
        if finding.severity == "warning":
            text = str(finding)
            if finding.fix:
                text += f"\nnext: {finding.fix}"
            say(text.replace("\n", "\n  "))
    for package, unserved in lacking_code(audit, plan).items():
        say(f"note: {plan.cell.id} does not serve {', '.join(unserved)}: {package} lacks the code")
    for waiver in unused_waivers(audit, plan.cell.waivers, unjudged=plan.kernels):
        say(f"warning: {waiver.where}: the audit of {plan.cell.id} has no such error to waive")


def require_passing(
    what: str,
    plan: Plan,
    packages: Sequence[Package],
    fetcher: Fetcher,
    vendor: tuple[Engine, Image] | None,
) -> Audit:
    """Audit `packages` on top of the plan's base, and raise AuditError for any error."""
    together = [*plan.base.packages, *packages]
    environment = locked_environment(plan.target, together, fetcher, vendor, plan.cell.system)
    return _require_no_errors(what, plan, environment)


def wrong_toolkit(environment: Environment, target: Target) -> list[Finding]:
    """Compare a target's `toolkit`, which decides the minimum driver, with what its torch links."""
    if environment.runtime in (None, int(target.stack.toolkit.partition(".")[0])):
        return []
    if target.stack.backend != "cuda":
        return []
    message = (
        f"{target.name} says CUDA {target.stack.toolkit}, "
        f"but {environment.torch} is for CUDA {environment.runtime}"
    )
    fix = f"correct `toolkit` at {target.where}"
    # As with any finding that rests on a vendor's files.
    severity: Severity = "warning" if target.is_vendor else "error"
    return [Finding(kind="cuda-runtime-mismatch", severity=severity, message=message, fix=fix)]


def _require_no_errors(what: str, plan: Plan, environment: Environment) -> Audit:
    environment += Environment(findings=wrong_toolkit(environment, plan.target))
    audit = judge(
        environment, plan.catalog, required=served(plan.target), shown=unlisted_gpus(plan)
    )
    audit = apply_waivers(excuse_vendor(audit), plan.cell.waivers)
    if audit.errors:
        raise AuditError(
            f"{what} fails its audit",
            detail="\n".join(f"{finding.kind}: {finding.message}" for finding in audit.errors),
            next_step=_next_step(audit.errors[0], plan),
        )
    return audit


def _next_step(error: Finding, plan: Plan) -> str:
    advice = error.fix
    if error.kind == "gpu-arch-missing":
        advice += f", or take it out of `gpus` at {plan.target.where}"
    if error.package:
        waiver = f"{{finding: {error.kind}, package: {error.package}, why: YOUR REASON}}"
        advice += f"; if it does no harm, add `waive: [{waiver}]` to the recipe"
    return advice
