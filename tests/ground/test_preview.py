from contextlib import closing

from edge_runtime.ground import preview as previews
from edge_runtime.ground.preview import Preview
from tests.browser import browser, page  # noqa: F401
from tests.ground.parts import OnGpu, flat, step


def test_it_draws_nothing_unwatched_and_then_follows_the_run_to_its_end(page, monkeypatch):  # noqa: F811
    drawn, show = [], previews._shown
    monkeypatch.setattr(previews, "_shown", lambda shot: drawn.append(shot.number) or show(shot))
    monkeypatch.setattr(previews, "_WAIT_S", 0.2)
    with closing(Preview(open_browser=False)) as preview:
        preview.write(step(on_gpu := OnGpu(flat())))
        for index in range(5):
            preview.write(step(index=index, source="<b>a</b>.mp4"))
        assert not drawn and not on_gpu.fetched
        page.goto(preview.url)
        page.get_by_text("<b>a</b>.mp4, frame 4").wait_for()
        page.get_by_text("Waiting for frames").wait_for()
        preview.write(step(flat((2560, 1440)), 5))
        page.get_by_text("frame 5").wait_for()
        assert page.eval_on_selector("img", "i => i.decode().then(() => i.naturalWidth)") == 1280
        assert page.inner_text("#defects") == "Asset 7: broken" and drawn == [5, 6]
    page.get_by_text("The run has ended").wait_for()
    page.complaints[:] = [text for text in page.complaints if "net::ERR_" not in text]
