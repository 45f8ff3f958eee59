// The run's photos and video frames, also those in which nothing was found.

import { $, clamp, make } from "./dom.js";
import { items } from "./findings.js";
import { preview, whenFree } from "./pictures.js";
import { clock } from "./queue.js";
import { read } from "./server.js";
import * as stage from "./stage.js";

export class Footage {
  title = "Footage";
  onlyLabel = "Files with no finding";
  search = "";
  only = false;
  rows = [];
  current;
  frame = 0;
  verdicts = [];
  #sources = [];
  #counts = new Map();

  async open(asset) {
    this.#sources = (await read("sources")).map(([name, first, last]) => ({ name, first, last }));
    const name = asset?.source ?? this.current?.name;
    const source = this.#sources.find((known) => known.name === name);
    if (source) [this.current, this.frame] = [source, asset?.frame ?? this.frame];
    this.filter();
  }

  #count() {
    this.#counts.clear();
    for (const { asset } of items.values())
      this.#counts.set(asset.source, (this.#counts.get(asset.source) ?? 0) + 1);
  }

  filter() {
    this.#count();
    const text = this.search.toLowerCase();
    const passes = ({ name }) => name.toLowerCase().includes(text) && !(this.only && this.#counts.has(name));
    this.rows = this.#sources.filter(passes);
    if (!this.rows.includes(this.current)) this.choose(this.rows[0]);
  }

  choose(source) {
    [this.current, this.frame] = [source, source?.first];
  }

  // At a file's end, a step goes on into the next.
  #step(by) {
    if (!this.current) return;
    const frame = clamp(this.frame + by, this.current.first, this.current.last);
    if (frame !== this.frame) this.frame = frame;
    else if (this.#turn(Math.sign(by)) && by < 0) this.frame = this.current.last;
  }

  #turn(by) {
    const source = this.rows[this.rows.indexOf(this.current) + by];
    if (source) this.choose(source);
    return source;
  }

  get moves() {
    const stride = { ",": -10, ".": 10, PageUp: -100, PageDown: 100 };
    return [
      { keys: ["ArrowLeft"], label: "Back", help: "The frame or photo before", act: () => this.#step(-1) },
      { keys: ["ArrowRight"], label: "Next", help: "The next frame or photo", act: () => this.#step(1) },
      { keys: [".", ","], hint: [",", "."], label: "10 frames", act: (key) => this.#step(stride[key]) },
      {
        keys: ["PageUp", "PageDown"],
        hint: ["PgUp", "PgDn"],
        help: "100 frames",
        act: (key) => this.#step(stride[key]),
      },
      {
        keys: ["ArrowDown", "ArrowUp"],
        hint: ["ArrowUp", "ArrowDown"],
        label: "File",
        act: (key) => this.#turn(key === "ArrowUp" ? -1 : 1),
      },
    ];
  }

  cells({ name, first, last }) {
    const count = this.#counts.get(name);
    return [
      make("span", "", name.split("/").at(-1)),
      make("span", count ? "quiet" : "unknown", count ? `${count} found` : "none found"),
      make(
        "span",
        "",
        [last > first ? `${last - first + 1} frames` : "Photo", ...name.split("/").slice(0, -1)].join(" · "),
      ),
    ];
  }

  draw(redraw) {
    this.#count();
    $("about").hidden = $("comment").hidden = true;
    const source = this.current;
    [$("title").textContent, $("title").className, $("place").textContent] = [source?.name ?? "", "", ""];
    if (!source) return stage.showNothing("No file passes these filters.");
    const { name, first, last } = source;
    Object.assign($("slider"), { hidden: first === last, min: first, max: last, value: this.frame });
    stage.showFrame(name, this.frame, () => {
      redraw();
      const next = first === last && this.rows[this.rows.indexOf(source) + 1];
      if (next) whenFree(() => preview(next.name, next.first).catch(() => {}));
    });
    const shown = stage.frameInSight();
    const time = shown ? ` · ${clock(shown.time_s)}` : "";
    const count = `${this.rows.indexOf(source) + 1} of ${this.rows.length}`;
    $("place").textContent = first === last ? count : `Frame ${this.frame} of ${last}${time}`;
  }
}
