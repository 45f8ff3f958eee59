from edge_export.design import Design
from tests.export.published import TwoStage


class TestEkdRcnn(TwoStage):
    name, steps = "ekd-rcnn", 70
    design = Design("light", proposals=24)  # its graph layers learn slowly from fewer
