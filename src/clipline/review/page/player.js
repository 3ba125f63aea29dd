// Plays the seconds around a join in a loop, and shows which side of it is on screen.

import { showButtons } from "./commands.js";
import { byId } from "./dom.js";
import { nameOf, order } from "./order.js";
import { giveUp, streamInto } from "./previews.js";
import { previewAddress } from "./server.js";

const REPLAY_SECONDS = 0.75;
const video = byId("video");
const timeline = byId("timeline");
const note = byId("screen-note");
let address = null;
let times = null; // { seconds, seamSeconds, frameSeconds }, once the preview has begun to arrive
let isPaused = false; // by the user

export function play(clip, choice) {
  if (previewAddress(clip, choice) === address) return;
  const { frameSeconds } = order.clips[clip];
  address = previewAddress(clip, choice);
  times = null;
  byId("side-before").textContent = nameOf(clip);
  byId("side-after").textContent = nameOf(choice.after);
  video.pause();
  setPaused(false);
  say("Joining…", "slow");
  streamInto(video, address, (sent) => {
    times = { ...sent, frameSeconds };
    start();
    drawPlayhead(times);
  }).catch(fail);
}

export function stop() {
  address = times = null;
  giveUp();
  empty();
}

const isLoaded = () => Boolean(times);

export const commands = [
  { keys: ["Space"], label: "Pause", help: "Play or pause", run: pause, when: () => !isPaused },
  { keys: ["Space"], label: "Play", help: null, run: start, when: () => isPaused },
  { keys: ["R"], label: "Replay the join", help: "Play from just before the join", run: replay },
  { keys: [","], label: "Frame back", run: () => step(-1), repeats: true },
  { keys: ["."], label: "Frame on", run: () => step(1), repeats: true },
  { keys: ["S"], label: "Mute", help: "Sound on or off", run: toggleSound, when: () => !video.muted },
  { keys: ["S"], label: "Unmute", help: null, run: toggleSound, when: () => video.muted },
];

function start() {
  if (!isLoaded()) return;
  setPaused(false);
  video.play().catch((error) => error.name === "NotAllowedError" && pause("Press Space to play"));
}

function pause(text = "Paused") {
  if (!isLoaded()) return;
  video.pause();
  setPaused(true);
  say(text);
}

function replay() {
  if (!isLoaded()) return;
  video.currentTime = Math.max(0, times.seamSeconds - REPLAY_SECONDS);
  start();
}

/** While it plays, the first step goes to the frame on that side of the join. */
function step(frames) {
  if (!isLoaded()) return;
  const { seconds, seamSeconds, frameSeconds } = times;
  const shown = Math.floor((video.currentTime - seamSeconds) / frameSeconds + 0.01);
  const frame = isPaused ? shown + frames : Math.min(0, frames);
  const middle = seamSeconds + (frame + 0.5) * frameSeconds;
  if (middle < 0 || middle > seconds) return;
  pause(frame < 0 ? `Frame ${-frame} before the join` : `Frame ${frame + 1} after the join`);
  video.currentTime = middle;
}

function toggleSound() {
  video.muted = !video.muted;
  showTransport();
}

function setPaused(value) {
  isPaused = value;
  showTransport();
}

function showTransport() {
  showButtons(byId("transport"), commands, { hideIdle: true });
}

function fail(error) {
  say(video.error ? `This browser cannot play the join (${video.error.message})` : error.message, "error");
  times = null;
  empty();
}

function empty() {
  video.removeAttribute("src");
  video.load();
}

function say(text, kind = "") {
  note.textContent = text;
  note.className = kind;
}

function drawPlayhead(own) {
  if (times !== own) return;
  timeline.style.setProperty("--seam", times.seamSeconds / times.seconds);
  timeline.style.setProperty("--now", video.currentTime / times.seconds);
  timeline.classList.toggle("after", video.currentTime >= times.seamSeconds);
  requestAnimationFrame(() => drawPlayhead(own));
}

video.onplaying = () => isLoaded() && !isPaused && say("");
video.onwaiting = () => isLoaded() && !isPaused && say("Joining…", "slow"); // or a stall would look like a flaw of the join
video.onclick = () => (isPaused ? start() : pause());
timeline.onclick = (event) => {
  const { left, width } = timeline.getBoundingClientRect();
  if (isLoaded()) video.currentTime = (times.seconds * (event.clientX - left)) / width;
};
