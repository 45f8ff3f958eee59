"""The same labels, saved as each tool saves them."""

import json

import numpy as np
import yaml

from tests.drawn import write_photo

WIDTH, HEIGHT = 200, 100
OBJECTS = [("insulator", (20, 30, 180, 60)), ("damper", (10, 70, 40, 90))]


def blank(path, size=(WIDTH, HEIGHT)):
    return write_photo(path, np.full((size[1], size[0], 3), 90, np.uint8))


def save(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def voc(objects=OBJECTS, filename="a", size=(WIDTH, HEIGHT)):
    def tags(names, values):
        return "".join(f"<{name}>{value}</{name}>" for name, value in zip(names.split(), values, strict=True))

    items = "".join(
        f"<object><name>{name}</name><bndbox>{tags('xmin ymin xmax ymax', box)}</bndbox></object>"
        for name, box in objects
    )
    head = tags("filename size", (filename, tags("width height", size)))
    return f"<annotation>{head}{items}</annotation>"


def corners(box):
    x0, y0, x1, y1 = box
    return np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]], float)


def yolo(objects=OBJECTS, polygons=False):
    rows = []
    for number, (_, box) in enumerate(objects):
        points = corners(box) / [WIDTH, HEIGHT]
        values = points.ravel() if polygons else [*points.mean(0), *np.ptp(points, axis=0)]
        rows.append(" ".join(map(str, [number, *values])))
    return "\r\n".join(rows) + "\r\n\r\n"


def labelme(objects=OBJECTS, image="a.jpg"):
    shapes = [
        {"label": name, "points": [box[2:], box[:2]], "shape_type": "rectangle"}
        if number
        else {"label": name, "points": corners(box).tolist()}
        for number, (name, box) in enumerate(objects)
    ]
    return json.dumps({"shapes": shapes, "imagePath": image, "imageWidth": WIDTH, "imageHeight": HEIGHT})


def coco(objects=OBJECTS, files=("a.jpg",), polygons=False):
    """With the heading category that Roboflow adds."""
    names = [{"id": n, "name": name, "supercategory": "Rings"} for n, (name, _) in enumerate(objects, 1)]
    images = [{"id": i, "file_name": f, "width": WIDTH, "height": HEIGHT} for i, f in enumerate(files)]
    annotations = [
        {"image_id": image["id"], "category_id": number}
        | (
            {"segmentation": [corners(box).ravel().tolist()]}
            if polygons
            else {"bbox": [box[0], box[1], box[2] - box[0], box[3] - box[1]], "segmentation": []}
        )
        for image in images
        for number, (_, box) in enumerate(objects, 1)
    ]
    categories = [{"id": 0, "name": "Rings", "supercategory": "none"}, *names]
    return json.dumps({"images": images, "categories": categories, "annotations": annotations})


def layouts(objects=OBJECTS):
    """Each is the place of one training photo, and the files that label it."""
    names = [name for name, _ in objects]
    listed, numbered = yaml.safe_dump({"names": names}), yaml.safe_dump({"names": dict(enumerate(names))})
    return {
        "LabelImg": ("a.JPG", {"a.xml": voc(objects, "renamed.jpg", (0, 0))}),
        "VOC": ("JPEGImages/a.jpg", {"Annotations/a.xml": voc(objects), "ImageSets/Main/train.txt": "a\n"}),
        "VOC by class": (
            "images/a.jpg",
            {f"labels/{n}/b.xml": voc([item]) for n, item in enumerate(objects)},
        ),
        "LabelImg YOLO": ("a.png", {"a.txt": yolo(objects), "classes.txt": "\ufeff" + "\r\n".join(names)}),
        "Darknet": ("obj/a.jpg", {"obj/a.txt": yolo(objects), "obj.names": "\n".join(names) + "\n"}),
        "Roboflow YOLO": (
            "train/images/a.rf.1.jpg",
            {
                "train/labels/a.rf.1.txt": yolo(objects, polygons=True),
                "data.yaml": listed + "train: ../train/images\nval: ../valid/images\n",
                "README.roboflow.txt": "Exported on 2 January",
            },
        ),
        "empty val": (
            "images/spring/a.jpg",
            {
                "labels/spring/a.txt": yolo(objects),
                "lines.yml": numbered + "path: D:\\sets\\lines\ntrain: images\\spring\nval:\n",
            },
        ),
        "LabelMe": ("photos/a.jpg", {"json/b.json": labelme(objects, "..\\photos\\a.jpg"), "._b.json": "\0"}),
        "Roboflow COCO": ("train/a.jpg", {"train/_annotations.coco.json": coco(objects)}),
        "COCO 2017": (
            "train2017/a.jpg",
            {"annotations/instances_train2017.json": coco(objects, polygons=True)},
        ),
        "CVAT": ("images/default/a.jpg", {"annotations/all.JSON": coco(objects, ["C:\\flights\\A.JPG"])}),
    }


def write_layout(folder, photo, files):
    blank(folder / photo)
    for name, text in files.items():
        save(folder / name, text)
    return folder
