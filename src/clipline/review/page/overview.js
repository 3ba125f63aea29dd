// The screen that shows all recordings, and the edits to the selected clip.

import { inTurn, showButtons } from "./commands.js";
import { byId, counted, element } from "./dom.js";
import { listenForDrags } from "./dragging.js";
import { openExport } from "./export.js";
import { openJoin, openQueue, pickSuccessor, prepareJoins } from "./joins.js";
import { edit, nameOf, neighbourOf, order, placeOf } from "./order.js";
import { pickClip } from "./picker.js";
import { screens, show } from "./screens.js";
import { clipBeside, clipInRow, clipOf, focusSelected, select, selected } from "./selection.js";
import { tell } from "./toast.js";

const NEWS = { "move before": "Moved", "move after": "Moved", alone: "Now a lone clip:", "leave out": "Left out" };
const sections = byId("sections");
let drawn = new Map(); // each section by its HTML
let drawnRevision = null;

const next = () => neighbourOf(selected, 1);
const previous = () => neighbourOf(selected, -1);
const hasNext = () => next() !== undefined;
const hasPrevious = () => previous() !== undefined;
const isKept = () => Boolean(placeOf(selected));
const isLeftOut = () => Boolean(sections.querySelector("#left-out .selected"));

function reveal(clip) {
  select(clip);
  show(screens.overview);
}

async function change(kind, details = {}) {
  const clip = await edit(kind, { clip: selected, ...details });
  tell(`${NEWS[kind]} ${nameOf(clip)}`);
  reveal(clip);
}

async function cut() {
  await edit("cut", { clip: selected });
  tell(`The recording ends after ${nameOf(selected)}`);
  focusSelected();
}

function move() {
  const clip = selected;
  const others = order.recordings.flatMap((recording) => recording.clips).filter((other) => other !== clip);
  pickClip(`Put ${nameOf(clip)} after which clip?`, others, (other) => change("move after", { clip, other }));
}

function rename() {
  const clip = selected;
  const dialog = byId("naming");
  byId("name").value = placeOf(clip).recording.name;
  dialog.querySelector("form").onsubmit = ({ submitter }) => {
    const name = byId("name").value;
    if (submitter.value === "save") inTurn(() => edit("name", { clip, name }));
  };
  dialog.showModal();
  byId("name").select();
}

const edits = [
  { keys: ["Enter", "Space"], label: "Play the join", help: "Play the join after the clip", run: () => openJoin(selected), when: hasNext },
  { keys: ["Enter", "Space"], label: "Play the join", help: null, run: () => openJoin(previous()), when: () => !hasNext() && hasPrevious() },
  { keys: ["X"], label: "Cut after", run: cut, when: hasNext },
  { keys: ["J"], label: "Join to…", help: "Pick what follows the clip", run: () => pickSuccessor(selected), when: isKept },
  { keys: ["M"], label: "Move…", help: "Put the clip after another", run: move },
  { keys: ["K"], label: "Keep", help: "Keep a duplicate or a clip that is left out", run: () => change("alone"), when: () => !isKept() },
  { keys: ["L"], label: "Make lone", help: "Make the clip a video of its own", run: () => change("alone"), when: () => hasNext() || hasPrevious() },
  { keys: ["Delete", "Backspace"], label: "Leave out", run: () => change("leave out"), when: () => !isLeftOut() },
  { keys: ["N"], label: "Name…", help: "Name the recording", run: rename, when: isKept },
];
const shifts = [
  { keys: ["Shift+ArrowLeft"], label: "Move the clip one place earlier", run: () => change("move before", { other: previous() }), when: hasPrevious },
  { keys: ["Shift+ArrowRight"], label: "Move the clip one place later", run: () => change("move after", { other: next() }), when: hasNext },
];
const moves = [
  ["ArrowLeft", "Select the clip before", () => clipBeside(-1)],
  ["ArrowRight", "Select the next clip", () => clipBeside(1)],
  ["ArrowUp", "Select the clip above", () => clipInRow(-1)],
  ["ArrowDown", "Select the clip below", () => clipInRow(1)],
  ["Home", "Select the first clip", () => clipBeside(-Infinity)],
  ["End", "Select the last clip", () => clipBeside(Infinity)],
].map(([key, label, clip]) => ({ keys: [key], label, repeats: true, run: () => reveal(clip()) }));
const nextSteps = [
  { keys: ["C"], label: "Check them", look: "primary", run: openQueue, when: () => order.queue.length > 0 },
  { keys: ["E"], label: "Export the videos", look: "primary", run: openExport, when: () => !order.queue.length },
];

/** The server has escaped all text in the HTML. Sections that are as they were stay, with their pictures. */
function drawSections() {
  const sent = element("template", { innerHTML: order.overview }).content.children;
  drawn = new Map([...sent].map((section) => [section.outerHTML, drawn.get(section.outerHTML) ?? section]));
  drawnRevision = order.revision;
  sections.replaceChildren(...drawn.values());
}

function summary() {
  const doubts = order.queue.filter((clip) => order.clips[clip].join).length;
  const ends = order.queue.length - doubts;
  const open = [doubts && `${counted(doubts, "join")} in doubt`, ends && `${counted(ends, "recording")} that may go on`];
  const size = `${counted(order.clips.length, "clip")} in ${counted(order.recordings.length, "recording")}.`;
  return [`${size} `, element("b", {}, open.filter(Boolean).join(", and ") || "Nothing is left to check", ".")];
}

function render() {
  const hadFocus = sections.contains(document.activeElement);
  if (drawnRevision !== order.revision) drawSections();
  select(selected);
  if (hadFocus) focusSelected({ scroll: false });
  byId("summary").classList.toggle("clear", !order.queue.length);
  byId("summary-text").replaceChildren(...summary());
  byId("selected-name").textContent = nameOf(selected);
  showButtons(byId("summary-buttons"), nextSteps, { hideIdle: true });
  showButtons(byId("clip-buttons"), edits, { hideIdle: true });
  prepareJoins(hasNext() ? [selected] : []);
}

sections.onclick = ({ target }) => {
  const frame = target.closest(".cell, .aside")?.querySelector(".frame");
  if (!frame) return;
  const clip = clipOf(frame);
  inTurn(() => (target.matches(".seam") ? openJoin(neighbourOf(clip, -1)) : reveal(clip)));
};
sections.ondblclick = ({ target }) => target.closest(".frame") && inTurn(() => hasNext() && openJoin(selected));
listenForDrags((kind, details) => inTurn(() => change(kind, details)));

screens.overview = {
  title: "In the overview",
  element: byId("overview"),
  commands: [...edits, ...shifts, ...moves],
  render,
  focus: focusSelected,
  reveal,
};
