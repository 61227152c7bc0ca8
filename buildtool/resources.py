"""Where the shipped matrix, recipes and templates are."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent


def builtin_root() -> Path:
    """The built-in workspace: inside the package in a wheel, beside it in a checkout."""
    packaged = PACKAGE / "builtin"
    return packaged if packaged.is_dir() else PACKAGE.parent
