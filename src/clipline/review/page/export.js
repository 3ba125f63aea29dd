// The dialog that writes the videos, and says how that went.

import { byId, counted, element } from "./dom.js";
import { order } from "./order.js";
import { makeAhead } from "./previews.js";
import { showProgress } from "./progress.js";
import { ask } from "./server.js";
import { tell } from "./toast.js";

const dialog = byId("export");
const form = byId("export-form");
let wasExporting = false;
let shownOutcome = "null";

export function openExport() {
  const doubts = order.clips.filter((clip) => clip.join?.isDoubtful).length;
  const warning = doubts ? ` ${counted(doubts, "join")} in doubt will be joined as shown.` : "";
  const videos = counted(order.recordings.length, "video");
  byId("export-note").textContent = `This writes ${videos}, and leaves your clips as they are.${warning}`;
  form.folder.value ||= order.folder;
  dialog.showModal();
}

export function showExportStatus({ isExporting, steps, outcome }) {
  byId("export-progress").hidden = !isExporting;
  if (isExporting) showProgress(byId("export-progress"), steps, { otherwise: "Exporting" });
  if (wasExporting && !isExporting && !dialog.open) tell("The export has ended; press E for its account");
  wasExporting = isExporting;
  if (JSON.stringify(outcome) === shownOutcome) return; // so that its text can be selected
  shownOutcome = JSON.stringify(outcome);
  showLines("export-account", outcome?.account);
  showLines("export-errors", outcome?.errors);
  byId("export-anyway").hidden = !outcome?.has_changes;
}

function showLines(id, lines = []) {
  byId(id).replaceChildren(...lines.map((line) => element("li", {}, line)));
}

form.onsubmit = async (event) => {
  event.preventDefault();
  makeAhead([]); // the export needs the cores
  const wish = {
    folder: form.folder.value,
    keep_gaps: form.keep_gaps.checked,
    overwrite: form.overwrite.checked,
    despite_changes: event.submitter === byId("export-anyway"),
  };
  await ask("export", wish).then(showExportStatus, (error) => showLines("export-errors", [error.message]));
};
byId("export-close").onclick = () => dialog.close();
