from msgspec.structs import replace

from edge_bench.clips import Flight
from edge_bench.scoring import against_truth, agreement
from edge_runtime import inspect
from edge_runtime.datasets.sets import read_sets


def test_a_test_flight_is_scored_against_its_true_tracks(labelled, tmp_path):
    flight = Flight(read_sets(labelled, "val")["drawn"][:1], seed=1, size=(960, 540))
    flight.write(tmp_path / "flight.mp4")
    results = list(inspect(tmp_path / "flight.mp4"))
    truth = against_truth(results, flight)
    assert (truth["strings"], truth["found"], truth["split"], truth["reported"]) == (2, 2, 0, 1)

    renumbered = [
        replace(r, objects=[replace(o, asset=o.asset + 100 * (r.frame > 60)) for o in r.objects])
        for r in results
    ]
    assert against_truth(renumbered, flight)["split"] == 2

    [sound] = [o.asset for o in results[-1].objects if o.state == "intact"]
    blind = [
        replace(r, objects=[replace(o, state="unknown") for o in r.objects if o.asset == sound])
        for r in results
    ]
    scores = agreement(blind, results)
    assert (scores["found"], scores["same"]) == (1, 0)
