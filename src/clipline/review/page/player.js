// Plays the seconds around a join in a loop, and shows which side of it is on screen.

import { byId } from "./dom.js";
import { nameOf, order } from "./order.js";
import { complaintOf, previewAddress } from "./server.js";

const SIDE_SECONDS = 2;
// While an overlap is changed frame by frame, only the last value is worth a preview.
const SETTLE_MILLISECONDS = 200;
const video = byId("video");
const timeline = byId("timeline");
const note = byId("screen-note");
let playing = null; // { address, seamSeconds, frameSeconds }
let timer;

export function play(clip, choice) {
  const address = previewAddress(clip, choice);
  if (address === playing?.address) return;
  const isSamePair = address.split("?")[0] === playing?.address.split("?")[0];
  const { seconds, frameSeconds } = order.clips[clip];
  playing = { address, frameSeconds, seamSeconds: Math.min(SIDE_SECONDS, seconds - choice.overlapSeconds) };
  byId("side-before").textContent = nameOf(clip);
  byId("side-after").textContent = nameOf(choice.after);
  video.pause();
  say("Joining…", "slow");
  clearTimeout(timer);
  if (isSamePair) timer = setTimeout(load, SETTLE_MILLISECONDS);
  else load();
}

export function stop() {
  playing = null;
  clearTimeout(timer);
  video.removeAttribute("src");
  video.load();
}

export const commands = [
  { keys: ["Space"], label: "Play or pause", run: toggle },
  { keys: ["R"], label: "Play from just before the join", run: replay },
  { keys: [","], label: "One frame back", run: () => step(-1), repeats: true },
  { keys: ["."], label: "One frame on", run: () => step(1), repeats: true },
  { keys: ["S"], label: "Sound on or off", run: toggleSound },
];

function load() {
  video.src = playing.address;
  start();
}

function start() {
  video.play().catch((error) => error.name === "NotAllowedError" && say("Press Space to play"));
}

function toggle() {
  if (!video.paused) {
    video.pause();
    say("Paused");
  } else start();
}

function replay() {
  video.currentTime = Math.max(0, playing.seamSeconds - 0.75);
  start();
}

function step(frames) {
  const { frameSeconds, seamSeconds } = playing;
  const frame = Math.floor((video.currentTime - seamSeconds) / frameSeconds + 0.01) + frames;
  video.pause();
  video.currentTime = seamSeconds + (frame + 0.5) * frameSeconds;
  say(frame < 0 ? `Frame ${-frame} before the join` : `Frame ${frame + 1} after the join`);
}

function toggleSound() {
  video.muted = !video.muted;
  sayPlaying();
}

function sayPlaying() {
  say(video.muted ? "Sound is off" : "");
}

function say(text, kind = "") {
  note.textContent = text;
  note.className = kind;
}

function drawPlayhead() {
  requestAnimationFrame(drawPlayhead);
  if (!playing || !video.duration) return;
  timeline.style.setProperty("--seam", playing.seamSeconds / video.duration);
  timeline.style.setProperty("--now", video.currentTime / video.duration);
  timeline.classList.toggle("after", video.currentTime >= playing.seamSeconds);
}

// A video element does not say why it failed, but the server does.
async function explainFailure() {
  const failed = playing;
  if (!failed) return;
  const response = await fetch(failed.address).catch(() => null);
  const reason = response?.ok === false ? await complaintOf(response) : "This join cannot be played; see your terminal";
  if (playing === failed) say(reason, "error");
}

video.onplaying = sayPlaying;
video.onerror = explainFailure;
video.onclick = toggle;
timeline.onclick = (event) => {
  const { left, width } = timeline.getBoundingClientRect();
  if (video.duration) video.currentTime = (video.duration * (event.clientX - left)) / width;
};
drawPlayhead();
