"""A workspace's own kernel catalog, and a kernel small enough to compile in a test."""

import io
import tarfile

import yaml

from tests.support.site import write_files

# What a kernel's setup script does, in small: compile, and shrug if that is not possible.
BACKEND = r"""
import os, subprocess, sysconfig, zipfile

def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    import torch
    flags = ["-shared", "-fPIC", "-I" + sysconfig.get_path("include")]
    flags.append("-DJOBS=" + os.environ["MAX_JOBS"])
    built = subprocess.call(["gcc", *flags, "kern.c", "-o", "kern.so"]) == 0
    name = "kern-1.0-py3-none-linux_x86_64.whl"
    with zipfile.ZipFile(os.path.join(wheel_directory, name), "w") as wheel:
        if built:
            wheel.write("kern.so")
        info = "kern-1.0.dist-info/"
        wheel.writestr(info + "METADATA", "Metadata-Version: 2.1\nName: kern\nVersion: 1.0\n")
        wheel.writestr(info + "WHEEL", "Wheel-Version: 1.0\nTag: py3-none-linux_x86_64\n")
        wheel.writestr(info + "RECORD", "")
    return name
"""
SOURCE = """
#include <Python.h>
/* more */
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "kern", "as released"};
PyMODINIT_FUNC PyInit_kern(void) { return JOBS > 0 ? PyModule_Create(&definition) : NULL; }
"""
FILES = {
    "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "b"\nbackend-path = ["."]\n',
    "b.py": BACKEND,
    "kern.c": SOURCE,
    "setup.py": "raise SystemExit('locking must not run this')",
}


def publish_source(site):
    for tool, version in (("setuptools", "75.0"), ("wheel", "1.0"), ("ninja", "1.0")):
        site.wheel(tool, version)
    with tarfile.open(site.files / "kern-1.0.tar.gz", "w:gz") as archive:
        for name, text in FILES.items():
            member = tarfile.TarInfo(f"kern-1.0/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))


def catalog(site, **kernel):
    text = yaml.safe_dump({"kernels": {"kern": kernel}})
    write_files(site.root, {"catalog/kernels.yaml": text})
