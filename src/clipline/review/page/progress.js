// Bars for the steps of the server's long work.

import { element } from "./dom.js";

export function showProgress(parent, steps, { otherwise }) {
  const shown = steps.length ? steps : [{ description: otherwise }];
  parent.replaceChildren(...shown.map(bar));
}

function bar({ description, done, total }) {
  const isCounted = total > 1;
  const count = isCounted ? `${done.toLocaleString("en")} of ${total.toLocaleString("en")}` : "";
  const progress = element("progress", isCounted ? { max: total, value: done } : {});
  return element("label", {}, description, element("small", {}, count), progress);
}
