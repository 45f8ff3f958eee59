import cv2

from edge_export.cli.explain import explain
from edge_export.grad_cam import GradCam
from tests import drawn
from tests.export.published import TwoStage, TwoStrings, size_for


class TestPriorRcnn(TwoStage):
    name, steps = "prior-rcnn", 60

    def test_grad_cam_warms_the_string_that_was_found(self, learnt, tmp_path):
        item = TwoStrings(size_for("prior-rcnn")).items[1]
        heat, boxes = GradCam(learnt).heat(item["image"])
        x0, y0, x1, y1 = item["objects"][0, 1:5].astype(int)
        assert len(boxes) and heat.min() == 0 and heat.max() == 1 and heat[y0:y1, x0:x1].mean() > 0.05
        photo = drawn.write_photo(tmp_path / "string.png", item["image"])
        explain(str(learnt.folder), [photo], tmp_path)
        assert cv2.imread(str(tmp_path / "string.png.grad-cam.jpg")).shape == item["image"].shape
