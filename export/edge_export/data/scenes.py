"""Training scenes for a detector: photos turned, scaled and tiled, with strings pasted and drawn in."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_export.data import clutter
from edge_export.data.photos import Pool, compress, log_uniform, recolour, rotation, warp
from edge_export.data.rendered import VARIANTS, Sprite, place, rendered_damper, rendered_string
from edge_export.data.scene import CELL, Rect, Scene, clip_to, outline_of
from edge_runtime.datasets.labels import Annotation, LabelledPhoto
from edge_runtime.errors import DataError
from edge_runtime.states import INSULATOR, UNKNOWN

_DOUBTFUL_BACKGROUND = 0.15
_MOST_ENLARGED = 1.6
_DAMPER = "damper"
_CLUTTER = ((clutter.caption, 0.12), (clutter.stripes, 0.22), (clutter.sticks, 0.15), (clutter.shadow, 0.05))


class Scenes:
    def __init__(self, sets: Mapping[str, Sequence[LabelledPhoto]], classes: Sequence[str]) -> None:
        self._classes = list(classes)
        # Fully labelled photos teach the most, so they are drawn as a set of their own.
        self._photos = Pool(
            {
                f"{name}/{exhaustive}": [p for p in photos if not p.is_strip and p.exhaustive == exhaustive]
                for name, photos in sets.items()
                for exhaustive in (True, False)
            },
            size=lambda photo: 1.5 + sum(len(photo.of(name)) for name in classes),
        )
        if not self._photos or not classes:
            raise DataError(
                "The data has no labelled objects to detect. Label some with boxes (see docs/data.md)."
            )
        self._strings = Pool(
            {
                name: [(p, s) for p in photos for s in p.strings() if s.state != UNKNOWN and _is_long(s)]
                for name, photos in sets.items()
                if INSULATOR in classes
            }
        )

    def sample(self, rng: np.random.Generator, progress: float) -> dict[str, NDArray[np.generic]]:
        """Late in training, scenes are as large and as plain as the frames of a real run."""
        late = progress > 0.85
        width, height = (640, 384) if late else (448, 320)
        scene = Scene((width, height), self._classes)
        if rng.random() < (0.15 if late else 0.35):
            x = int(width * rng.uniform(0.35, 0.65)) // CELL * CELL
            for left, right in ((0, x), (x, width)):
                y = int(height * rng.uniform(0.35, 0.65)) // CELL * CELL
                for top, bottom in ((0, y), (y, height)):
                    self._place(scene, (left, top, right, bottom), log_uniform(rng, 260, 1000), rng)
        else:
            self._place(scene, scene.rect, log_uniform(rng, 440, 1700), rng)
        self._furnish(scene, rng)
        if rng.random() < 0.15:
            scene.image[:] = cv2.GaussianBlur(scene.image, (0, 0), rng.uniform(0.4, 1.0))
        if rng.random() < 0.2:
            scene.image[:] = compress(scene.image, int(rng.integers(35, 90)))
        return scene.sample()

    def _furnish(self, scene: Scene, rng: np.random.Generator) -> None:
        image = scene.image
        for draw, chance in _CLUTTER:
            if rng.random() < chance:
                before = image.copy()
                for _ in range(rng.integers(1, 4)):
                    draw(image, rng)
                for x0, y0, x1, y1 in np.array([item[1:5] for item in scene.objects], int).reshape(-1, 4):
                    image[y0:y1, x0:x1] = before[y0:y1, x0:x1]
        if rng.random() < 0.15:
            clutter.lattice(image, rng.uniform(0, image.shape[1::-1]), log_uniform(rng, 6, 20), rng)
        if self._strings and rng.random() < 0.45:
            for _ in range(rng.integers(2, 6)):
                self._paste(scene, rng, decoy=False)
                self._paste(scene, rng, decoy=True)
        if INSULATOR in self._classes and rng.random() < 0.4:
            for _ in range(rng.integers(1, 5)):
                sprite = rendered_string(int(rng.integers(VARIANTS)))
                disc = log_uniform(rng, 5, 26) if rng.random() < 0.85 else log_uniform(rng, 26, 110)
                self._hang(scene, sprite, INSULATOR, disc / sprite.disc, rng)
        if _DAMPER in self._classes and rng.random() < 0.35:
            for _ in range(rng.integers(1, 5)):
                sprite = rendered_damper(int(rng.integers(VARIANTS)))
                self._hang(
                    scene, sprite, _DAMPER, log_uniform(rng, 14, 100) / np.ptp(sprite.outline[:, 0]), rng
                )
        for _, x0, y0, x1, y1, _, width in scene.objects:
            if 6 < width < 60 and rng.random() < 0.13:
                clutter.lattice(image, rng.uniform([x0, y0], [x1, y1]), min(width, 30), rng)

    def _hang(self, scene: Scene, sprite: Sprite, label: str, scale: float, rng: np.random.Generator) -> None:
        """A rendered object, on a conductor."""
        linear = rotation(rng.uniform(0, 2 * np.pi) if rng.random() < 0.6 else rng.normal(0, 0.2)) * scale
        shift = rng.uniform(0, scene.image.shape[1::-1]) - linear @ sprite.outline.mean(0)
        outline, line = sprite.outline @ linear.T + shift, sprite.line @ linear.T + shift
        if not scene.has_room(outline.min(0), outline.max(0)):
            return
        run = (line[1] - line[0]) / np.hypot(*(line[1] - line[0]))
        is_string, thickness = label == INSULATOR, (sprite.disc or 3 * sprite.width) * scale
        wire = np.array([line[1] if is_string else line[0] - run * rng.uniform(30, 500), line[1] + run * 500])
        if not is_string or rng.random() < 0.6:
            clutter.bar(scene.image, wire, thickness * rng.uniform(0.06, 0.13), clutter.steel(rng))
        place(scene.image, sprite, np.c_[linear, shift], rng.uniform(0.3, 0.8))
        axis = np.c_[sprite.line, [sprite.width] * 2].astype(np.float32) if is_string else None
        box = np.r_[outline.min(0), outline.max(0)].astype(np.float32)
        scene.add(Annotation(label, box, axis=axis), outline, linear, scene.rect)

    def _place(self, scene: Scene, rect: Rect, long_side: float, rng: np.random.Generator) -> None:
        photo = self._photos.draw(rng)
        long_side = min(long_side, _MOST_ENLARGED * max(photo.width, photo.height))
        x0, y0, x1, y1 = rect
        size, whole = np.array([x1 - x0, y1 - y0]), np.array([photo.width, photo.height])
        # A turned box says little about a long, thin object, so only outlined photos turn freely.
        outlined = len(photo.strings()) == len(photo.of(INSULATOR))
        angle = np.pi / 2 * rng.integers(4) if rng.random() < 0.25 else 0.0
        if outlined and rng.random() < 0.5:
            angle += rng.uniform(-0.8, 0.8)
        stretch = log_uniform(rng, 0.87, 1.15)
        linear = rotation(angle) * [stretch * rng.choice([-1, 1]), 1 / stretch] * long_side / whole.max()
        reach = np.minimum(np.abs(np.linalg.inv(linear)) @ size / 2, whole / 2) * 0.9
        centre = rng.uniform(reach, whole - reach)
        wanted = [a for a in photo.annotations if not a.crowd and a.label in self._classes]
        if wanted and rng.random() < 0.65:
            focus = wanted[rng.integers(len(wanted))].box.reshape(2, 2).mean(0)
            centre = np.clip(focus + rng.uniform(-0.6, 0.6, 2) * reach, reach, whole - reach)
        shift = size / 2 - linear @ centre
        scene.image[y0:y1, x0:x1] = recolour(warp(photo, np.c_[linear, shift], (x1 - x0, y1 - y0)), rng)
        for label, name in enumerate(self._classes):
            sure = (name in photo.classes) * (1.0 if photo.exhaustive else _DOUBTFUL_BACKGROUND)
            scene.background[label, y0 // CELL : y1 // CELL, x0 // CELL : x1 // CELL] = sure
        for annotation in photo.annotations:
            if annotation.label in self._classes:
                outline = clip_to(outline_of(annotation, angle), (0, 0, photo.width, photo.height))
                scene.add(annotation, outline @ linear.T + shift + [x0, y0], linear, rect)

    def _paste(self, scene: Scene, rng: np.random.Generator, decoy: bool) -> None:
        """A string from another photo; or a decoy of the same shape, so that a seam is no clue."""
        photo, string = self._strings.draw(rng)
        assert string.axis is not None
        along = string.axis[-1, :2] - string.axis[0, :2]
        length, source_width = np.hypot(*along), string.axis[:, 2].mean()
        scale = min(log_uniform(rng, 5, 30) / source_width, log_uniform(rng, 40, 400) / length)
        scale = min(max(scale, 4 / source_width), 0.7 * min(scene.image.shape[:2]) / length)
        linear = rotation(rng.uniform(0, 2 * np.pi)) * scale
        outline = outline_of(string, 0.0) @ linear.T
        corner = outline.min(0) - 2
        width, height = (int(side) for side in np.ptp(outline, axis=0) + 5)
        if width >= scene.image.shape[1] or height >= scene.image.shape[0]:
            return
        x, y = (
            int(rng.integers(scene.image.shape[1] - width)),
            int(rng.integers(scene.image.shape[0] - height)),
        )
        if not scene.has_room(np.array([x, y]), np.array([x + width, y + height])):
            return
        shift = -corner
        if decoy:
            photo = self._photos.draw(rng)
            spot = rng.uniform(0, 1, 2) * [photo.width, photo.height]
            reach = np.hypot(width, height) / 2 / scale
            if any(
                (a.box[:2] < spot + reach / 2).all() and (a.box[2:] > spot - reach / 2).all()
                for a in photo.of(INSULATOR)
            ):
                return
            shift = np.array([width, height]) / 2 - linear @ spot
        patch = recolour(warp(photo, np.c_[linear, shift], (width, height), mirror=True), rng)
        mask = np.zeros((height, width), np.uint8)
        cv2.fillPoly(mask, [((outline - corner - 0.5) * 16).astype(np.int32)], (255,), cv2.LINE_AA, 4)
        alpha = cv2.GaussianBlur(mask, (0, 0), rng.uniform(0.4, 1.0)).astype(np.float32) / 255
        alpha *= rng.uniform(0.75, 1)  # glass lets the ground show through
        behind = scene.image[y : y + height, x : x + width]
        behind[:] = cv2.blendLinear(patch, behind, alpha, 1 - alpha)
        if not decoy:
            scene.add(string, outline - corner + [x, y], linear, (x, y, x + width, y + height))


def _is_long(string: Annotation) -> bool:
    axis = string.axis
    return axis is not None and bool(np.hypot(*(axis[-1, :2] - axis[0, :2])) > 2.5 * axis[:, 2].mean())
