import json

from tests.real.conftest import CELL, buildtool
from tests.support.images import differences, files_of, settings_of


def test_both_builders_give_the_same_image_and_both_validate(engine):
    seen = []
    for builder in ("dockerfile", "direct"):
        (entry,) = json.loads(buildtool("build", CELL, "--builder", builder, "--json"))
        assert entry["level"] in ("cpu", "gpu")
        seen.append((files_of(engine, entry["image"]), settings_of(engine, entry["image"])))
        print(builder, len(seen[-1][0]), "paths; level", entry["level"], entry["report"])
    assert differences(seen[0][1], seen[1][1]) == {}
    assert differences(seen[0][0], seen[1][0]) == {}
