// Which screen shows. A screen is { element, commands, render, focus, reveal, leave }.

import { byId } from "./dom.js";

export const screens = {};
export let current = null;

export function show(screen) {
  if (current !== screen) current?.leave?.();
  current = screen;
  for (const main of document.querySelectorAll("main")) main.hidden = main !== screen.element;
  for (const tab of byId("tabs").children) tab.ariaCurrent = String(tab.name === screen.element.id);
  screen.render();
  screen.focus();
}
