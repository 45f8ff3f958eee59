// The findings, their order, and the answers that a person can give about one.

import { area, holds, middle, overlap } from "./boxes.js";
import { capital, words } from "./dom.js";
import { read } from "./server.js";

export const run = await read("run");
export const items = new Map(); // by key; an item stays the same object as it changes
export const GROUPS = { defect: "Defects", unknown: "Unknown", intact: "Intact", other: "Other" };
export const NO_OBJECT = { label: null, state: null, faults: [], defects: [] };

export const isOpen = (item) => item.status === "" || item.status === "reopened";
export const isFault = (name) => run.faults.includes(name);
export const nameOf = ({ label, state, faults }) =>
  label === null ? "no such object" : words(faults.join(" + ") || state || label);
export const titleOf = ({ asset }) => `${asset.asset ? `#${asset.asset} ` : ""}${capital(nameOf(asset))}`;
export const toneOf = ({ state, faults }) => (faults.length ? "defect" : (state ?? "other"));

// A rejected defect stays among the defects, where its reviewer will look for it.
export const groupOf = ({ asset, machine }) => (asset.faults.length ? "defect" : toneOf(machine ?? asset));

export function ordered(chosen) {
  const rank = (item) => [
    Object.keys(GROUPS).indexOf(groupOf(item)),
    run.faults.indexOf(item.machine?.faults[0] ?? item.asset.faults[0]),
    item.asset.asset || Number.MAX_SAFE_INTEGER,
  ];
  const ranked = chosen.map((item) => [item, ...rank(item)]);
  return ranked.sort((a, b) => a[1] - b[1] || a[2] - b[2] || a[3] - b[3]).map(([item]) => item);
}

export function matches(item, text) {
  const { asset, tower, status, comment, reviewer } = item;
  const all = [titleOf(item), asset.label, ...asset.faults, asset.source, tower, status, comment, reviewer];
  const known = all.join(" ").toLowerCase();
  return text
    .toLowerCase()
    .split(/\s+/)
    .every((word) => known.includes(word));
}

// Says whether any finding came or went.
export function absorb(changes, isWhole) {
  const present = new Set(changes.items.map((item) => item.key));
  const gone = isWhole ? [...items.keys()].filter((key) => !present.has(key)) : changes.gone;
  const fewer = gone.filter((key) => items.delete(key)).length;
  const before = items.size;
  for (const item of changes.items) items.set(item.key, Object.assign(items.get(item.key) ?? {}, item));
  return fewer > 0 || items.size > before;
}

export function answerOf({ asset: { label, state, faults, defects }, exists }) {
  return exists ? { label, state, faults, defects } : NO_OBJECT;
}

function faulty(kinds, defects) {
  const faults = run.faults.filter((fault) => kinds.includes(fault));
  return { label: "insulator", state: faults[0], faults, defects };
}

// `name` is a state or a label. A fault keeps its own boxes, or else takes over those of the others.
export function relabelled(name, defects) {
  if (run.fittings.includes(name)) return { ...NO_OBJECT, label: name };
  if (!isFault(name)) return { ...NO_OBJECT, label: "insulator", state: name };
  const own = defects.filter((defect) => defect.kind === name);
  return faulty([name], own.length ? own : defects.map((defect) => ({ ...defect, kind: name })));
}

// A box over one of the same kind corrects it.
export function withFault({ item, defects }, kind, box) {
  const others = defects.filter((defect) => defect.kind !== kind || overlap(defect.box, box) < 0.2);
  return faulty([...item.asset.faults, kind], [...others, { box, kind, score: 1 }]);
}

// A view is a finding as one frame shows it.
export function viewOf(item) {
  const { source, frame, box, defects } = item.asset;
  return { item, source, frame, box, defects };
}

export function viewsIn({ source, frame, objects }) {
  const here = [...items.values()].filter(({ asset }) => asset.frame === frame && asset.source === source);
  const tracked = objects.flatMap(({ asset, box, defects }) => {
    const item = items.get(String(asset));
    if (!item || here.includes(item)) return [];
    return {
      item,
      source,
      frame,
      box,
      defects: defects.filter(({ kind }) => item.asset.faults.includes(kind)),
    };
  });
  return [...here.map(viewOf), ...tracked];
}

// What a drawn box is about: a finding that it outlines, or else a string that it could be a fault of.
export function subjectOf(box, views, preferred) {
  const [same] = views.toSorted((a, b) => overlap(box, b.box) - overlap(box, a.box));
  if (same && overlap(box, same.box) >= 0.6) return { same };
  const isHost = ({ item, box: string }) =>
    item.asset.state && holds(string, middle(box)) && area(box) < area(string);
  const hosts = views.filter(isHost).sort((a, b) => area(a.box) - area(b.box));
  return { host: hosts.find((view) => view.item === preferred) ?? hosts[0] };
}

// Its key is made as in listing.py, so that the saved finding takes its place.
export function newItem({ source, frame, time_s, width, height }, box) {
  const asset = { ...NO_OBJECT, asset: 0, source, frame, time_s, box };
  const key = [source, frame, ...box.map((value) => Math.round(10 * value))].join(" ");
  return { key, asset, machine: null, status: "", comment: "", tower: "", size: [width, height] };
}
