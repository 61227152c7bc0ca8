"""From a plan to its contents: fetch, build wheels and audit. Every writer comes through here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from buildtool.audit.cells import audit_for_build, audit_installed, require_passing
from buildtool.build.contents import Contents, Draft, VendorImage
from buildtool.build.overlaps import find_overlaps, warn_of_overlaps
from buildtool.build.overlay import Overlay, make_overlay
from buildtool.core.progress import say
from buildtool.core.trees import open_modes
from buildtool.errors import CheckError
from buildtool.fetch.python import fetch_image_python
from buildtool.fetch.sources import write_source
from buildtool.fetch.toolkit import fetch_toolkit
from buildtool.fetch.wheels import Fetcher
from buildtool.model.lock import Package
from buildtool.model.plan import Compilation, Plan
from buildtool.model.sandbox import Sandbox
from buildtool.wheels.compiled import compiled_wheel
from buildtool.wheels.folders import source_wheels
from buildtool.wheels.kernels import provide_kernel
from buildtool.wheels.sdists import installable_wheels


@dataclass(frozen=True, kw_only=True)
class Hooks:
    """Lets a writer work while wheels are downloaded and audited. By default it only waits."""

    # Called before the download. Returns the wheels that the writer needs in the cache.
    on_draft: Callable[[Draft], Sequence[Package]] = lambda draft: draft.wheels
    # Called after each download, while the others go on, and once more after the last.
    on_download: Callable[[], object] = lambda: None
    # Called once all are downloaded. What a writer has read of the wheels saves the audit work.
    before_audit: Callable[[], object] = lambda: None
    # For contents that run on this host. Waits until the wheels are unpacked, and returns their
    # environment, which is then audited against this host's C library instead of the base's.
    unpacked: Callable[[], Path] | None = None


def prepare(
    plan: Plan,
    fetcher: Fetcher,
    folder: Path,
    *,
    overlay: Overlay | None = None,
    sandbox: Sandbox | None = None,
    vendor_image: Callable[[], VendorImage] | None = None,
    hooks: Hooks | None = None,
) -> Contents:
    """Gather all that the cell holds, and return it once it has passed the audit.

    The source and the overlay are copied into `folder`, which the caller removes afterwards.
    Passing the plan's `overlay` saves hashing the source again. Without a `sandbox` here or in the
    fetcher, whatever is compiled must be in the cache. An image of a vendor target needs
    `vendor_image`.
    """
    hooks = hooks or Hooks()
    overlay = overlay or make_overlay(plan)
    # Cheap steps first, so that a bad edit or an absent image fails before a long download.
    copy_project(plan, overlay, fetcher, folder)
    vendor = vendor_image() if vendor_image else None
    if any(package.is_compiled for package in plan.lock.packages):
        sandbox = sandbox or fetcher.find_sandbox()
    if sandbox:
        _compile_missing_kernels(plan, fetcher, sandbox, vendor)
    audit_one = partial(_audit_compiled, plan, fetcher, vendor)
    from_source = source_wheels(plan, folder / "source", fetcher, sandbox, audit_one)
    python = partial(fetch_image_python, plan.base.conda, plan.target, fetcher)
    draft = Draft(
        plan=plan,
        overlay=overlay,
        folder=folder,
        own_wheels=tuple(installable_wheels(plan, fetcher)),
        source_wheels=tuple(from_source),
        toolkit=partial(fetch_toolkit, plan.target, fetcher) if plan.cell.has_toolkit else None,
        python=python if plan.base.conda else None,
    )

    fetcher.require_undamaged(draft.wheels)
    fetcher.fetch(hooks.on_draft(draft), plan.target, arrived=hooks.on_download)
    hooks.on_download()
    hooks.before_audit()

    if hooks.unpacked:
        audit = audit_installed(plan, hooks.unpacked(), fetcher.cache)
    else:
        audit = audit_for_build(plan, [*draft.own_wheels, *from_source], fetcher, vendor)
    overlaps = find_overlaps(plan.base.packages, draft.own_wheels, fetcher.cache)
    warn_of_overlaps(overlaps)
    return Contents(**vars(draft), audit=audit, overlaps=tuple(overlaps))


def copy_project(plan: Plan, overlay: Overlay, fetcher: Fetcher, folder: Path) -> None:
    """Write the edited source to `source/` and the overlay to `overlay/`, both under `folder`."""
    write_source(plan.cell, fetcher, folder / "source")
    overlay.write(folder / "overlay")
    open_modes(folder / "overlay")
    # Otherwise the result would carry the checksum of files that it does not hold.
    if make_overlay(plan).inputs != overlay.inputs:
        raise CheckError(
            f"the source or a script of {plan.cell.id} changed while it was copied",
            next_step="build again",
        )


def _compile_missing_kernels(
    plan: Plan, fetcher: Fetcher, sandbox: Sandbox, vendor: VendorImage | None
) -> None:
    """Compile the plan's kernels that the cache lacks. The cell's audit covers the others."""
    missing = []
    for compilation in plan.compilations:
        if compiled_wheel(compilation, fetcher.cache):
            say(f"{compilation.source.name} is already compiled")
        else:
            missing.append(compilation)
    if missing:
        # Compiling can take hours, so first make sure that the rest of the cell is sound.
        require_passing(plan.cell.id, plan, plan.fetched, fetcher, vendor)
    for compilation in missing:
        compile_kernel(plan, compilation, fetcher, sandbox, vendor)


def compile_kernel(
    plan: Plan,
    compilation: Compilation,
    fetcher: Fetcher,
    sandbox: Sandbox,
    vendor: VendorImage | None,
) -> None:
    """Put one kernel's wheel into the cache, and audit it against the plan's base."""
    audit = partial(_audit_compiled, plan, fetcher, vendor)
    provide_kernel(plan, compilation, fetcher, sandbox, audit)


def _audit_compiled(
    plan: Plan, fetcher: Fetcher, vendor: VendorImage | None, wheel: Package
) -> None:
    require_passing(f"the compiled {wheel.name}", plan, [wheel], fetcher, vendor)
