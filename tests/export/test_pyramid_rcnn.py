from tests.export.published import TwoStage


class TestPyramidRcnn(TwoStage):
    name, steps = "pyramid-rcnn", 45
