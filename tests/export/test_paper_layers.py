"""The parts that replace data-dependent operators give those operators' results."""

from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional
from torchvision import ops

from edge_export.data import statistics
from edge_export.layers import boxes as coding
from edge_export.layers.knowledge import CoOccurrence, Overlap
from edge_export.layers.proposals import propose, shortlist, survivors
from edge_export.layers.readout import Feedback, Scn, Semantics
from edge_export.layers.roi_align import GatheredRoiAlign, pool_batch
from edge_export.models.two_stage import Centres
from edge_export.training import matching
from edge_export.training.scn import configure
from edge_runtime.datasets.labels import Annotation, LabelledPhoto

seeds = st.integers(0, 2**31)


def random_boxes(count, size):
    corners = (torch.rand(count, 2, 2) * (torch.tensor(size) - 1)).sort(1).values
    return corners.flatten(1) + torch.tensor([0, 0, 1, 1])


def clustered_boxes(count, objects):
    around = random_boxes(objects, (1024, 608))[torch.randint(objects, [count])]
    return coding.decode_boxes(torch.randn(count, 4) * 0.15, around, coding.PROPOSING)


@given(seeds, st.sampled_from([0.5, 0.7]))
def test_static_nms_equals_torchvisions(seed, most_iou):
    torch.manual_seed(seed)
    boxes = clustered_boxes(300, 8)
    expected = ops.nms(boxes, -torch.arange(300.0), most_iou)
    assert survivors(boxes[None], most_iou)[0].nonzero()[:, 0].tolist() == expected.tolist()


def test_levels_take_turns_in_the_shortlist():
    assert shortlist(torch.tensor([[9.0, 7, 8, 6, 1, 2, 8.5]]), [4, 3], 4).tolist() == [[0, 6, 2, 5]]


def test_proposals_are_the_survivors_best_first_and_then_padding():
    torch.manual_seed(0)
    anchors, logits = clustered_boxes(200, 2).clamp(min=0), torch.randn(200)
    regions, valid = propose(
        shortlist(logits[None], [200]), torch.zeros(1, 200, 4), anchors, (4096, 4096), 150
    )
    expected = anchors[ops.nms(anchors, logits, 0.7)]
    assert valid[0].tolist() == [True] * len(expected) + [False] * (150 - len(expected))
    torch.testing.assert_close(regions[0, : len(expected)], expected)


@given(seeds, st.sampled_from([(16,), (4, 8, 16, 32)]))
def test_gathered_roi_align_equals_torchvisions(seed, strides):
    torch.manual_seed(seed)
    size = (640, 512)
    maps = [torch.randn(1, 3, size[1] // stride, size[0] // stride) for stride in strides]
    boxes = torch.cat([random_boxes(20, size), torch.tensor([[0.0, 0, *size], [639, 511, *size]])])
    levels = (4 + torch.log2(ops.box_area(boxes).sqrt() / 224)).floor().clamp(2, 5).int() - 2
    expected = torch.cat(
        [
            ops.roi_align(maps[level], [box[None]], 7, 1 / strides[level], 2, aligned=True)
            for box, level in zip(boxes, levels.clamp(max=len(strides) - 1), strict=True)
        ]
    )
    torch.testing.assert_close(GatheredRoiAlign(strides, 14, size)(maps, boxes), expected, atol=1e-4, rtol=0)
    torch.testing.assert_close(pool_batch(maps, boxes[None], strides, 14), expected)


@given(seeds)
def test_boxes_and_axes_survive_their_coding(seed):
    torch.manual_seed(seed)
    boxes, references = (random_boxes(30, (900, 900)) + torch.tensor([0, 0, 40, 40]) for _ in range(2))
    coded = coding.encode_boxes(boxes, references, coding.REFINING)
    torch.testing.assert_close(
        coding.decode_boxes(coded, references, coding.REFINING), boxes, atol=0.01, rtol=0
    )
    angle, width = torch.rand(30) * 7, 5 + 30 * torch.rand(30)
    axes = coding.decode_axes(coding.encode_axes(angle, width, boxes), boxes)
    torch.testing.assert_close(
        axes, torch.stack([(2 * angle).cos(), (2 * angle).sin(), width], 1), atol=0.01, rtol=0
    )


def test_an_object_without_an_axis_lies_along_its_long_side():
    boxes = torch.tensor([[0.0, 0, 80, 20], [0, 0, 20, 80]])
    axes = coding.decode_axes(coding.encode_axes(torch.zeros(2), torch.zeros(2), boxes), boxes)
    torch.testing.assert_close(axes, torch.tensor([[1.0, 0, 20], [-1, 0, 20]]))


def test_dense_graph_layers_equal_the_sparse_ones():
    from torch_geometric.nn import GATConv, GCNConv

    torch.manual_seed(0)
    nodes, beliefs = torch.randn(1, 12, 16), (4 * torch.randn(1, 12, 4)).softmax(2)[..., :3]
    together, overlap = CoOccurrence(3, 16, 8), Overlap(3, 16, 8)
    together.matrix.copy_(torch.tensor([[1, 0.6, 0], [0, 1, 0], [0.3, 0, 1]]))
    overlap.matrix.copy_(torch.tensor([[0.1, 0.6, 0], [0.6, 0, 0.2], [0, 0.2, 0.3]]))

    gat = GATConv(8, 4, 3)
    gat.load_state_dict(
        {k: v.view(gat.state_dict()[k].shape) for k, v in together.attend.state_dict().items()}
    )
    targets, sources = (beliefs @ together.matrix @ beliefs.mT > 0.1)[0].nonzero().T
    assert 12 < len(targets) < 120
    expected = functional.leaky_relu(gat(together.project(nodes[0]), torch.stack([sources, targets])), 0.2)
    torch.testing.assert_close(together(nodes, beliefs)[0], expected)

    edges, hidden = (1 - torch.eye(12)).nonzero().T, [nodes[0]]
    weights = (beliefs @ overlap.matrix @ beliefs.mT)[0, edges[1], edges[0]]
    for dense in (overlap.first, overlap.second):
        gcn = GCNConv(dense.in_channels, 8)
        gcn.load_state_dict(dense.state_dict())
        hidden.append(gcn(hidden[-1], edges, weights).relu())
    torch.testing.assert_close(overlap(nodes, beliefs)[0], overlap.fuse(torch.cat(hidden[1:], 1)))


@pytest.mark.parametrize("seed", range(3))
def test_the_scns_residual_never_rises_and_is_that_of_its_stored_weights(seed):
    torch.manual_seed(seed)
    features = torch.randn(400, 6) * 5 + 3
    targets = functional.one_hot(((features[:, 0] > 3) ^ (features[:, 1] > 3)).long()).float()
    scn = Scn(6, 40, 2)
    errors = configure(scn, features, targets, torch.Generator().manual_seed(seed))
    assert len(errors) == 40 and (np.diff(errors) <= 0).all()
    assert errors[-1] < 0.38  # a linear model stays at 0.5
    assert float(functional.mse_loss(scn(features), targets).sqrt()) == pytest.approx(errors[-1], abs=1e-3)


def test_trust_is_the_share_of_mean_squared_distance_to_the_other_classes():
    torch.manual_seed(0)
    labels = torch.tensor([0] * 50 + [1] * 30 + [2] * 20)
    features, probe = torch.randn(100, 10) + labels[:, None], torch.randn(1, 10)
    semantics = Semantics(10, 3)
    semantics.fit(features, functional.one_hot(labels).float())
    distances = (features - probe).square().sum(1)
    same, other = distances[labels == 1].mean(), distances[labels != 1].mean()
    torch.testing.assert_close(semantics(probe, torch.tensor([[0.1, 0.8, 0.1]]))[0], other / (same + other))


def test_feedback_takes_the_first_sure_level_or_else_the_most_trusted():
    trust = torch.tensor([[0.55, 0.8, 0.95], [0.1, 0.55, 0.6], [0.9, 0.99, 0.2]])
    assert Feedback()(torch.eye(3).expand(3, 3, 3), trust).argmax(1).tolist() == [1, 2, 0]


def test_centres_move_by_the_papers_rule():
    centres = Centres(1, 2, 1.0)
    loss = centres(
        torch.tensor([[3.0, 0], [3, 6], [9, 9]]), torch.tensor([0, 0, 1]), torch.tensor([1.0, 1, 0])
    )
    assert float(loss) == pytest.approx((9 + 45) / 2 / 2)
    torch.testing.assert_close(centres.at, torch.tensor([[1.0, 1], [0, 0]]))


def test_a_class_that_was_not_looked_for_is_no_mistake():
    logits, none = torch.tensor([[[9.0, 0, 0], [0, 9, 0]]]), torch.zeros(1, 2, dtype=torch.bool)
    errors = matching.naming_errors(logits, none.long(), none, torch.tensor([1.0, 0]).expand(1, 2, 2))
    assert errors[0, 0] > 8 and errors[0, 1] < 0.01


def test_a_draw_caps_the_positives_and_fills_up_with_negatives():
    order = torch.arange(100).expand(3, 100)
    positive, negative = order < torch.tensor([[50], [3], [0]]), order >= torch.tensor([[60], [60], [95]])
    index, drawn_positive, drawn_negative = matching.draw(positive, negative, 32, 8)
    assert drawn_positive.sum(1).tolist() == [8, 3, 0] and drawn_negative.sum(1).tolist() == [24, 29, 5]
    assert positive.gather(1, index)[drawn_positive].all() and negative.gather(1, index)[drawn_negative].all()


def test_k_means_finds_the_shapes_that_the_boxes_were_made_from():
    shapes = np.array([[12, 12], [20, 100], [200, 40], [300, 150]])
    boxes = shapes.repeat(50, 0) * np.random.default_rng(0).uniform(0.95, 1.05, (200, 2))
    assert statistics.anchor_shapes(boxes, 4) == pytest.approx(shapes, rel=0.03)
    assert statistics.anchor_ratios(boxes, 4) == pytest.approx([0.2, 1, 2, 5], rel=0.05)


def test_relations_count_only_the_photos_that_were_searched():
    def photo(searched, *objects):
        annotations = tuple(
            Annotation(label, np.array([0, 0, width, 10], np.float32)) for label, width in objects
        )
        return LabelledPhoto(Path(), 99, 99, frozenset(searched), annotations)

    sets = {
        "set": [photo("ab", ("a", 10), ("b", 20), ("b", 40)), photo("ab", ("a", 5)), photo("a", ("a", 5))]
    }
    assert statistics.co_occurrence(sets, "ab").tolist() == [[1, 1], [0.5, 1]]
    assert statistics.mean_overlap(sets, "ab") == pytest.approx(
        np.array([[0, 0.375], [0.375, 0.5]]), abs=1e-4
    )
