// Joins the parts: which commands apply now, and the drawing of the page after each.

import { events, link, undo } from "./deciding.js";
import { $, capital, choice, make, say, words } from "./dom.js";
import { Drawing } from "./drawing.js";
import { isFault, isOpen, items, run } from "./findings.js";
import { Footage } from "./footage.js";
import { ARROWS, buttonFor, helpFor, keyOf } from "./keys.js";
import { List } from "./list.js";
import { Queue } from "./queue.js";
import { frameInSight, toggleWhole, viewer } from "./stage.js";

const queue = new Queue((view, kind) => drawing.askForPlace(view, kind, () => queue.advance()));
const footage = new Footage();
const drawing = new Drawing(() => mode.current);
const list = new List($("list"));
let mode = queue;

const namings = [
  ...run.faults.map((name, index) => [String(index + 1), name]),
  ["I", "intact"],
  ["U", "unknown"],
  ...run.fittings.map((name, index) => [String(run.faults.length + index + 1), name]),
].map(([key, name]) => ({
  keys: [key],
  hint: key.length > 1 ? [] : undefined,
  label: capital(words(name)),
  style: isFault(name) ? "defect" : "",
  act: () => (drawing.isActive ? drawing : queue).name(name),
}));

const undoing = { keys: ["Z", "Backspace"], label: "Undo", help: "Undo your last decision", act: undoLast };
const boxing = {
  keys: ["B"],
  label: "Box",
  help: "Box a missed object or fault; or drag with the mouse",
  act: () => drawing.start(),
};
const looks = [
  {
    keys: ["+", "="],
    hint: ["+"],
    label: "In",
    help: "Zoom in; or turn the wheel",
    act: () => viewer.zoomBy(1.5),
  },
  { keys: ["-"], label: "Out", help: "Zoom out", act: () => viewer.zoomBy(1 / 1.5) },
  { keys: ["0"], help: "Fit the picture", act: () => viewer.fit() },
  {
    keys: Object.keys(ARROWS).map((key) => `Shift ${key}`),
    hint: ["Shift Arrows"],
    help: "Move the picture; or drag with the right button",
    act: (key) => viewer.pan(ARROWS[key.replace("Shift ", "")]),
  },
  {
    keys: ["H"],
    label: "Marks",
    help: "Hide or show the marks",
    act: () => (viewer.showMarks = !viewer.showMarks),
  },
];
const general = [
  { keys: ["S"], help: "Findings or footage", act: () => switchTo(mode === queue ? footage : queue) },
  { keys: ["/"], help: "Search the list", act: () => $("search").select() },
  { keys: ["T"], help: "List only what is not yet reviewed", act: () => refilter({ only: !mode.only }) },
  { keys: ["?"], help: "These keys", act: showHelp },
];

// While nothing can be saved, nothing can be decided: it would be work lost.
function answers() {
  if (link.failure) return [];
  if (drawing.isActive) return drawing.wantsPlace ? [...drawing.verdicts, undoing] : namings;
  if (mode === footage)
    return [
      {
        ...boxing,
        label: frameInSight() ? "Box something that was missed" : "No picture yet",
        style: "chief",
      },
      undoing,
    ];
  const [confirm, reject, remove] = queue.verdicts;
  return confirm ? [confirm, reject, ...namings, remove, undoing] : [undoing];
}

const tools = () => (drawing.isActive ? [...drawing.moves, ...looks] : [...mode.moves, boxing, ...looks]);

function undoLast() {
  drawing.stop();
  undo((item) => {
    if (item && mode === queue) queue.reveal(item);
    draw();
  });
}

async function switchTo(next) {
  if (next === footage) await footage.open(queue.current?.asset);
  drawing.stop();
  mode = next;
  draw();
}

function refilter(filters) {
  drawing.stop();
  Object.assign(mode, filters).filter();
}

function showHelp() {
  $("keys").replaceChildren(
    helpFor("Decide", [...queue.verdicts, ...namings, undoing]),
    helpFor("Add", [boxing, ...drawing.moves]),
    helpFor("Anywhere", general),
    helpFor("Findings", queue.moves),
    helpFor("Footage", footage.moves),
    helpFor("Look", looks),
  );
  $("help").showModal();
}

function drawState() {
  const { waiting, failure, trouble } = link;
  const unsaved = waiting.length ? `${waiting.length} decision(s) are NOT saved. ` : "";
  say(
    $("trouble"),
    failure
      ? unsaved + failure
      : trouble && `Your decisions are saved, but the exports are behind: ${trouble}`,
  );
  $("saved").textContent = failure ? (unsaved ? "Not saved" : "") : waiting.length ? "Saving…" : "All saved";
  $("saved").className = failure ? "defect" : waiting.length ? "quiet" : "intact";
  $("answers").inert = Boolean(failure);
}

function draw() {
  const open = [...items.values()].filter(isOpen);
  const defects = open.filter(({ asset }) => asset.faults.length).length;
  Object.assign($("progress"), { max: items.size || 1, value: items.size - open.length });
  $("tally").replaceChildren(
    `${items.size - open.length} of ${items.size} reviewed`,
    defects ? make("span", "defect", ` · ${defects} defect${defects > 1 ? "s" : ""} to go`) : "",
  );
  const tab = (each) => choice(each === mode, () => switchTo(each), each.title);
  $("modes").replaceChildren(tab(queue), tab(footage), make("span", "", make("kbd", "", "S")));
  [$("only").checked, $("only-label").textContent] = [mode.only, mode.onlyLabel];
  if ($("search").value !== mode.search) $("search").value = mode.search;
  [$("groups").hidden, $("slider").hidden] = [mode !== queue, true];
  $("advice").hidden = mode !== footage;
  mode.draw(() => (drawing.stop(), draw()));
  list.show(
    mode.rows,
    mode.current,
    (row) => mode.cells(row),
    (row) => (drawing.stop(), mode.choose(row), draw()),
  );
  const isDone = mode === queue && queue.rows.length && !queue.rows.some(isOpen);
  const done = open.length
    ? "Everything in this list is reviewed."
    : "Everything is reviewed. Press S to look through the footage for what was missed.";
  say($("prompt"), drawing.prompt || (isDone ? done : ""));
  $("answers").replaceChildren(...answers().map((command) => buttonFor(command, draw)));
  $("tools").replaceChildren(
    ...tools()
      .filter(({ label }) => label)
      .map((command) => buttonFor(command, draw)),
  );
  drawState();
}

function onKey(event) {
  const { target } = event;
  if ($("help").open || event.isComposing) return;
  if (target === $("search") || target === $("comment")) {
    if (event.key === "Enter" || event.key === "Escape") (event.preventDefault(), target.blur());
    return;
  }
  const key = keyOf(event);
  const isForBrowser = (event.ctrlKey || event.metaKey || event.altKey) && key !== "Z";
  if (isForBrowser || (target.matches("button, input") && (key === "Enter" || key === " "))) return;
  const deciding = answers();
  const command = [...deciding, ...tools(), ...general].find(({ keys }) => keys.includes(key));
  if (!command) return;
  event.preventDefault();
  if (event.repeat && deciding.includes(command)) return; // a held key would rule on pictures unseen
  command.act(key, event);
  draw();
}

document.title = `${run.name} · Review`;
[$("name").textContent, $("reviewer").textContent] = [run.name, run.reviewer];
addEventListener("keydown", onKey);
viewer.takeMouse(frameInSight, draw);
$("search").oninput = ({ target }) => (refilter({ search: target.value }), draw());
$("only").onchange = ({ target }) => (refilter({ only: target.checked }), target.blur(), draw());
$("comment").onblur = () => (queue.saveComment(), draw());
$("slider").oninput = ({ target }) => (drawing.stop(), (footage.frame = target.valueAsNumber), draw());
$("context").onclick = () => (toggleWhole(), draw());
$("help-button").onclick = ({ currentTarget }) => (currentTarget.blur(), showHelp());
$("help").onclick = () => $("help").close();
let failed = false;
Object.assign(events, {
  onItems: (cameOrWent) => (cameOrWent && queue.filter(true), draw()),
  onState: () => (failed === (failed = Boolean(link.failure)) ? drawState() : draw()),
  onNote: (text) => ($("last").textContent = text),
});
link.keepUp();
