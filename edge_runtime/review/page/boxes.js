// Boxes are [x0, y0, x1, y1], in pixels of the frame.

import { clamp } from "./dom.js";

export const sides = ([x0, y0, x1, y1]) => [x1 - x0, y1 - y0];
export const middle = ([x0, y0, x1, y1]) => [(x0 + x1) / 2, (y0 + y1) / 2];
export const area = (box) => Math.max(sides(box)[0], 0) * Math.max(sides(box)[1], 0);
export const around = ([x, y], [width, height]) => [
  x - width / 2,
  y - height / 2,
  x + width / 2,
  y + height / 2,
];
export const holds = ([x0, y0, x1, y1], [x, y]) => x0 <= x && x <= x1 && y0 <= y && y <= y1;
export const cutTo = (box, limit) => box.map((value, i) => clamp(value, limit[i % 2], limit[(i % 2) + 2]));

export function overlap(first, second) {
  const shared = area(cutTo(first, second));
  return shared / (area(first) + area(second) - shared);
}
