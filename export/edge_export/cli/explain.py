"""edge-explain"""

from pathlib import Path
from typing import Annotated

import cv2
from typer import Argument, Option

from edge_export.cli.extra import require_train_extra
from edge_runtime.bundles.bundle import open_bundle
from edge_runtime.bundles.manifest import DetectorManifest
from edge_runtime.cli.shell import launch, say
from edge_runtime.errors import OutputError
from edge_runtime.files import write_atomically
from edge_runtime.sources.photos import read_photo


def explain(
    bundle: Annotated[str, Argument(help="A bundle of prior-rcnn, pyramid-rcnn or ekd-rcnn.")],
    photos: Annotated[list[Path], Argument(help="One or more photos.", exists=True, dir_okay=False)],
    out: Annotated[Path, Option(help="The folder for the pictures.")],
) -> None:
    """Draw Grad-CAM pictures: what in each photo the detector's findings rest on."""
    targets = [out / f"{photo.name}.grad-cam.jpg" for photo in photos]
    if len(set(targets)) < len(targets):
        raise OutputError("Two of the photos have the same name. Explain them into separate folders.")
    require_train_extra()
    from edge_export.grad_cam import GradCam

    cam = GradCam(open_bundle(bundle).expect(DetectorManifest))
    for photo, target in zip(photos, targets, strict=True):
        picture = cv2.cvtColor(cam.picture(read_photo(photo)), cv2.COLOR_RGB2BGR)
        write_atomically(target, cv2.imencode(".jpg", picture)[1].tobytes())
        say(f"Wrote {target}.")


def main() -> None:
    launch(explain)


if __name__ == "__main__":
    main()
