// Fetches and decodes pictures, and keeps the last few.

import { ask, read } from "./server.js";

const PREVIEW_PX = 1920;

function remembering(most, load) {
  const kept = new Map();
  return (...asked) => {
    const key = JSON.stringify(asked);
    const promise = kept.get(key) ?? load(...asked);
    kept.delete(key);
    kept.set(key, promise);
    if (kept.size > most) kept.delete(kept.keys().next().value);
    promise.catch(() => kept.delete(key));
    return promise;
  };
}

const bitmap = async (path, query) => createImageBitmap(await (await ask(path, query)).blob());

// The region tells a new crop from an old one of the same name, while a run is still going.
export const evidence = remembering(12, (name, _region) => bitmap(name));
export const preview = remembering(6, (source, frame) =>
  bitmap("frame", { source, frame, side: PREVIEW_PX }),
);
export const original = remembering(1, (source, frame) => bitmap("frame", { source, frame }));
export const result = remembering(50, (source, frame) => read("result", { source, frame }));

// Frames are slow to decode, so only the newest wish waits: a held key builds up no queue.
let wish = null;
let busy = false;

export async function whenFree(task) {
  wish = task;
  if (busy) return;
  busy = true;
  while (wish) {
    const next = wish;
    wish = null;
    await next().catch(reportError);
  }
  busy = false;
}
