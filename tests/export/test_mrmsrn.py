import pytest
import torch

import edge_runtime
from edge_export.bundling import export_bundle
from edge_export.catalog import model_kind
from edge_export.checkpoint import read_checkpoint
from edge_export.design import Design
from edge_export.sources import untrained
from edge_export.training import job
from edge_runtime.errors import EdgeError
from tests import drawn
from tests.export.published import Published, TwoStrings, exported_outputs, size_for


class TestMrmsrn(Published):
    name, steps = "mrmsrn", 20
    design = Design("light", levels=2)

    @classmethod
    def fit(cls, checkpoint, patch):
        kind = model_kind(cls.name, cls.design)
        network = kind.build(1, False)
        network.load_state_dict(checkpoint.weights)
        patch.setattr("edge_export.training.alternation.Crops", lambda *_, **__: TwoStrings(kind.input_size))
        patch.setattr("edge_export.training.alternation._FEWEST_CROPS", 16)
        kind.finish(network, {}, checkpoint.recipe)
        checkpoint.weights.update(network.state_dict())

    def test_it_learns_two_pictures_and_runs(self, learnt, tmp_path):
        images = [item["image"] for item in TwoStrings(size_for("mrmsrn")).items]
        faulty, sound = (found["maps"].ravel() for found in exported_outputs(learnt, images))
        assert faulty[0] > 0.9 and sound[0] < 0.1 and faulty[1] == sound[1] == 1
        photo = drawn.write_photo(tmp_path / "tower.png", drawn.tower())
        [result] = edge_runtime.inspect(photo, classifier=learnt.folder)
        assert {item.state for item in result.objects} & {"intact", "missing_cap"}


def test_full_size_mrmsrn_has_six_levels_of_1280_features_or_those_asked_for():
    images = torch.zeros(1, 299, 299, 3, dtype=torch.uint8, device="meta")
    for levels, count in ((None, 6), (1, 1)):
        with torch.device("meta"):
            network = model_kind("mrmsrn", Design(levels=levels)).build(1, False).eval()
        assert [tuple(features.shape) for features in network(images)] == [(1, 1280)] * count
        assert network.probabilities(network(images)).shape == (1, 2)


def test_mrmsrn_resumes_its_last_fit(labelled, tmp_path, monkeypatch):
    monkeypatch.setattr("edge_export.training.alternation._FEWEST_CROPS", 16)
    untrained("mrmsrn", Design("light", ("feedback",))).write(tmp_path / "start")
    request = job.Request("mrmsrn", Design(), (), 2, 4, None, 0, str(tmp_path / "start"))

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("edge_export.training.alternation._draw", interrupt)
        job.train(request, labelled, tmp_path / "out")
    with pytest.raises(EdgeError, match="no classifier yet"):
        export_bundle(read_checkpoint(tmp_path / "out"), tmp_path / "bundle", None, None)
    job.train(request, labelled, tmp_path / "out")
    done = read_checkpoint(tmp_path / "out")
    assert (
        done.finished
        and done.recipe.design.without == ("feedback",)
        and done.weights["depths.0.scn.mean"].any()
    )


def test_on_strips_it_learns_offline_from_compact_state_and_places_the_fault(invoke, labelled, tmp_path):
    design = ["--crop", "strip", "--backbone", "frozen", "--init", "compact-state", "--without", "feedback"]
    budget = ["--steps", 50, "--batch", 8, "--rate", 4e-3]
    invoke("train", "mrmsrn", *design, *budget, "--data", labelled, "--out", "mine.st")
    invoke("export", "mine.st", "--out", "mine")
    photo = drawn.write_photo(tmp_path / "tower.png", drawn.tower())
    [result] = edge_runtime.inspect(photo, classifier=tmp_path / "mine")
    sound, faulty = sorted((it for it in result.objects if it.label == "insulator"), key=lambda it: it.state)
    assert (sound.state, faulty.state) == ("intact", "missing_cap")
    assert all(spot.box[2] - spot.box[0] < 0.8 * (faulty.box[2] - faulty.box[0]) for spot in faulty.defects)
