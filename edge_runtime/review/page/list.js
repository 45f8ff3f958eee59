// A list of any length: only the rows in sight exist.

import { clamp, make } from "./dom.js";

const ROW = 46; // as in style.css

export class List {
  #rows = [];
  #current;
  #cells;
  #choose;

  constructor(element) {
    this.element = element;
    element.onscroll = () => this.#draw();
    new ResizeObserver(() => this.#draw()).observe(element);
  }

  show(rows, current, cells, choose) {
    const moved = rows !== this.#rows || current !== this.#current;
    [this.#rows, this.#current, this.#cells, this.#choose] = [rows, current, cells, choose];
    this.element.firstChild.style.height = `${rows.length * ROW}px`;
    if (moved) {
      const top = Math.max(rows.indexOf(current), 0) * ROW;
      const lowest = Math.min(top + 3 * ROW - this.element.clientHeight, top - ROW);
      this.element.scrollTop = clamp(this.element.scrollTop, lowest, top - ROW);
    }
    this.#draw();
  }

  #draw() {
    const first = Math.floor(this.element.scrollTop / ROW);
    const inSight = this.#rows.slice(first, first + Math.ceil(this.element.clientHeight / ROW) + 1);
    const rows = inSight.map((row, index) => {
      const element = make("div", "row", ...this.#cells(row));
      element.setAttribute("role", "option");
      element.setAttribute("aria-selected", row === this.#current);
      element.style.top = `${(first + index) * ROW}px`;
      element.onmousedown = () => this.#choose(row);
      return element;
    });
    this.element.firstChild.replaceChildren(...rows);
  }
}
