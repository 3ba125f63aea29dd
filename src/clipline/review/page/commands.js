// A command is { keys, label, run, when }. Its keys, its button and its line in the help all come from that.

import { element } from "./dom.js";
import { complain } from "./toast.js";

const KEY_SIGNS = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", Escape: "Esc", Delete: "Del" };
let lastTask = Promise.resolve();

/** Tasks run one after another, so a key that is pressed early acts on the result of the one before. */
export function inTurn(task) {
  lastTask = lastTask.then(task).catch(complain);
  return lastTask;
}

export const isAvailable = (command) => command.when?.() ?? true;

/** `available` gives the commands of the screen that is showing. */
export function listenForKeys(available) {
  document.addEventListener("keydown", (event) => {
    const key = nameOfKey(event);
    const bound = () => available().filter((command) => command.keys.includes(key));
    if (belongsToBrowser(event) || !bound().length) return;
    event.preventDefault();
    if (event.repeat && !bound()[0].repeats) return;
    inTurn(() => bound().find(isAvailable)?.run());
  });
}

/** Keeps the buttons that are there already, so that the one in focus stays in focus. */
export function showButtons(parent, commands, { hideIdle = false } = {}) {
  if (!parent.children.length) parent.append(...commands.map(buttonFor));
  commands.forEach((command, index) => {
    parent.children[index][hideIdle ? "hidden" : "disabled"] = !isAvailable(command);
  });
}

export function buttonFor(command) {
  const button = element("button", { className: command.look ?? "" }, command.label, ...keyCaps(command).slice(0, 1));
  button.onmousedown = (event) => event.preventDefault(); // or Enter would press it again
  button.onclick = () => inTurn(() => isAvailable(command) && command.run());
  return button;
}

export function keyCaps(command) {
  const signOf = (key) => key.replace(/\w+$/, (name) => KEY_SIGNS[name] ?? name);
  return command.keys.map((key) => element("kbd", {}, signOf(key)));
}

function nameOfKey(event) {
  const isAltGraph = event.getModifierState("AltGraph"); // many keyboards need it for brackets
  const isSign = /^[^a-z]$/i.test(event.key); // Shift is part of typing it
  const parts = [
    (event.ctrlKey || event.metaKey) && !isAltGraph && "Ctrl",
    event.altKey && !isSign && "Alt",
    event.shiftKey && !isSign && "Shift",
    event.key === " " ? "Space" : event.key.replace(/^[a-z]$/, (letter) => letter.toUpperCase()),
  ];
  return parts.filter(Boolean).join("+");
}

function belongsToBrowser(event) {
  const pressesButton = event.target.matches("button") && ["Enter", " "].includes(event.key);
  return pressesButton || event.target.matches("input") || document.querySelector("dialog[open]");
}
