from tests.export.published import TwoStage


class TestEkdRcnn(TwoStage):
    name, steps = "ekd-rcnn", 70
