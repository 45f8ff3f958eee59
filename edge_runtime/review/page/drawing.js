// Drawing a box, and saying what is in it.

import { holds, middle } from "./boxes.js";
import { decide } from "./deciding.js";
import { words } from "./dom.js";
import { isFault, newItem, relabelled, subjectOf, titleOf, viewOf, withFault } from "./findings.js";
import { ARROWS } from "./keys.js";
import { frameInSight, viewer, viewsInSight } from "./stage.js";

export class Drawing {
  #wanted = null; // {view, kind, then}: a fault that has been named, and has no box yet
  #held = 0;

  constructor(preferred) {
    this.preferred = preferred;
  }

  get isActive() {
    return Boolean(viewer.box || this.#wanted);
  }

  get wantsPlace() {
    return Boolean(this.#wanted);
  }

  start() {
    if (frameInSight()) viewer.startBox(this.#wanted?.view.box);
  }

  askForPlace(view, kind, then) {
    this.#wanted = { view, kind, then };
  }

  stop() {
    [viewer.box, this.#wanted] = [null, null];
  }

  get #box() {
    return viewer.box.map((value) => Math.round(10 * value) / 10);
  }

  get #subject() {
    return subjectOf(this.#box, viewsInSight(), this.preferred());
  }

  get #isAstray() {
    return viewer.box && !holds(this.#wanted.view.box, middle(viewer.box));
  }

  get prompt() {
    if (this.#wanted) {
      if (this.#isAstray) return "Put the box on the string.";
      if (viewer.box) return "Enter saves this box.";
      return `Marked as ${words(this.#wanted.kind)}. Now box the fault, with the mouse or the arrow keys.`;
    }
    if (!viewer.box) return "";
    const { same, host } = this.#subject;
    if (same) return `This is ${titleOf(same.item)}. Press the key of what it should be.`;
    return host
      ? `Press a fault's key to add it to ${titleOf(host.item)}, or another key for a new object.`
      : "What is in the box? Press its key.";
  }

  name(name) {
    const [box, frame, { same, host }] = [this.#box, frameInSight(), this.#subject];
    this.stop();
    if (host && isFault(name)) return decide(host, withFault(host, name, box));
    const view = same ?? viewOf(newItem(frame, box));
    const answer = relabelled(name, view.defects);
    decide(view, answer);
    if (answer.faults.length && !answer.defects.length) this.askForPlace(view, name);
  }

  #finish(keepsBox) {
    const { view, kind, then } = this.#wanted ?? {};
    if (view && keepsBox && viewer.box) decide(view, withFault(view, kind, this.#box));
    this.stop();
    then?.();
  }

  // A held key speeds up, so the same keys cross the picture and make the last small correction.
  #nudge(key, { repeat }) {
    if (!viewer.box) return this.start();
    this.#held = repeat ? this.#held + 1 : 0;
    const step = ARROWS[key.replace("Shift ", "")].map((value) => value * Math.min(6 + 2 * this.#held, 30));
    viewer.nudgeBox(step, key.startsWith("Shift"));
  }

  get moves() {
    const arrows = Object.keys(ARROWS);
    const act = (key, event) => this.#nudge(key, event);
    return [
      { keys: arrows, hint: ["Arrows"], label: "Move", help: "Move the box", act },
      {
        keys: arrows.map((key) => `Shift ${key}`),
        hint: ["Shift Arrows"],
        label: "Resize",
        help: "Resize it",
        act,
      },
      { keys: ["Escape"], label: this.#wanted ? "No box" : "Cancel", act: () => this.#finish(false) },
    ];
  }

  get verdicts() {
    if (!this.#wanted || this.#isAstray) return [];
    const label = viewer.box ? "Save the box" : "Go on without a box";
    return [{ keys: ["Enter", "C"], label, style: "chief", act: () => this.#finish(true) }];
  }
}
