from tests.export.published import Detector


class TestAmssd(Detector):
    name, steps = "amssd", 40
