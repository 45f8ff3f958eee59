// Decisions show at once, and are saved behind the person's back.

import { absorb, items, nameOf, run, titleOf } from "./findings.js";
import { Link } from "./server.js";

const history = [];

export const events = { onItems() {}, onState() {}, onNote() {} };

export const link = new Link(
  (changes, isWhole) => {
    const cameOrWent = absorb(changes, isWhole);
    // An addition that is still unnumbered when all is saved has been joined to an object that the machine followed.
    const joined = link.waiting.length ? [] : [...items.values()].filter((item) => !item.asset.asset);
    for (const { key } of joined) items.delete(key);
    if (isWhole || cameOrWent || joined.length || changes.items.length)
      events.onItems(cameOrWent || joined.length > 0);
  },
  (message) => events.onNote(`Not saved: ${message}`),
  () => events.onState(),
);

function statusOf({ machine }, answer) {
  if (answer.label === null || (machine?.faults.length && answer.state === "intact")) return "rejected";
  return !machine ? "added" : nameOf(machine) === nameOf(answer) ? "confirmed" : "relabelled";
}

export function decide({ item, source, frame, box }, answer, comment = item.comment) {
  const before = items.has(item.key) ? { ...item } : null;
  const id = link.send("decide", { machine: item.machine, source, frame, box, answer, comment });
  history.push({ id, item, before });
  const moved = frame === item.asset.frame ? {} : { crop: null, region: null, marked_frame: null };
  const asset = { ...item.asset, ...answer, label: answer.label ?? item.asset.label, source, frame, box };
  const review = {
    status: statusOf(item, answer),
    reviewer: run.reviewer,
    at: new Date().toISOString(),
    comment,
  };
  items.set(item.key, Object.assign(item, moved, review, { asset, exists: answer.label !== null }));
  const became = item.status === "confirmed" || !before ? item.status : `now ${nameOf(answer)}`;
  events.onNote(`${titleOf(before ?? item)}: ${became}.`);
  if (!before) events.onItems(true);
}

// After a reload, only the server knows what came last.
export function undo(show) {
  const { id, item, before } = history.pop() ?? {};
  const showUndone = (undone) => {
    events.onNote(undone ? `Undone: ${titleOf(undone)}.` : "Undone.");
    show(undone);
  };
  link.send("undo", { target: id }, item ? undefined : (key) => showUndone(items.get(key)));
  if (!item) return;
  const cameOrWent = !before || !items.has(item.key);
  if (before) items.set(item.key, Object.assign(item, before));
  else items.delete(item.key);
  events.onItems(cameOrWent);
  showUndone(items.get(item.key));
}
