import numpy as np

from edge_export.data.prepare import training_sets
from edge_export.data.strips import Strips
from tests import drawn


def test_class_folders_teach_the_state_model_where_the_fault_is(tmp_path):
    gaps = {}
    for state, missing in (("intact", None), ("missing cap", 4), ("broken", None)):
        image = drawn.ground(80, 480)
        gaps[state] = drawn.draw_string(image, (40, 10), (40, 470), 56, missing)
        drawn.write_photo(tmp_path / "crops" / state / f"{state}.png", image)
    sets = training_sets(tmp_path / "crops")
    broken, intact, faulty = sets["crops"]
    [gap] = faulty.faults_on(*faulty.strings(), "missing_cap")
    assert gap.box[1] < gaps["missing cap"][1] < gap.box[3] < gap.box[1] + 120
    assert (len(broken.of("broken")), len(intact.annotations)) == (1, 1)
    samples, rng = Strips(sets, ["missing_cap", "broken"]), np.random.default_rng(0)
    assert sum(samples.sample(rng, 0.0)["target"].sum((1, 2)) for _ in range(30)).all()
