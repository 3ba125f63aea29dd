// The order as the server last sent it. Clips are known by their numbers.

import { ask } from "./server.js";

export let order = null;
let places = new Map();
const listeners = [];

export const onChange = (listener) => listeners.push(listener);

/** The recording that holds a clip and the clip's index there, or undefined for a clip that is in none. */
export const placeOf = (clip) => places.get(clip);

export const nameOf = (clip) => order.clips[clip].name;

export function neighbourOf(clip, step) {
  const place = placeOf(clip);
  return place?.recording.clips[place.index + step];
}

export async function refresh() {
  take(await ask("order"));
}

/** Returns the clip at which the order changed. */
export async function edit(kind, details = {}) {
  take(await ask("edit", { kind, revision: order.revision, ...details }));
  return order.edited;
}

function take(sent) {
  order = sent;
  places = new Map();
  for (const recording of order.recordings) {
    recording.clips.forEach((clip, index) => places.set(clip, { recording, index }));
  }
  for (const listener of listeners) listener();
}
