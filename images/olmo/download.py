"""Download a token file of raw uint16 ids, or only its beginning."""

from __future__ import annotations

import argparse
import hashlib
import http.client
import re
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from token_file import writing

CHUNK = 2**20
# What a wrong address most often yields. Each would be read as tokens without complaint.
OTHER_FORMATS = {
    b"\x93NUMPY": "a NumPy array with a header",
    b"\x1f\x8b\x08": "compressed with gzip",
    b"<!doctype": "a web page",
    b"<html": "a web page",
    b"version https:": "a Git LFS pointer",
}


def chunks(address: str, limit: int | None) -> Iterator[bytes]:
    received = 0
    try:
        with urllib.request.urlopen(address, timeout=60) as response:
            while chunk := response.read(min(CHUNK, limit - received) if limit else CHUNK):
                received += len(chunk)
                yield chunk
                if received == limit:
                    return
            # http.client does not raise when a body that is read in parts ends early.
            if missing := response.length:
                raise SystemExit(f"error: the download ended {missing:,} bytes early")
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise SystemExit(f"error: the download failed: {error}") from None


def refuse_other_formats(start: bytes) -> None:
    for magic, what in OTHER_FORMATS.items():
        if start[:64].lstrip().lower().startswith(magic.lower()):
            raise SystemExit(f"error: the file is {what}, not raw uint16 tokens")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("address", help="an http or https address")
    parser.add_argument("--out", type=Path, required=True, help="the token file to write")
    parser.add_argument("--tokens", type=int, help="stop after this many (default: the whole file)")
    parser.add_argument("--sha256", type=str.lower, help="of the bytes that are kept")
    parser.add_argument("--overwrite", action="store_true", help="replace --out if it exists")
    options = parser.parse_args()
    if not re.match(r"https?://", options.address):
        parser.error("the address must start with http:// or https://")
    if options.tokens is not None and options.tokens < 1:
        parser.error("--tokens must be above 0")

    digest = hashlib.sha256()
    with writing(options.out, overwrite=options.overwrite) as out:
        for chunk in chunks(options.address, options.tokens and 2 * options.tokens):
            if not out.tell():
                refuse_other_formats(chunk)
            digest.update(chunk)
            out.write(chunk)
        if out.tell() % 2:
            raise SystemExit("error: the file has an odd length, so it is not uint16 tokens")
        if options.sha256 not in (None, digest.hexdigest()):
            raise SystemExit(f"error: the sha256 is {digest.hexdigest()}, not {options.sha256}")
    print(f"sha256: {digest.hexdigest()}")


if __name__ == "__main__":
    main()
