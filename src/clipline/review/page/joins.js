// The screen on which a join is played and judged. It asks about the end of one clip: what follows it?

import { inTurn, showButtons } from "./commands.js";
import { byId } from "./dom.js";
import { drawChoices, drawContext, drawQueue } from "./join-parts.js";
import { edit, nameOf, order, placeOf } from "./order.js";
import { pickClip } from "./picker.js";
import * as player from "./player.js";
import { makeAhead } from "./previews.js";
import { current, screens, show } from "./screens.js";
import { previewAddress } from "./server.js";
import { tell } from "./toast.js";

const JOINS_AHEAD = 5;
const framesField = byId("overlap-frames");
let clip = null;
let chosenAfter = null; // the clip that plays after it, or null for the first choice
let followsQueue = false; // if not, a verdict leads back to the overview

export function openQueue() {
  if (order.queue.length) openJoin(order.queue.includes(clip) ? clip : order.queue[0], { inQueue: true });
  else tell("No join is left to check");
}

export function openJoin(before, { after = null, inQueue = false } = {}) {
  clip = before;
  chosenAfter = after;
  followsQueue = inQueue;
  show(screens.joins);
}

/** Likely clips come first, then the rest of its recording, then the starts of others. */
export function pickSuccessor(before, { inQueue = false } = {}) {
  const { recording, index } = placeOf(before);
  const others = order.recordings.filter((other) => other !== recording);
  const clips = new Set([
    ...order.clips[before].offers.map((offer) => offer.after),
    ...recording.clips.slice(index + 1),
    ...others.map((other) => other.clips[0]),
    ...others.flatMap((other) => other.clips),
  ]);
  pickClip(`What follows ${nameOf(before)}?`, [...clips], (after) => openJoin(before, { after, inQueue }));
}

/** The joins of `first` are made before those of the queue. */
export function prepareJoins(first = []) {
  const start = Math.max(0, order.queue.indexOf(clip));
  const queue = [...order.queue.slice(start), ...order.queue.slice(0, start)];
  const all = (before) => choicesOf(before).map((choice) => previewAddress(before, choice));
  const best = (before) => all(before).slice(0, 1);
  const near = queue.slice(0, JOINS_AHEAD);
  makeAhead([...first.flatMap(best), ...near.flatMap(best), ...near.flatMap(all)]);
}

function choicesOf(before) {
  const { join, offers } = order.clips[before];
  return join ? [join, ...offers] : offers;
}

function choices() {
  const known = choicesOf(clip);
  const isKnown = chosenAfter === null || known.some((choice) => choice.after === chosenAfter);
  return isKnown ? known : [...known, { after: chosenAfter, remarks: "you picked it", overlapSeconds: 0 }];
}

const made = () => order.clips[clip].join;
const chosen = () => choices().find((choice) => choice.after === chosenAfter) ?? choices()[0];
const playsMade = () => chosen() === made();
const overlapFrames = () => Math.round(chosen().overlapSeconds / order.clips[clip].frameSeconds);

function choose(choice) {
  chosenAfter = (choice ?? chosen()).after;
  render();
}

const chooseNext = (step) => choose(choices()[choices().indexOf(chosen()) + step]);

function browse(step) {
  const next = order.queue.at((order.queue.indexOf(clip) + step) % order.queue.length);
  openJoin(next, { inQueue: true });
}

async function decide(kind, details, news) {
  const coming = order.queue.slice(order.queue.indexOf(clip) + 1);
  const decided = clip;
  const goesOn = followsQueue;
  await edit(kind, { clip, ...details });
  tell(news);
  const next = coming.find((other) => order.queue.includes(other)) ?? order.queue[0];
  if (goesOn && next !== undefined) return openJoin(next, { inQueue: true });
  screens.overview.reveal(decided);
  if (goesOn) scrollTo(0, 0);
}

function take(choice) {
  const pair = `${nameOf(clip)} → ${nameOf(choice.after)}`;
  return decide("join", { other: choice.after }, `${choice === made() ? "Accepted" : "Joined"} ${pair}`);
}

const cut = () => decide("cut", {}, `The recording ends after ${nameOf(clip)}`);
const setOverlap = (frames) => edit("overlap", { clip, frames });

const verdicts = [
  { keys: ["Enter", "A"], label: "Accept", help: "Accept what is playing", look: "primary", run: () => take(chosen()), when: playsMade },
  { keys: ["Enter", "A"], label: "Take this one", help: null, look: "primary", run: () => take(chosen()), when: () => !playsMade() },
  { keys: ["X"], label: "Cut here", help: "End the recording here", run: cut, when: () => Boolean(made()) },
  { keys: ["X"], label: "Nothing follows", help: null, run: cut, when: () => !made() },
  { keys: ["ArrowRight"], label: "Skip", run: () => browse(1), when: () => order.queue.length > 0 },
];
const alternatives = [1, 2, 3].map((number) => ({
  keys: [String(number)],
  label: "Take",
  help: `Take alternative ${number} at once`,
  run: () => take(order.clips[clip].offers[number - 1]),
  when: () => order.clips[clip].offers.length >= number,
}));
const overlaps = [
  { keys: ["["], label: "Less", help: "One frame less overlap", step: -1, when: () => playsMade() && overlapFrames() > 0 },
  { keys: ["]"], label: "More", help: "One frame more overlap", step: 1, when: playsMade },
].map((command) => ({ ...command, repeats: true, run: () => setOverlap(overlapFrames() + command.step) }));
const another = { keys: ["J"], label: "Try another clip…", run: () => pickSuccessor(clip, { inQueue: followsQueue }) };
const moves = [
  { keys: ["ArrowLeft"], label: "Back to the join before", run: () => browse(-1), when: () => order.queue.length > 0 },
  { keys: ["ArrowDown"], label: "Play the next alternative", run: () => chooseNext(1) },
  { keys: ["ArrowUp"], label: "Play the one above", run: () => chooseNext(-1) },
  { keys: ["Escape"], label: "Show it in the overview", run: () => screens.overview.reveal(clip) },
];

function render() {
  const isGone = !placeOf(clip) || (chosenAfter !== null && !placeOf(chosenAfter)) || !choices().length;
  if (isGone) return screens.overview.reveal(clip);
  const { recording, index } = placeOf(clip);
  const doubt = made()?.isDoubtful ? "Is this join right?" : "This join is settled";
  byId("question").textContent = made() ? doubt : "Does this recording go on?";
  byId("question-place").textContent = `${recording.title}, after clip ${index + 1} of ${recording.clips.length}`;
  framesField.value = overlapFrames();
  framesField.disabled = !playsMade();
  showButtons(byId("verdict-buttons"), verdicts, { hideIdle: true });
  showButtons(byId("overlap-buttons"), overlaps);
  showButtons(byId("choice-buttons"), [another]);
  drawQueue(clip, (other) => openJoin(other, { inQueue: true }));
  drawChoices(clip, choices(), chosen(), { choose, alternatives });
  drawContext(clip, chosen());
  player.play(clip, chosen());
  prepareJoins();
}

framesField.onchange = () => {
  const frames = Math.round(framesField.valueAsNumber) || 0;
  inTurn(() => setOverlap(frames).finally(() => current.render()));
};
framesField.onkeydown = (event) => {
  if (["Enter", "Escape"].includes(event.key)) screens.joins.focus();
};

screens.joins = {
  title: "At a join",
  element: byId("joins"),
  commands: [...verdicts, ...alternatives, another, ...overlaps, ...moves, ...player.commands],
  render,
  focus: () => byId("screen").focus({ preventScroll: true }),
  reveal: (before) => openJoin(before, { inQueue: followsQueue }),
  leave: player.stop,
};
