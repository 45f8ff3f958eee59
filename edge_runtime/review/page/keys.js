// A command is {keys, label, act}, so the keyboard, the buttons and the help come from one table.

import { button, make } from "./dom.js";

const SIGNS = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", Escape: "Esc", "-": "−" };
export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

// The digits of a French keyboard, and the letters of a Cyrillic one, go by their place.
export function keyOf(event) {
  const [, kind, sign] = event.code.match(/^(Key|Digit)(.)$/) ?? [];
  const byPlace = kind === "Digit" ? !"+-/?=".includes(event.key) : kind && !/^[ -~]$/.test(event.key);
  const key = byPlace ? sign : event.key.length === 1 ? event.key.toUpperCase() : event.key;
  return event.shiftKey && key in ARROWS ? `Shift ${key}` : key;
}

const cap = (key) =>
  make(
    "kbd",
    "",
    key
      .split(" ")
      .map((part) => SIGNS[part] ?? part)
      .join(" "),
  );

export function buttonFor({ keys, label, act, style, hint }, done) {
  const press = () => (act(keys[0], {}), done());
  return button(style, press, ...(hint ?? keys.slice(0, 1)).map(cap), " ", label);
}

export function helpFor(title, commands) {
  const rows = commands.flatMap(({ keys, hint, label, help }) => [
    make("dt", "", ...(hint ?? keys).flatMap((key) => [cap(key), " "])),
    make("dd", "", help ?? label),
  ]);
  return make("section", "", make("h3", "", title), make("dl", "", ...rows));
}
