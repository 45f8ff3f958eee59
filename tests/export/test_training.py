import itertools
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from edge_export.checkpoint import Recipe, find_checkpoint, read_checkpoint
from edge_export.data.missing_caps import erase_disc
from edge_export.data.rendered import rendered_string
from edge_export.data.scenes import Scenes
from edge_export.defaults import DEFAULTS
from edge_export.design import Design
from edge_export.training import job
from edge_export.training.loop import Trainer
from edge_export.training.start import starting_network
from edge_runtime.datasets.sets import read_sets
from edge_runtime.errors import BundleError, OutputError
from tests import drawn


def trainer_for(name, labelled, steps, batch=2, repeated=0):
    """With `repeated`, it sees that many samples again and again."""
    kind, sets = DEFAULTS[name], read_sets(labelled, "train")
    recipe = Recipe(name, kind.classes(sets), {}, steps, batch, 2e-3, 0)
    torch.manual_seed(0)
    trainer = Trainer(kind.build(len(recipe.classes), False), recipe, torch.device("cpu"))
    samples, rng = kind.samples(sets, recipe.classes), np.random.default_rng(0)
    if repeated:
        turns = itertools.cycle([samples.sample(rng, 0.0) for _ in range(repeated)])
        samples = SimpleNamespace(sample=lambda *_: next(turns))
    return trainer, lambda out: trainer.run(samples, kind.loss, out, 0)


@pytest.mark.parametrize(("name", "steps", "batch"), [("compact", 16, 2), ("compact-state", 32, 8)])
def test_each_model_learns_from_scratch(name, steps, batch, labelled, tmp_path):
    _, run = trainer_for(name, labelled, steps, batch, repeated=2 * batch)
    losses = [sum(step.values()) for step in run(tmp_path / "out")]
    assert np.mean(losses[-steps // 4 :]) < 0.85 * np.mean(losses[: steps // 4])


@pytest.mark.parametrize("name", DEFAULTS)
def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(name, labelled, tmp_path):
    list(trainer_for(name, labelled, 4)[1](tmp_path / "unbroken"))
    first, run = trainer_for(name, labelled, 4)
    list(itertools.islice(run(tmp_path / "resumed"), 2))
    first.checkpoint().write(tmp_path / "resumed")
    second, run = trainer_for(name, labelled, 4)
    second.restore(read_checkpoint(tmp_path / "resumed"))
    assert len(list(run(tmp_path / "resumed"))) == 2
    torch.testing.assert_close(
        *(read_checkpoint(tmp_path / file).weights for file in ("unbroken", "resumed"))
    )


def test_fine_tuning_keeps_each_class_by_name():
    shipped = find_checkpoint("compact")
    network = starting_network(
        Recipe("compact", ("clamp", "ring", "insulator"), {}, 1, 2, 1e-3, 0), {}, shipped
    )
    old = shipped.weights["scores.0.weight"][shipped.recipe.classes.index("insulator")]
    assert torch.equal(network.state_dict()["scores.0.weight"][2], old.float())


def test_a_file_that_is_no_checkpoint_is_refused(tmp_path):
    (tmp_path / "model.pt").write_bytes(b"PK\3\4 a pickle")
    with pytest.raises(BundleError, match="not a checkpoint"):
        read_checkpoint(tmp_path / "model.pt")


def test_scene_labels_follow_the_pixels_and_unlabelled_classes_are_no_background(labelled, monkeypatch):
    monkeypatch.setattr("edge_export.data.scenes.recolour", lambda image, rng: image)
    monkeypatch.setattr(Scenes, "_hang", lambda *_: None)  # rendered strings come in any colour
    scenes, rng, checked = (
        Scenes(read_sets(labelled, "train"), ["insulator", "damper"]),
        np.random.default_rng(0),
        [],
    )
    for sample in (scenes.sample(rng, 0) for _ in range(30)):
        assert not sample["background"][1].any()
        for _, x0, y0, x1, y1, angle, width in sample["objects"]:
            if width > 12 and max(x1 - x0, y1 - y0) > 4 * width:
                steps = np.linspace(-1.5, 1.5, 40) * width
                x, y = (x0 + x1) / 2 + steps * np.cos(angle), (y0 + y1) / 2 + steps * np.sin(angle)
                line = sample["image"][y.astype(int), x.astype(int)].astype(int)
                checked.append(np.median(line[:, 2] - line[:, 0]) > -5)  # the ground has less blue than red
    assert len(checked) > 10 and np.mean(checked) > 0.9


@pytest.mark.parametrize("variant", range(12))
def test_a_rendered_strings_outline_holds_its_discs_and_its_gap_is_bare(variant):
    sprite = rendered_string(variant)
    alpha, (low, high) = sprite.pixels[..., 3] > 60, (sprite.outline.min(0), sprite.outline.max(0))
    rows = np.flatnonzero(alpha[:, int(low[0]) : int(high[0])].any(1))
    assert (rows[0], rows[-1]) == pytest.approx((low[1], high[1]), abs=3)
    for x, y in sprite.gaps.astype(int) if sprite.width == sprite.disc else []:
        rim = alpha[y - int(0.44 * sprite.disc)]
        assert rim[x - 8 : x + 9].mean() < rim[int(low[0]) : int(high[0])].mean()


@pytest.mark.parametrize("decoy", [False, True])
def test_erasing_takes_one_disc_and_a_decoy_none(decoy):
    ground = drawn.ground(160, 96)
    strip = ground.copy()
    drawn.draw_string(strip, (0, 48), (160, 48), 64)
    assert erase_disc(strip, ground, (80, 48), 64, np.random.default_rng(0), decoy)
    glass = strip[28, :, 2].astype(int) - strip[28, :, 0] > 20
    assert (np.diff(glass.astype(int)) == 1).sum() == (5 if decoy else 4)


def test_a_shipped_model_is_fine_tuned_by_default_and_a_stored_run_keeps_its_settings(labelled, tmp_path):
    out, bare = tmp_path / "out", job.Request("compact-state", Design(), (), None, None, None, None, None)
    job.train(replace(bare, steps=1, batch=2, seed=3), labelled, out)
    recipe = read_checkpoint(out).recipe
    assert (recipe.init, recipe.rate) == ("compact-state", 5e-4)
    assert recipe.classes == ("missing_cap", "broken", "flashover")  # the data has only the first
    job.train(bare, labelled, out)
    assert read_checkpoint(out).recipe == recipe
    with pytest.raises(OutputError, match=r"another run \(init compact-state\)"):
        job.train(replace(bare, init="imagenet"), labelled, out)
