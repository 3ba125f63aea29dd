// What stands around the player: the queue, the clips that could follow, and the recording as it would be.

import { buttonFor, inTurn } from "./commands.js";
import { byId, element } from "./dom.js";
import { nameOf, neighbourOf, order, placeOf } from "./order.js";
import { stillAddress } from "./server.js";

const QUEUE_SHOWN = 40;
const CONTEXT_CLIPS = 5; // on each side

export function drawQueue(clip, open) {
  const start = Math.max(0, order.queue.indexOf(clip) - QUEUE_SHOWN / 4);
  const chips = order.queue.slice(start, start + QUEUE_SHOWN).map((other) => {
    const { join, offers } = order.clips[other];
    const className = join ? "doubt" : "open";
    const title = `${join ? "The join after" : "A clip may follow"} ${nameOf(other)}`;
    const chip = element("button", { className, title, tabIndex: -1 }, `${(join ?? offers[0]).percent}%`);
    chip.ariaCurrent = String(other === clip);
    chip.onclick = () => inTurn(() => open(other));
    return chip;
  });
  byId("queue").replaceChildren(...chips);
  byId("queue").querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

export function drawChoices(clip, choices, chosen, { choose, alternatives }) {
  const { join, offers } = order.clips[clip];
  const cards = choices.map((choice) => {
    const take = alternatives[offers.indexOf(choice)];
    const action = take ? buttonFor(take) : element("span", { className: "tag" }, choice === join ? "Joined now" : "");
    const card = choiceCard(choice, choice === join ? choice.remarks : whereNow(choice.after), action);
    card.classList.toggle("doubt", choice !== join || join.isDoubtful);
    card.ariaCurrent = String(choice === chosen);
    card.onclick = (event) => event.target.closest("button") || inTurn(() => choose(choice));
    return card;
  });
  byId("choices").replaceChildren(...cards);
}

export function drawContext(clip, choice) {
  const before = placeOf(clip);
  const after = placeOf(choice.after);
  const earlier = before.recording.clips.slice(0, before.index + 1).slice(-CONTEXT_CLIPS);
  const later = after.recording.clips.slice(after.index).slice(0, CONTEXT_CLIPS);
  const seam = element("span", { className: "seam doubt" }, "this join");
  const side = (clips, className) => element("span", { className }, ...clips.map(frame));
  byId("context").replaceChildren(element("div", { className: "film" }, side(earlier, "earlier"), seam, side(later, "later")));
}

function choiceCard(choice, remarks, action) {
  const picture = element("img", { alt: "", src: stillAddress(choice.after, "first") });
  const { percent } = choice;
  const odds = percent === undefined ? [] : [element("meter", { max: 100, value: percent }), percent ? `${percent}%` : "<1%"];
  return element(
    "div",
    { className: "card choice" },
    picture,
    element("b", { title: nameOf(choice.after) }, nameOf(choice.after)),
    element("span", { className: "odds" }, ...odds, action),
    element("small", {}, remarks),
  );
}

function whereNow(clip) {
  const { recording } = placeOf(clip);
  const before = neighbourOf(clip, -1);
  if (before !== undefined) return `now follows ${nameOf(before)}`;
  return recording.clips.length === 1 ? "now a lone clip" : `now starts ${recording.title}`;
}

function frame(clip) {
  const picture = element("img", { alt: nameOf(clip), src: stillAddress(clip, "middle") });
  return element("span", { className: "frame", title: nameOf(clip) }, picture);
}
