// Which clip of the overview is selected. Only that one takes the focus, and the arrows move it.

import { byId } from "./dom.js";

const sections = byId("sections");
export let selected = null;

export const clipOf = (target) => Number(target.closest("[data-clip]")?.dataset.clip ?? NaN);
const frameOf = (clip) => sections.querySelector(`[data-clip="${clip}"]`);
const frames = () => [...sections.querySelectorAll("[data-clip]")];

export function select(clip) {
  const frame = frameOf(clip) ?? frames()[0];
  for (const other of sections.querySelectorAll(".selected")) {
    other.classList.remove("selected");
    other.tabIndex = -1;
  }
  frame.classList.add("selected");
  frame.tabIndex = 0;
  selected = clipOf(frame);
}

export function focusSelected({ scroll = true } = {}) {
  frameOf(selected).focus({ preventScroll: true });
  if (scroll) frameOf(selected).scrollIntoView({ block: "nearest" });
}

export function clipBeside(step) {
  const all = frames();
  const index = all.indexOf(frameOf(selected)) + step;
  return clipOf(all[Math.max(0, Math.min(index, all.length - 1))]);
}

/** The nearest clip in the row above or below, as the rows are wrapped on screen. */
export function clipInRow(step) {
  const all = step > 0 ? frames() : frames().reverse();
  const here = frameOf(selected).getBoundingClientRect();
  const places = all.slice(all.indexOf(frameOf(selected))).map((frame) => ({ frame, box: frame.getBoundingClientRect() }));
  const next = places.find(({ box }) => Math.abs(box.top - here.top) > here.height / 2);
  if (!next) return selected;
  const row = places.filter(({ box }) => Math.abs(box.top - next.box.top) < here.height / 2);
  const distance = ({ box }) => Math.abs(box.left - here.left);
  return clipOf(row.sort((a, b) => distance(a) - distance(b))[0].frame);
}
