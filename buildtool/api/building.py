"""Fetch, audit, build and validate images."""

from collections.abc import Mapping
from typing import get_args

from buildtool.api.arguments import (
    Cells,
    StrPath,
    as_selection,
    optional_path,
    require_at_least,
    require_choice,
    source_folders,
)
from buildtool.api.builders import BuilderName, BuildOptions
from buildtool.api.pipeline import build_cells
from buildtool.api.probing import checked_probing, reports_folder
from buildtool.api.results import CellResults, finish
from buildtool.api.session import Session
from buildtool.build.system import BaseMode
from buildtool.clients.engine.discover import engine_is_demanded
from buildtool.clients.registry.address import Address
from buildtool.config.select import select_buildable, with_sources
from buildtool.errors import InputError
from buildtool.formats.oci.formats import Compression
from buildtool.model.probe_options import ProbeOptions

BASE_MODES = get_args(BaseMode)
BUILDERS = get_args(BuilderName)
COMPRESSIONS = get_args(Compression)


def build(
    session: Session,
    cells: Cells = None,
    *,
    sources: Mapping[str, StrPath] | None = None,
    locked: bool = False,
    base: BaseMode = "auto",
    refresh_system: bool = False,
    builder: BuilderName | None = None,
    push: str | None = None,
    public: bool = False,
    cache_from: str | None = None,
    archive: StrPath | None = None,
    compression: Compression = "gzip",
    bytecode: bool = True,
    jobs: int | None = None,
    validate: bool = True,
    probing: ProbeOptions | None = None,
    reports: StrPath | None = None,
    raise_errors: bool = True,
) -> CellResults:
    """Build each chosen cell's image and, unless `validate` is false, run the probe in it.

    `sources` maps projects to local folders that replace their sources. `push` and `cache_from`
    are registries. `archive`, `compression`, `bytecode` and `jobs` are for the direct builder, and
    choose it.
    """
    require_choice("--base", base, BASE_MODES)
    require_choice("--builder", builder, BUILDERS)
    require_choice("--compression", compression, COMPRESSIONS)
    require_at_least("--jobs", jobs, 1)
    probing = checked_probing(probing)
    if not validate and (probing.require or probing.checks):
        raise InputError(
            "--no-validate excludes --require and --check", next_step="leave one of them out"
        )
    if session.offline and cache_from:
        raise InputError("--offline excludes --cache-from", next_step="leave one of them out")
    if compression != "gzip" and not (push or archive):
        raise InputError(
            f"--compression {compression} is for an image that goes to a registry or an archive",
            next_step="give --push or --archive too",
        )
    if archive or jobs or not bytecode or compression != "gzip":
        if builder == "dockerfile":
            raise InputError(
                "--archive, --compression, --no-bytecode and --jobs need --builder direct",
                next_step="leave out --builder dockerfile",
            )
        builder = "direct"

    options = BuildOptions(
        locked=locked,
        base=base,
        refresh_system=refresh_system,
        probing=probing if validate else None,
        builder=builder,
        needs_engine=session.engine is not None or (builder is None and engine_is_demanded()),
        push=_parse_registry(push),
        cache_from=_parse_registry(cache_from),
        archive=optional_path(archive),
        bytecode=bytecode,
        jobs=jobs,
        public=public,
        compression=compression,
    )
    with session.active(), session.fetching() as fetcher:
        workspace = session.load_workspace()
        chosen = select_buildable(workspace, as_selection(cells))
        chosen = with_sources(chosen, source_folders(sources))
        if archive and len(chosen) > 1:
            raise InputError(
                f"--archive holds one cell, and {len(chosen)} are chosen",
                next_step=f"name one, such as {chosen[0].id}",
            )
        folder = reports_folder(reports, fetcher.cache)
        outcomes = build_cells(workspace, chosen, fetcher, session.find_engine, options, folder)
    return finish(CellResults(outcomes=tuple(outcomes)), raise_errors)


def _parse_registry(text: str | None) -> Address | None:
    return None if text is None else Address.parse(text)
