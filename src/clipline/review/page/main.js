// Starts the page, and keeps it in step with the server and so with other tabs.

import { inTurn, listenForKeys, showButtons } from "./commands.js";
import { byId } from "./dom.js";
import { openExport, showExportStatus } from "./export.js";
import { openHelp } from "./help.js";
import { openQueue } from "./joins.js";
import { edit, onChange, order, refresh } from "./order.js";
import "./overview.js";
import { showProgress } from "./progress.js";
import { current, screens, show } from "./screens.js";
import { ask } from "./server.js";
import { tell } from "./toast.js";

const POLL_MILLISECONDS = 400;

async function step(kind, news) {
  const clip = await edit(kind);
  tell(news);
  current.reveal(clip);
}

const tabs = [
  { keys: ["O"], label: "Overview", screen: "overview", run: () => show(screens.overview) },
  { keys: ["C"], label: "Check joins", screen: "joins", run: openQueue },
];
const general = [
  { keys: ["Z", "Ctrl+Z"], label: "Undo", run: () => step("undo", "Undone"), when: () => order.canUndo },
  { keys: ["Y", "Ctrl+Y", "Ctrl+Shift+Z"], label: "Redo", run: () => step("redo", "Redone"), when: () => order.canRedo },
  { keys: ["E"], label: "Export", run: openExport },
  { keys: ["?"], label: "Keys", run: () => openHelp(groups) },
];
const everywhere = { title: "Everywhere", commands: [...tabs, ...general] };
const groups = [screens.overview, screens.joins, everywhere];

function render() {
  showButtons(byId("tabs"), tabs);
  showButtons(byId("general"), general);
  tabs.forEach((tab, index) => (byId("tabs").children[index].name = tab.screen));
  byId("tabs").lastChild.dataset.count = order.queue.length;
  byId("saved-in").textContent = order.savedIn;
  byId("tabs").hidden = byId("saved").hidden = false;
  if (current) current.render();
  else show(screens.overview);
}

async function poll() {
  const status = await ask("status").catch(() => null);
  byId("stopped").hidden = Boolean(status);
  if (status && !status.revision) showProgress(byId("waiting-progress"), status.steps, { otherwise: "Ordering" });
  if (status?.revision) {
    showExportStatus(status);
    await inTurn(() => status.revision !== order?.revision && refresh());
  }
  setTimeout(poll, POLL_MILLISECONDS);
}

onChange(render);
listenForKeys(
  groups.flatMap((group) => group.commands),
  () => (current ? [...current.commands, ...everywhere.commands] : []),
);
poll();
