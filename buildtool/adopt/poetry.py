"""Poetry's tables, turned into standard requirements."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from buildtool.adopt.survey import Survey

OTHER_INDEX = "is on the index `{}`: set UV_INDEX to that, or the default index's is taken"
_CLAUSE = re.compile(r"(\^|~=|~|===|==|!=|>=|<=|>|<|=)?\s*v?(\d[\w.*+!-]*)")


def requirements(
    table: Mapping[str, Any], survey: Survey, wanted: frozenset[str]
) -> Iterator[tuple[str, str]]:
    """Each one's key and text. For the key `python`, the text is a specifier."""
    groups = {name: group.get("dependencies", {}) for name, group in table.get("group", {}).items()}
    groups |= {"dev": table["dev-dependencies"]} if "dev-dependencies" in table else {}
    tables = [table.get("dependencies", {})]
    tables += [entries for name, entries in groups.items() if survey.takes(name, wanted)]
    extras = table.get("extras", {}).items()
    chosen = {
        name.lower() for extra, names in extras if survey.takes(extra, wanted) for name in names
    }
    for name, value in (entry for entries in tables for entry in entries.items()):
        for form in value if isinstance(value, list) else [value]:
            spec = form if isinstance(form, dict) else {"version": form}
            if name == "python":
                yield name, "||".join(map(specifier, re.split(r"\|+", spec["version"])))
            elif not spec.get("optional") or name.lower() in chosen:
                yield name, _requirement(name, spec)


def index_of(table: Mapping[str, Any], name: str) -> str | None:
    tables = [table, *table.get("group", {}).values()]
    specs = [one.get("dependencies", {}).get(name) for one in tables]
    return next(
        (spec["source"] for spec in specs if isinstance(spec, dict) and "source" in spec), None
    )


def _requirement(name: str, spec: Mapping[str, Any]) -> str:
    extras = f"[{','.join(spec['extras'])}]" if spec.get("extras") else ""
    markers = [f"({spec['markers']})"] if "markers" in spec else []
    markers += [f"sys_platform == '{spec['platform']}'"] if "platform" in spec else []
    for operator, version in _CLAUSE.findall(specifier(spec.get("python", ""))):
        markers.append(f"python_version {operator} '{version}'")
    elsewhere = spec.keys() & {"git", "url", "path"}
    plain = f"{name}{extras}{specifier(spec.get('version', ''))}"
    text = with_source(name, extras, spec) if elsewhere else plain
    return f"{text} ; {' and '.join(markers)}" if markers else text


def with_source(name: str, extras: str, source: Mapping[str, Any]) -> str:
    """uv's sources have the same keys as Poetry's."""
    if "path" in source:
        return f"{'' if source['path'].startswith('/') else './'}{source['path']}{extras}"
    address = source.get("url") or f"git+{source['git'].removeprefix('git+')}"
    revision = source.get("rev") or source.get("tag") or source.get("branch")
    address += f"@{revision}" if revision else ""
    address += f"#subdirectory={source['subdirectory']}" if "subdirectory" in source else ""
    return f"{name}{extras} @ {address}"


def specifier(text: str) -> str:
    """Of alternatives, which standard specifiers lack, the last is taken: it is the newest."""
    clauses = []
    for operator, version in _CLAUSE.findall(re.split(r"\|+", text)[-1]):
        numbers = [int(part) for part in re.findall(r"\d+", re.split(r"[^\d.]", version)[0])]
        if operator in ("^", "~"):
            first = next((at for at, number in enumerate(numbers) if number), len(numbers) - 1)
            at = first if operator == "^" else min(1, len(numbers) - 1)
            limit = ".".join(map(str, [*numbers[:at], numbers[at] + 1]))
            clauses += [f">={version}", f"<{limit}"]
        else:
            clauses.append(f"{operator if operator not in ('', '=') else '=='}{version}")
    return ",".join(clauses)
