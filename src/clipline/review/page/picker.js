// A dialog in which to pick one of many clips, by its picture or by typing.

import { inTurn } from "./commands.js";
import { byId, element } from "./dom.js";
import { nameOf, placeOf } from "./order.js";
import { stillAddress } from "./server.js";

const MAX_SHOWN = 60;
const dialog = byId("picker");
const filter = byId("picker-filter");
const grid = byId("picker-clips");

export function pickClip(title, clips, picked) {
  byId("picker-title").textContent = title;
  filter.value = "";
  filter.oninput = () => showMatches(clips, picked);
  showMatches(clips, picked);
  dialog.showModal();
}

function showMatches(clips, picked) {
  const wanted = filter.value.trim().toLowerCase();
  const matches = clips.filter((clip) => `${nameOf(clip)} ${whereIs(clip)}`.toLowerCase().includes(wanted));
  grid.replaceChildren(...matches.slice(0, MAX_SHOWN).map((clip) => card(clip, picked)));
  const more = matches.length > MAX_SHOWN ? `Type to find the other ${matches.length - MAX_SHOWN}. ` : "";
  byId("picker-note").textContent = matches.length ? `${more}Arrows move, Enter picks, Esc closes.` : "No clip matches.";
}

function whereIs(clip) {
  const { recording, index } = placeOf(clip);
  return recording.clips.length === 1 ? "Lone clip" : `${recording.title}, clip ${index + 1}`;
}

function card(clip, picked) {
  const picture = element("img", { loading: "lazy", alt: "", src: stillAddress(clip, "middle") });
  const button = element("button", {}, picture, element("b", {}, nameOf(clip)), element("small", {}, whereIs(clip)));
  button.onclick = () => {
    dialog.close();
    inTurn(() => picked(clip));
  };
  return button;
}

dialog.onkeydown = (event) => {
  const cards = [...grid.children];
  const index = cards.indexOf(event.target);
  const columns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
  const steps = index < 0 ? { ArrowDown: 1 } : { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns };
  if (event.key === "Escape") dialog.close(); // a search field would only empty itself
  else if (event.key === "Enter" && index < 0) cards[0]?.click();
  else if (event.key in steps) (cards[Math.min(index + steps[event.key], cards.length - 1)] ?? filter).focus();
  else return;
  event.preventDefault();
};
