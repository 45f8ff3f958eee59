// The large picture and the inset: what they should show, and the loading of it.

import { around, cutTo, middle, sides } from "./boxes.js";
import { $, say, words } from "./dom.js";
import { titleOf, toneOf, viewOf, viewsIn } from "./findings.js";
import { evidence, original, preview, result, whenFree } from "./pictures.js";
import { Viewer } from "./viewer.js";

export const viewer = new Viewer($("picture"));
const inset = new Viewer($("inset"));
const loupes = [...$("loupes").querySelectorAll("canvas")].map((canvas) => new Viewer(canvas));
const MOST_CAPTIONS = 8;
const LINGER_MS = 150; // before a finding's frame is decoded, as most are passed sooner or never need it

// `scene` holds what has arrived so far for one finding or one frame. What comes for an older one is dropped.
let scene = {};

// The frame that a box would be drawn on, if any.
export function frameInSight() {
  const { item, size, isStale } = scene;
  if (item) return size && { ...item.asset, width: size[0], height: size[1] };
  return !isStale && viewer.layers.length ? scene.result : undefined;
}

export const isWhole = () => scene.isWhole;

export function viewsInSight() {
  return scene.result ? viewsIn(scene.result) : scene.item ? [viewOf(scene.item)] : [];
}

export function showNothing(message) {
  scene = { absence: message };
  redraw();
}

export function showFinding(item) {
  const { source, frame, box } = item.asset;
  const name = JSON.stringify([item.key, source, frame, box]);
  if (scene.name === name) return redraw();
  const own = (scene = { name, item, source, frame, size: item.size, isWhole: false });
  viewer.fit(closeRegion());
  redraw();
  const cropped = item.crop ? evidence(item.crop, item.region) : Promise.reject();
  cropped.then(
    (crop) => arrive(own, { crop }),
    () => arrive(own, { lacksCrop: true }),
  );
  result(source, frame).then(
    (found) => arrive(own, { result: found }),
    () => {},
  );
  setTimeout(() => scene === own && whenFree(() => loadFrame(own)), LINGER_MS);
}

export function showFrame(source, frame, onShown) {
  const name = JSON.stringify([source, frame]);
  if (scene.name === name) return redraw();
  // The last frame stays until this one comes, and within a video so does the zoom.
  const keepsView = !scene.item && scene.source === source && viewer.layers.length;
  const own = (scene = { name, source, frame, isWhole: true, isStale: true });
  whenFree(async () => {
    const found = await result(source, frame).catch(() => undefined);
    Object.assign(own, { result: found, size: found && [found.width, found.height] });
    await loadFrame(own);
    if (scene.isStale && !scene.item && own.whole) show(own, keepsView); // a held key still shows progress
    if (scene !== own) return;
    own.isStale = false;
    redraw();
    onShown();
  });
}

function show(own, keepsView) {
  const region = [0, 0, ...own.size];
  drawLoupes([]);
  if (!keepsView || String(region) !== String(viewer.limit)) viewer.fit(region);
  [viewer.layers, viewer.marks] = [[{ image: own.whole, region }], []];
  viewer.draw();
}

async function loadFrame(own) {
  try {
    arrive(own, { whole: await preview(own.source, own.frame) });
  } catch (error) {
    const stored = own.item?.marked_frame;
    const whole = stored && (await evidence(stored, own.item.region).catch(() => undefined));
    arrive(own, { whole, isSharp: true, absence: error.message });
  }
}

function arrive(own, parts) {
  Object.assign(own, parts);
  if (own === scene) redraw();
}

viewer.onMove = () => {
  const own = scene;
  const isCoarse = own.whole && own.size && own.whole.width < own.size[0];
  if (!isCoarse || own.isSharp || !((own.isWhole && viewer.isZoomed) || own.lacksCrop)) return;
  own.isSharp = true;
  original(own.source, own.frame).then(
    (whole) => arrive(own, { whole }),
    () => {},
  );
};

function closeRegion() {
  return scene.item.region ?? scene.item.asset.box;
}

export function toggleWhole() {
  if (!scene.item || !scene.size) return;
  scene.isWhole = !scene.isWhole;
  viewer.fit(scene.isWhole ? [0, 0, ...scene.size] : closeRegion());
  redraw();
}

function marksOf(views) {
  return views.flatMap(({ item, box, defects }) => {
    const isChief = item === scene.item;
    const tone = item.exists ? toneOf(item.asset) : "quiet";
    const isNamed = scene.isWhole && (isChief || defects.length > 0 || views.length <= MOST_CAPTIONS);
    const caption = isNamed && `${titleOf(item)}${item.exists ? "" : " (rejected)"}`;
    const faults = defects.map((defect) => ({ ...defect, tone: "defect", weight: 2.5 }));
    if (!scene.isWhole) for (const fault of faults) fault.caption = words(fault.kind);
    return [{ box, tone, weight: scene.isWhole ? 1.5 + isChief : 1, caption }, ...faults];
  });
}

// Each fault, enlarged beside the crop: most can then be judged without a key being pressed.
function drawLoupes(defects) {
  $("loupes").hidden = !defects.length;
  if (!defects.length) return;
  const [width, height] = sides(closeRegion());
  $("stage").classList.toggle("tall", height > 0.8 * width);
  loupes.forEach((loupe, index) => (loupe.canvas.parentNode.hidden = index >= defects.length));
  for (const [index, { box }] of defects.slice(0, loupes.length).entries()) {
    const reach = 2.2 * Math.max(...sides(box));
    const marks = [{ box, tone: "defect", weight: 1 }];
    Object.assign(loupes[index], { layers: viewer.layers, marks, showMarks: viewer.showMarks });
    loupes[index].fit(cutTo(around(middle(box), [reach, reach]), closeRegion()));
  }
}

function redraw() {
  const { item, crop, whole, size, lacksCrop, absence, isStale } = scene;
  if (isStale) return;
  const frame = whole && size ? [{ image: whole, region: [0, 0, ...size] }] : [];
  const close = crop ? [{ image: crop, region: closeRegion() }] : [];
  const views = viewsInSight();
  viewer.layers = scene.isWhole || lacksCrop ? [...frame, ...close] : close;
  viewer.marks = marksOf(scene.isWhole ? views : item ? [viewOf(item)] : []);
  drawLoupes(item && !scene.isWhole ? item.asset.defects : []);
  viewer.draw();
  viewer.onMove();
  say($("absent"), !viewer.layers.length && (!item || lacksCrop) ? absence : "");
  say($("no-frame"), absence);
  $("context").hidden = Boolean(absence) && !frame.length;
  inset.layers = frame;
  inset.marks = views.map((view) => ({
    box: view.box,
    tone: view.item === item ? "text" : toneOf(view.item.asset),
    weight: view.item === item ? 2.5 : 1,
  }));
  if (item && size) inset.fit([0, 0, ...size]);
  else inset.draw();
}
