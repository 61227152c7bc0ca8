"""The token file: raw little-endian uint16 ids with no header, whatever its name."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

# A file in the ai2-olmo wheel.
TOKENIZER = "tokenizers/allenai_gpt-neox-olmo-dolma-v1_5.json"
VOCABULARY = 50280
END_OF_TEXT = VOCABULARY - 1


@contextmanager
def writing(out: Path, *, overwrite: bool) -> Iterator[BinaryIO]:
    """Yield a file that becomes `out` once complete: a cut token file looks like a whole one."""
    if out.exists() and not overwrite:
        raise SystemExit(f"error: {out} exists: add --overwrite, or choose another --out")
    partial = out.with_name(f"{out.name}.{os.getpid()}.partial")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                yield file
                size = file.tell()
            if not size:
                raise SystemExit("error: the input holds no tokens")
            partial.replace(out)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise SystemExit(f"error: cannot write {out}: {error}") from None
    print(f"{out}: {size // 2:,} tokens")
