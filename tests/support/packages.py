"""Tiny wheels and sdists, made from nothing."""

import base64
import hashlib
import io
import tarfile
import zipfile

BACKEND = """
import pathlib, shutil

def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    (wheel,) = pathlib.Path().glob("*.whl")
    shutil.copy(wheel, wheel_directory)
    return wheel.name
"""


def metadata(name, version, requires=()):
    lines = ["Metadata-Version: 2.2", f"Name: {name}", f"Version: {version}"]
    return "\n".join(lines + [f"Requires-Dist: {item}" for item in requires]) + "\n"


def make_wheel(folder, name, version, requires=(), files=None, tag="py3-none-any", local=""):
    """`local` goes into the file name only, as flash-attn's releases have it."""
    module = name.replace("-", "_")
    info = f"{module}-{version}.dist-info"
    contents = {f"{module}/__init__.py": f'__version__ = "{version}"\n'} if files is None else files
    contents = {
        **contents,
        f"{info}/METADATA": metadata(name, version, requires),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
    }
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{module}-{version}{local}-{tag}.whl"
    record = []
    with zipfile.ZipFile(path, "w") as wheel:
        for entry, content in contents.items():
            data = content.encode() if isinstance(content, str) else content
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
            record.append(f"{entry},sha256={digest},{len(data)}")
            packing = zipfile.ZIP_DEFLATED if len(data) < 10**7 else zipfile.ZIP_STORED
            wheel.writestr(zipfile.ZipInfo(entry), data, packing)
        wheel.writestr(
            zipfile.ZipInfo(f"{info}/RECORD"), "\n".join([*record, f"{info}/RECORD,,\n"])
        )
    return path


def make_sdist(folder, name, version, tag="py3-none-any"):
    """An sdist that builds only with the `tinybackend` wheel, which is written beside it."""
    make_wheel(folder, "tinybackend", "1.0", files={"tinybackend.py": BACKEND})
    wheel = make_wheel(folder, name, version, tag=tag)
    contents = {
        wheel.name: wheel.read_bytes(),
        "PKG-INFO": metadata(name, version).encode(),
        "pyproject.toml": b'[build-system]\nrequires = ["tinybackend"]\n'
        b'build-backend = "tinybackend"\n',
    }
    wheel.unlink()
    path = folder / f"{name}-{version}.tar.gz"
    with tarfile.open(path, "w:gz") as archive:
        for entry, data in contents.items():
            member = tarfile.TarInfo(f"{name}-{version}/{entry}")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return path
