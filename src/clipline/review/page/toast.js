// One line that says what just happened, or what went wrong.

import { byId } from "./dom.js";

const NEWS_MILLISECONDS = 2500;
const ERROR_MILLISECONDS = 10000;
const toast = byId("toast");
let timer;

export const tell = (news) => show(news, "news", NEWS_MILLISECONDS);

export const complain = (error) => show(error.message, "error", ERROR_MILLISECONDS);

function show(text, kind, milliseconds) {
  toast.textContent = text;
  toast.className = kind;
  clearTimeout(timer);
  timer = setTimeout(() => toast.replaceChildren(), milliseconds);
}
