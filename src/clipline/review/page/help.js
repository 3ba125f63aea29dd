// The list of all keys.

import { keyCaps } from "./commands.js";
import { byId, element } from "./dom.js";

/** Each group is { title, commands }. A command's `help` stands in for its label, and null leaves it out. */
export function openHelp(groups) {
  byId("help-keys").replaceChildren(...groups.map(section));
  byId("help").showModal();
  byId("help").scrollTo(0, 0);
}

function section({ title, commands }) {
  const rows = commands
    .filter((command) => command.help !== null)
    .flatMap((command) => [element("dt", {}, ...keyCaps(command)), element("dd", {}, command.help ?? command.label)]);
  return element("section", {}, element("h2", {}, title), element("dl", {}, ...rows));
}
