"""The schema of repairs.yaml, which explains each field."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from buildtool.catalog import read_facts
from buildtool.core.parsing import Model, invalid
from buildtool.model.fields import AptPackage, EnvName, Name, OneLine

Stage = Literal["lock", "build", "start"]
Search = Literal[
    "module",
    "library",
    "name",
    "wheel",
    "setting",
    "nearest",
    "loosen",
    "index",
    "drop",
    "switch-off",
    "contemporary",
    "dates",
]


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise invalid(f"this is not a regular expression: {error}", "correct it") from None
    return text


class Rule(Model):
    when: Annotated[str, AfterValidator(_pattern)]
    stages: tuple[Stage, ...] = ("start",)
    why: OneLine
    require: tuple[OneLine, ...] = ()
    hold: tuple[OneLine, ...] = ()
    system: tuple[AptPackage, ...] = ()
    env: dict[EnvName, OneLine] = Field(default_factory=dict)
    torch: OneLine | None = None
    python: OneLine | None = None
    devel: bool = False
    search: Search | None = None
    guess: bool = False
    final: bool = False
    decide: OneLine | None = None

    @model_validator(mode="after")
    def _names_only_its_groups(self) -> Self:
        groups = re.compile(self.when).groupindex
        texts = (self.why, *self.require, *self.hold, self.torch, self.python, self.decide)
        for name in re.findall(r"\{(\w+)\}", " ".join(filter(None, texts))):
            if name not in groups:
                raise invalid(f"`when` has no group `{name}`", f"add (?P<{name}>...) to it")
        return self


class RepairsFile(Model):
    version: Literal["1"] = "1"
    rules: dict[Name, Rule] = Field(default_factory=dict)


def read_repairs(root: Path) -> RepairsFile:
    """Return the rules, with the workspace's own before the shipped ones."""
    shipped = read_facts("repairs.yaml", RepairsFile, Path(__file__).parent).rules
    rules = read_facts("repairs.yaml", RepairsFile, root).rules
    names = sorted(rules, key=lambda name: name in shipped)
    return RepairsFile.model_construct(rules={name: rules[name] for name in names})
