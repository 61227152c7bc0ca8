"""What an image holds, for comparing two."""

import hashlib
import re
import subprocess
import tarfile

_INSTALLERS_OWN = re.compile(
    r"/__pycache__(/|$)|\.dist-info/(RECORD|INSTALLER|REQUESTED|uv_cache\.json|direct_url\.json)$"
)


def files_of(engine, image):
    """Each path's kind, mode, owner and content, bytecode and the installer's records aside."""
    found = {}
    with (
        engine.container(["--network=none"], image) as container,
        subprocess.Popen([engine.program, "export", container], stdout=subprocess.PIPE) as export,
        tarfile.open(fileobj=export.stdout, mode="r|") as archive,
    ):
        for member in archive:
            if member.islnk():
                entry = found.get(member.linkname)
            else:
                data = archive.extractfile(member) if member.isfile() else None
                content = hashlib.file_digest(data, "sha256").hexdigest() if data else None
                entry = (member.type, oct(member.mode), member.uid, content or member.linkname)
            found[member.name] = entry
    return {name: entry for name, entry in found.items() if not _INSTALLERS_OWN.search(name)}


def settings_of(engine, name):
    image = engine.image(name)
    plain = {k: image.config.get(k) or None for k in ("Entrypoint", "Cmd", "User", "WorkingDir")}
    # `inputs` is each builder's own mark for "up to date"; the other is Podman's.
    labels = {
        k: v for k, v in image.labels.items() if k not in ("buildtool.inputs", "io.buildah.version")
    }
    return plain | {"Env": sorted(image.config["Env"]), "Labels": labels, "on": image.platform}


def differences(one, other):
    names = sorted(one.keys() | other.keys())
    return {n: (one.get(n), other.get(n)) for n in names if one.get(n) != other.get(n)}
