// A command is { keys, label, run, when }. Its keys, its button and its line in the help all come from that.

import { element } from "./dom.js";
import { complain } from "./toast.js";

const KEY_SIGNS = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", Escape: "Esc", Delete: "Del" };
let lastTask = Promise.resolve();
let waitingTasks = 0;

/** Tasks run one after another, so a key that is pressed early acts on the result of the one before. */
export function inTurn(task) {
  waitingTasks += 1;
  lastTask = lastTask.then(task).catch(complain).finally(() => (waitingTasks -= 1));
  return lastTask;
}

export const isAvailable = (command) => command.when?.() ?? true;

/** `available` gives the commands of the screen that is showing, which may be another once a key's turn comes. */
export function listenForKeys(all, available) {
  document.addEventListener("keydown", (event) => {
    const isBound = (command) => command.keys.includes(nameOfKey(event));
    if (belongsToBrowser(event) || !all.some(isBound)) return;
    event.preventDefault();
    if (event.repeat && waitingTasks) return; // or a held key would go on acting after its release
    inTurn(() => {
      if (isDialogOpen()) return; // the key was typed ahead for that
      const command = available().filter(isBound).find(isAvailable);
      if (!event.repeat || command?.repeats) return command?.run();
    });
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
  return pressesButton || event.target.matches("input") || isDialogOpen();
}

function isDialogOpen() {
  return Boolean(document.querySelector("dialog[open]"));
}
