// The findings, one after another.

import { decide } from "./deciding.js";
import { $, capital, choice, clamp, make } from "./dom.js";
import * as findings from "./findings.js";
import { evidence } from "./pictures.js";
import * as stage from "./stage.js";

const { GROUPS, NO_OBJECT, answerOf, groupOf, isOpen, items, nameOf, titleOf, toneOf, viewOf } = findings;
const REOPENED = "This run found a fault that was not reviewed.";

const classOf = (item) => (item.exists ? toneOf(item.asset) : "absent");
const percent = (score) => `${Math.min(Math.round(100 * score), 99)}%`;
export const clock = (seconds) => `${Math.floor(seconds / 60)}:${(seconds % 60).toFixed(1).padStart(4, "0")}`;

export class Queue {
  title = "Findings";
  onlyLabel = "Not yet reviewed";
  search = "";
  only = false;
  rows = [];
  current;
  #group = "";
  #commented; // the finding whose comment is in the field
  #fault = 0;

  constructor(askForPlace) {
    this.askForPlace = askForPlace;
  }

  // Rows keep their places as they are decided, until a filter changes.
  filter(keepsRows = false) {
    const kept = new Set(keepsRows ? this.rows : []);
    const passes = (item) =>
      (!this.#group || groupOf(item) === this.#group) &&
      (!this.only || isOpen(item)) &&
      (!this.search || findings.matches(item, this.search));
    const index = this.rows.indexOf(this.current);
    const isGone = this.current && !items.has(this.current.key);
    this.rows = findings.ordered([...items.values()].filter((item) => kept.has(item) || passes(item)));
    if (this.rows.includes(this.current)) return;
    this.choose((isGone && this.rows[index]) || this.rows.find(isOpen) || this.rows[0]);
  }

  choose(item) {
    [this.current, this.#fault] = [item, 0];
  }

  reveal(item) {
    if (!this.rows.includes(item)) {
      [this.#group, this.search, this.only] = ["", "", false];
      this.filter();
    }
    this.choose(item);
  }

  step(by) {
    this.choose(this.rows[clamp(this.rows.indexOf(this.current) + by, 0, this.rows.length - 1)]);
  }

  #ahead() {
    const index = this.rows.indexOf(this.current);
    return [...this.rows.slice(index + 1), ...this.rows.slice(0, index)].filter(isOpen);
  }

  advance() {
    const [next] = this.#ahead();
    if (next) this.choose(next);
    else this.step(1);
  }

  #rule(answer) {
    const wasOpen = isOpen(this.current);
    decide(viewOf(this.current), answer, this.comment);
    if (wasOpen) this.advance();
    else this.step(1);
  }

  get comment() {
    return this.#commented === this.current ? $("comment").value.trim() : this.current.comment;
  }

  // On a finding that is still open, a comment waits for the decision.
  saveComment() {
    const item = this.current;
    if (item && !isOpen(item) && this.comment !== item.comment)
      decide(viewOf(item), answerOf(item), this.comment);
  }

  name(name) {
    const answer = findings.relabelled(name, this.current.asset.defects);
    if (!answer.faults.length || answer.defects.length) return this.#rule(answer);
    decide(viewOf(this.current), answer, this.comment);
    this.askForPlace(viewOf(this.current), name);
  }

  get verdicts() {
    const item = this.current;
    if (!item) return [];
    const hasFault = item.asset.faults.length > 0 || (item.machine?.faults.length ?? 0) > 0;
    const remove = () => this.#rule(NO_OBJECT);
    return [
      {
        keys: ["C", "Enter"],
        label: `Confirm: ${nameOf(answerOf(item))}`,
        help: "Confirm what is shown",
        style: "chief",
        act: () => this.#rule(answerOf(item)),
      },
      {
        keys: ["X"],
        label: hasFault ? "Reject: no defect" : "Reject: no such object",
        help: "Reject: a defect becomes intact; anything else is no such object",
        style: "chief",
        act: hasFault ? () => this.name("intact") : remove,
      },
      { keys: ["N", "Delete"], label: "No object", help: "There is no such object", act: remove },
    ];
  }

  get moves() {
    const groups = ["", ...Object.keys(GROUPS)];
    const showFault = () => {
      const { defects } = this.current?.asset ?? { defects: [] };
      const index = this.#fault++ % (defects.length + 1);
      if (defects[index]) stage.viewer.closeUp(defects[index].box);
      else stage.viewer.fit();
    };
    const stride = { PageDown: 10, PageUp: -10, End: Infinity, Home: -Infinity };
    return [
      { keys: ["ArrowUp", "ArrowLeft", "K"], label: "Back", act: () => this.step(-1) },
      { keys: ["ArrowDown", "ArrowRight", "J"], label: "Skip", act: () => this.step(1) },
      {
        keys: ["F", " "],
        hint: ["F"],
        label: stage.isWhole() ? "Crop" : "Whole frame",
        help: "Crop or whole frame",
        act: stage.toggleWhole,
      },
      { keys: ["D"], label: "Fault", help: "Zoom to each fault in turn", act: showFault },
      {
        keys: ["G"],
        help: "Show the next group",
        act: () => this.#show(groups[(groups.indexOf(this.#group) + 1) % groups.length]),
      },
      {
        keys: Object.keys(stride),
        hint: ["PgUp", "PgDn"],
        help: "Ten back or on; Home and End too",
        act: (key) => this.step(stride[key]),
      },
      { keys: ["M"], help: "Comment", act: () => $("comment").focus() },
    ];
  }

  #show(group) {
    [this.#group, this.current] = [group, undefined];
    this.filter();
  }

  cells(item) {
    const status = item.status === "rejected" && item.exists ? "defect rejected" : item.status;
    return [
      make("span", classOf(item), titleOf(item)),
      make("span", item.status === "reopened" ? "unknown" : "", isOpen(item) ? status : `✓ ${status}`),
      make("span", "", [item.tower, item.asset.source].filter(Boolean).join(" · ")),
    ];
  }

  draw(redraw) {
    const counts = { "": items.size };
    for (const item of items.values()) counts[groupOf(item)] = (counts[groupOf(item)] ?? 0) + 1;
    const chips = Object.entries({ "": "All", ...GROUPS }).map(([group, label]) =>
      choice(
        group === this.#group,
        () => (this.#show(group), redraw()),
        `${label} `,
        make("span", "quiet", counts[group] ?? 0),
      ),
    );
    $("groups").replaceChildren(...chips, make("kbd", "", "G"));
    const item = this.current;
    $("about").hidden = $("comment").hidden = !item;
    if (!item) {
      $("title").textContent = $("place").textContent = "";
      return stage.showNothing(
        items.size
          ? "No finding passes these filters."
          : "This run found nothing. Press S to look through its footage.",
      );
    }
    if (this.#commented !== item) [this.#commented, $("comment").value] = [item, item.comment];
    const { asset } = item;
    [$("title").textContent, $("title").className] = [titleOf(item), classOf(item)];
    $("place").textContent = asset.frame ? `${asset.source} · ${clock(asset.time_s)}` : asset.source;
    $("facts").replaceChildren(
      ...factsOf(item).flatMap(([name, text]) => [make("dt", "", name), make("dd", "", text)]),
    );
    stage.showFinding(item);
    for (const next of this.#ahead().slice(0, 3)) if (next.crop) evidence(next.crop, next.region);
  }
}

function factsOf({ machine, status, reviewer, at, tower }) {
  const score = machine && (machine.state ? machine.state_score : machine.score);
  const when = at && new Date(at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  return [
    ["Machine", machine ? `${capital(nameOf(machine))}${score ? `, ${percent(score)}` : ""}` : "Missed it"],
    ["Tower", tower],
    ["Review", status === "reopened" ? REOPENED : capital(status || "not yet")],
    [status === "reopened" ? "Before" : "By", at && `${reviewer}, ${when}`],
  ].filter(([, text]) => text);
}
