// Dragging a clip: before or after another, to the lone clips, or to those that are left out.

import { byId } from "./dom.js";
import { clipOf } from "./selection.js";

const AREAS = { lone: "alone", "left-out": "leave out" };

/** `dropped` gets the edit's kind and its details. */
export function listenForDrags(dropped) {
  const sections = byId("sections");
  let dragged = null;
  let marked = null;

  function mark(target) {
    marked?.element.removeAttribute("data-drop");
    marked = target;
    marked?.element.setAttribute("data-drop", marked.kind);
  }

  sections.ondragstart = (event) => {
    if (!event.target.matches?.("[data-clip]")) return;
    dragged = clipOf(event.target);
    event.dataTransfer.setData("application/x-clipline", dragged); // Firefox drags nothing without data
    event.dataTransfer.effectAllowed = "move";
    sections.classList.add("dragging");
  };
  sections.ondragenter = sections.ondragover = (event) => {
    mark(dragged === null ? null : targetOf(event));
    if (marked) event.preventDefault();
  };
  sections.ondrop = (event) => {
    event.preventDefault();
    if (marked) dropped(marked.kind, { clip: dragged, other: marked.clip });
  };
  sections.ondragend = () => {
    dragged = null;
    mark(null);
    sections.classList.remove("dragging");
  };
}

function targetOf(event) {
  const frame = event.target.closest(".cell")?.querySelector(".frame") ?? event.target.closest("#lone .frame");
  if (frame) {
    const { left, width } = frame.getBoundingClientRect();
    return { element: frame, clip: clipOf(frame), kind: event.clientX < left + width / 2 ? "move before" : "move after" };
  }
  const area = event.target.closest("#lone, #left-out");
  return area && { element: area, kind: AREAS[area.id] };
}
