// A canvas that shows part of a frame with its marks, zooms, and lets a box be drawn.

import { around, cutTo, middle, sides } from "./boxes.js";
import { clamp } from "./dom.js";

const MOST_FIT = 8; // screen pixels for one of the frame's
const MOST_ZOOM = 32;

export class Viewer {
  layers = []; // {image, region}, lowest first
  marks = []; // {box, tone, weight, caption}
  showMarks = true;
  box = null; // the one being drawn
  limit = [0, 0, 1, 1]; // what there is to see
  #centre = [0, 0];
  #zoom = 1; // 1 fits `limit`

  constructor(canvas) {
    this.canvas = canvas;
    new ResizeObserver(() => this.draw()).observe(canvas);
  }

  get #fitted() {
    const [width, height] = sides(this.limit);
    return Math.min(this.canvas.clientWidth / width, this.canvas.clientHeight / height, MOST_FIT);
  }

  get scale() {
    return this.#fitted * this.#zoom;
  }

  get isZoomed() {
    return this.#zoom > 1;
  }

  get #span() {
    return [this.canvas.clientWidth, this.canvas.clientHeight].map((side) => side / this.scale || 0); // 0 if hidden
  }

  get #window() {
    return around(this.#centre, this.#span);
  }

  fit(limit = this.limit) {
    [this.limit, this.#zoom] = [limit, 1];
    this.#moveTo(middle(limit));
  }

  closeUp(box) {
    const [width, height] = sides(box);
    const scale = Math.min(this.canvas.clientWidth / width, this.canvas.clientHeight / height) / 2.5;
    this.#zoom = Math.max(Math.min(scale, MOST_ZOOM) / this.#fitted, 1);
    this.#moveTo(middle(box));
  }

  zoomBy(factor, point = this.box ? middle(this.box) : this.#centre) {
    const before = this.#zoom;
    this.#zoom = clamp(before * factor, 1, MOST_ZOOM / this.#fitted);
    this.#moveTo(point.map((value, i) => value + ((this.#centre[i] - value) * before) / this.#zoom));
  }

  pan(step) {
    this.#moveTo(this.#centre.map((value, i) => value + (step[i] * 80) / this.scale));
  }

  #moveTo(point) {
    const half = this.#span.map((side, i) => Math.min(side, sides(this.limit)[i]) / 2);
    this.#centre = point.map((value, i) =>
      clamp(value, this.limit[i] + half[i], this.limit[i + 2] - half[i]),
    );
    this.draw();
    this.onMove?.();
  }

  // In the middle of what can be seen of `within`.
  startBox(within = this.limit) {
    const room = cutTo(this.#window, cutTo(within, this.limit));
    const side = Math.max(Math.min(120 / this.scale, ...sides(within)), 3);
    this.box = cutTo(around(middle(room), [side, side]), this.limit);
  }

  // `step` is in screen pixels. The view follows the box.
  nudgeBox(step, resize) {
    const size = sides(this.box).map((side, i) =>
      clamp(side + (resize ? (2 * step[i]) / this.scale : 0), 3, sides(this.limit)[i]),
    );
    const centre = middle(this.box).map((value, i) =>
      clamp(
        value + (resize ? 0 : step[i] / this.scale),
        this.limit[i] + size[i] / 2,
        this.limit[i + 2] - size[i] / 2,
      ),
    );
    this.box = around(centre, size);
    const reach = this.#span.map((side) => side * 0.35);
    this.#moveTo(this.#centre.map((value, i) => clamp(value, centre[i] - reach[i], centre[i] + reach[i])));
  }

  // The left button draws, the others drag the picture, and the wheel zooms.
  takeMouse(mayDraw, onBox) {
    const { canvas } = this;
    const at = (event) =>
      [event.offsetX, event.offsetY].map((value, i) => this.#window[i] + value / this.scale);
    let start = null;
    let isDrawing = false;
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.zoomBy(Math.exp(-clamp(event.deltaY, -100, 100) / 400), at(event));
    };
    canvas.onpointerdown = (event) => {
      [start, isDrawing] = [at(event), event.button === 0 && !event.shiftKey && mayDraw()];
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (!start) return;
      const now = at(event);
      if (!isDrawing) return this.#moveTo(this.#centre.map((value, i) => value + start[i] - now[i]));
      const corners = [Math.min, Math.max].flatMap((pick) => now.map((value, i) => pick(value, start[i])));
      const box = cutTo(corners, this.limit);
      if (Math.min(...sides(box)) >= Math.max(3, 5 / this.scale)) this.box = box;
      this.draw();
    };
    canvas.onlostpointercapture = () => {
      if (isDrawing && this.box) onBox();
      start = null;
    };
  }

  draw() {
    const { canvas, scale } = this;
    const ratio = devicePixelRatio;
    [canvas.width, canvas.height] = [canvas.clientWidth * ratio, canvas.clientHeight * ratio];
    const pen = canvas.getContext("2d");
    const [left, top] = this.#window;
    const place = (box, outset = 0) => [
      (box[0] - left) * scale - outset,
      (box[1] - top) * scale - outset,
      ...sides(box).map((side) => side * scale + 2 * outset),
    ];
    const outline = (box, colour, weight) => {
      for (const [style, width] of [
        ["#000a", weight + 2],
        [colour, weight],
      ]) {
        [pen.strokeStyle, pen.lineWidth] = [style, width];
        pen.strokeRect(...place(box, weight)); // outside, so that the line hides nothing of a small fault
      }
    };
    pen.scale(ratio, ratio);
    [pen.imageSmoothingQuality, pen.font] = ["medium", "600 12px system-ui, sans-serif"];
    for (const { image, region } of this.layers) pen.drawImage(image, ...place(region));
    const palette = getComputedStyle(canvas);
    for (const { box, tone, weight, caption } of this.showMarks && this.layers.length ? this.marks : []) {
      const colour = palette.getPropertyValue(`--${tone}`);
      outline(box, colour, weight);
      if (!caption) continue;
      const [x, y] = place(box, 1.5 * weight);
      const line = y < 17 && y > -17 ? Math.max(y, 0) : y - 17;
      const length = pen.measureText(caption).width + 8;
      const start = x < canvas.clientWidth ? Math.min(x, canvas.clientWidth - length) : x;
      pen.fillStyle = colour;
      pen.fillRect(start, line, length, 17);
      pen.fillStyle = "#000";
      pen.fillText(caption, start + 4, line + 13);
    }
    if (this.box) {
      pen.setLineDash([7, 4]);
      outline(this.box, "#fff", 2);
    }
  }
}
