"""Writing the recipe, and listing it in a matrix that is new or that keeps all it had."""

import codecs
import re
from pathlib import Path

import yaml

from buildtool.config.document import read_document, read_text, shown
from buildtool.errors import InputError
from buildtool.files import write_chunks

_NEW_MATRIX = """version: 1
# The shipped targets. Add your own under `targets`.
extends: builtin
projects: [{name}]
"""


def matrix_with(path: Path, name: str) -> bytes:
    """The file's bytes with `name` among its projects. Comments and layout stay."""
    word = name if yaml.safe_load(name) == name else f'"{name}"'
    if not path.exists():
        return _NEW_MATRIX.format(name=word).encode()
    raw, text, before = path.read_bytes(), read_text(path), read_document(path).data
    listed = before.get("projects") or []
    if name in listed:
        return raw
    end = "\r\n" if "\r\n" in text else "\n"
    forms = (
        (r"(?m)^projects:\s*\[", rf"\g<0>{word}{', ' if listed else ''}"),
        (r"(?m)^(projects:[^\n]*\n(?:\s*(?:#[^\n]*)?\n)*)( *- )", rf"\1\2{word}{end}\2"),
        (r"(?m)^projects:[ \t]*(~|null)?", f"projects: [{word}] "),
        (r"\Z", f"{'' if text.endswith(chr(10)) else end}projects: [{word}]{end}"),
    )
    pattern, replacement = next(form for form in forms if re.search(form[0], text))
    changed = re.sub(pattern, replacement, text, count=1)
    try:
        after = yaml.load(changed, yaml.BaseLoader)
        fits = after["projects"] == [name, *listed] and after.keys() == {*before, "projects"}
    except (yaml.YAMLError, LookupError, TypeError):
        fits = False
    if not fits:
        raise InputError(
            f"{shown(path)}: `{name}` cannot be added to `projects` as that is written",
            next_step="write it as `projects: [a, b]`, and run this again",
        )
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return changed.encode("utf-16")
    return changed.encode("utf-8-sig" if raw.startswith(codecs.BOM_UTF8) else "utf-8")


def write_both(recipe: Path, text: str, matrix: Path, content: bytes) -> None:
    """The recipe first: a matrix that names a missing one does not load."""
    write_chunks(recipe, [text.encode()])
    try:
        if not matrix.exists() or matrix.read_bytes() != content:
            write_chunks(matrix.resolve(), [content])
    except BaseException:
        recipe.unlink()
        raise
