from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from buildtool.build.grouping import LARGE, group_wheels, halves
from buildtool.model.lock import Package


def wheels(prefix, sizes):
    return [
        Package(name=f"{prefix}{n}", version="1", filename="", size=size, sha256=f"{prefix}{n}")
        for n, size in enumerate(sizes)
    ]


BASE = wheels("base", [LARGE * 9, LARGE, 5])


@given(st.lists(st.sampled_from([0, 1, LARGE - 1, LARGE, LARGE * 50]), min_size=1, max_size=150))
def test_every_wheel_is_in_one_of_few_layers_and_one_pin_moves_one(sizes):
    own = wheels("own", sizes)
    groups = group_wheels(BASE, own)
    assert sorted(w.name for g in groups for w in g.wheels) == sorted(w.name for w in BASE + own)
    assert len(groups) <= 54
    assert [group.wheels for group in groups[:2]] == [(BASE[0],), (BASE[1],)]
    moved = group_wheels(BASE, [replace(own[0], version="2", sha256="new"), *reversed(own[1:])])
    assert sum(a != b for a, b in zip(groups, moved, strict=True)) == 1


def test_a_new_small_wheel_moves_one_layer():
    own = wheels("own", [1] * 60)
    assert len(set(group_wheels(BASE, own)) - set(group_wheels(BASE, own[1:]))) == 1


def test_halves_hold_every_wheel_once_and_are_near_in_size():
    first, second = halves(wheels("base", [300, 900, 50, 700, 600, 0]))
    assert [wheel.size for wheel in first] == [900, 300, 50, 0]
    assert [wheel.size for wheel in second] == [700, 600]
