"""Git sources, fetched by commit and kept as plain trees."""

import os
import re
import signal
import subprocess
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


def _require_answer(address: str, way_round: str) -> None:
    # A group of its own, so that a time-out also ends git's transport helper.
    with subprocess.Popen(
        ["git", "ls-remote", "--", address, "HEAD"],
        env=os.environ | _ENV,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        errors="replace",
        start_new_session=True,
    ) as git:
        try:
            reason = git.communicate(timeout=ANSWER_SECONDS)[1]
        except subprocess.TimeoutExpired:
            reason = f"no answer in {ANSWER_SECONDS} s"
        finally:
            if git.poll() is None:
                os.killpg(git.pid, signal.SIGKILL)
    if git.returncode:
        raise UnreachableError(
            f"cannot reach {address}", detail=programs.tail(reason, 4), next_step=way_round
        )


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
