"""Git sources, fetched by commit and kept as plain trees."""

import os
import re
import signal
import subprocess
import tempfile
from pathlib import Path

from buildtool import programs
from buildtool.config.cell import GitSource
from buildtool.errors import HostError, InputError, UnreachableError, disk_full
from buildtool.fetch.cache import Cache
from buildtool.progress import step

# Git has no time-out of its own for connecting.
ANSWER_SECONDS = 10
_ENV = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_HTTP_LOW_SPEED_LIMIT": "100",
    "GIT_HTTP_LOW_SPEED_TIME": "60",
    "GIT_LFS_SKIP_SMUDGE": "1",
    "LC_ALL": "C",
}


def fetch_commit(source: GitSource, way_round: str, cache: Cache, *, offline: bool) -> Path:
    """The commit's files, without submodules. The folder is the cache's: copy before editing."""
    tree = cache.folder("sources") / source.commit
    with cache.lock(source.commit, f"another fetch of {source.address}"):
        if tree.is_dir():
            return tree
        if offline:
            raise HostError(f"--offline, but {source.address} is not cached", next_step=way_round)
        with step(f"fetch {source.address}"), cache.scratch() as folder:
            _require_answer(source.address, way_round)
            _check_out(source, folder, way_round)
            os.sync()
            (folder / "tree").rename(tree)
    return tree


def find_commit(address: str, revision: str | None) -> str:
    """The commit that a branch, a tag or the start of a hash stands for now."""
    if re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", name := revision or "HEAD"):
        return name
    way_round = "check the address, or clone it and use the folder"
    listing = _require_answer(address, way_round, name, f"{name}^{{}}")
    listed = {ref: commit for commit, ref in (line.split() for line in listing.splitlines())}
    for ref in (f"refs/tags/{name}^{{}}", f"refs/tags/{name}", f"refs/heads/{name}", name):
        if ref in listed:
            return listed[ref]
    if re.fullmatch(r"[0-9a-f]{4,}", name):
        with tempfile.TemporaryDirectory(prefix="buildtool-") as folder:
            clone = ["git", "clone", "--quiet", "--bare", "--filter=tree:0", "--", address, folder]
            programs.run(clone, env=_ENV)
            asked = [
                "git",
                f"--git-dir={folder}",
                "rev-parse",
                "-q",
                "--verify",
                f"{name}^{{commit}}",
            ]
            if commit := programs.run(asked).stdout.strip():
                return commit
    raise InputError(f"{address} has no branch, tag or commit `{name}`", next_step="correct it")


def _require_answer(address: str, way_round: str, *refs: str) -> str:
    """What the server lists for `refs`."""
    # A group of its own, so that a time-out also ends git's transport helper.
    with subprocess.Popen(
        ["git", "ls-remote", "--", address, *(refs or ["HEAD"])],
        env=os.environ | _ENV,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        errors="replace",
        start_new_session=True,
    ) as git:
        try:
            listing, reason = git.communicate(timeout=ANSWER_SECONDS)
        except subprocess.TimeoutExpired:
            listing, reason = "", f"no answer in {ANSWER_SECONDS} s"
        finally:
            if git.poll() is None:
                os.killpg(git.pid, signal.SIGKILL)
    if git.returncode:
        raise UnreachableError(
            f"cannot reach {address}", detail=programs.tail(reason, 4), next_step=way_round
        )
    return str(listing)


def _check_out(source: GitSource, folder: Path, way_round: str) -> None:
    def git(*arguments: str) -> subprocess.CompletedProcess[str]:
        options = ["--git-dir=repository", "-c", "core.autocrlf=false", "-c", "core.eol=lf"]
        result = programs.run(["git", *options, *arguments], cwd=folder, env=_ENV)
        if result.returncode and re.search("No space left|quota exceeded", result.stderr):
            raise disk_full(folder)
        return result

    def must(*arguments: str) -> None:
        if (result := git(*arguments)).returncode:
            detail = programs.tail(result.stderr, 4)
            raise HostError(f"cannot fetch {source.address}", detail=detail, next_step=way_round)

    hashing = ["--object-format=sha256"] if len(source.commit) == 64 else []
    must("init", "--quiet", "--bare", *hashing)
    if git("fetch", "--quiet", "--depth=1", "--", source.address, source.commit).returncode:
        # Some servers hand out only what a branch or a tag points at.
        must("fetch", "--quiet", "--tags", "--", source.address, "+refs/heads/*:refs/heads/*")
    if git("cat-file", "-e", f"{source.commit}^{{commit}}").returncode:
        raise InputError(
            f"{source.where}: {source.address} has no commit {source.commit}",
            next_step="correct `commit`, or push it",
        )
    (folder / "tree").mkdir()
    must("--work-tree=tree", "read-tree", "--reset", "-u", source.commit)
