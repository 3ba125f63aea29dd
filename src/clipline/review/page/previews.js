// Fetches previews one at a time. The one that is wanted now goes first, and those that may be wanted soon are made ahead.

import { request } from "./server.js";

const asked = new Set();
let wanted = [];
let running = null; // the AbortController of the fetch in progress

/** Replaces the earlier wishes. The most urgent address comes first. */
export function makeAhead(addresses) {
  wanted = addresses;
  const next = wanted.find((address) => !asked.has(address));
  if (running || !next) return;
  fetchAlone(next, (response) => response.blob()).catch(() => {}); // a failure is reported when it is played
}

/** Gives the video each chunk as it comes. `started` gets the preview's times. It ends early if another takes its place. */
export function streamInto(video, address, started) {
  return fetchAlone(address, async (response, signal) => {
    const source = new MediaSource();
    video.src = URL.createObjectURL(source);
    await event(source, "sourceopen");
    URL.revokeObjectURL(video.src);
    signal.throwIfAborted();
    const seconds = Number(response.headers.get("Seconds"));
    const seamSeconds = Number(response.headers.get("Seam-Seconds"));
    const buffer = source.addSourceBuffer(response.headers.get("Content-Type"));
    started({ seconds, seamSeconds });
    const reader = response.body.getReader();
    for (let chunk; (chunk = (await reader.read()).value); ) {
      buffer.appendBuffer(chunk);
      await event(buffer, "updateend");
    }
    source.endOfStream();
    if (!(source.duration > seamSeconds)) throw new Error("The video stops before the join; see your terminal");
  });
}

/** The server stops making a preview that nobody fetches. */
export function giveUp() {
  running?.abort();
  running = null;
}

async function fetchAlone(address, read) {
  giveUp();
  const own = (running = new AbortController());
  try {
    await read(await request(address, { signal: own.signal }), own.signal);
  } catch (error) {
    if (!own.signal.aborted) throw error;
  } finally {
    if (running === own) {
      running = null;
      asked.add(address);
      makeAhead(wanted);
    }
  }
}

function event(target, name) {
  return new Promise((resolve) => target.addEventListener(name, resolve, { once: true }));
}
