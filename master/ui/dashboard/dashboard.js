// The dashboard: the state of the cluster above the same results that the report draws.
import { byId, setText } from "../shared/dom.js";
import { formatClock, formatDuration, plural } from "../shared/format.js";
import { hostsTable, p95Column, workerPeaksTable } from "../shared/hosts.js";
import { resultsView } from "../shared/results.js";
import { eventsTable, figureColumn, healthColumns, troubleColumn } from "../shared/tables.js";
import { themeButton } from "../shared/theme.js";
import { Refusal, fetchRequest, fetchSummary } from "./api.js";
import { Controls, liveWorkers } from "./controls.js";
import { followMaster, revisionOf } from "./feed.js";
import { runGoing } from "./fields.js";
import { Pages, addressedPage } from "./pages.js";

const LATE_SECONDS = 5;
/** How often the history is listed while a run is being saved to it. */
const RELIST_MS = 5000;
const STATES = {
  ready: ["Ready", ""],
  hatching: ["Ramping", "info"],
  running: ["Running", "good"],
  stopping: ["Stopping", "warn"],
  stopped: ["Stopped", ""],
  setup: ["Setup", "info"],
  teardown: ["Teardown", "warn"],
  offline: ["Disconnected", "bad"],
};

/** @param {keyof STATES} state */
function showState(state) {
  const [label, tone] = STATES[state];
  setText(byId("state"), label);
  byId("state").className = `pill ${tone}`;
  byId("offline").hidden = state !== "offline";
  document.body.classList.toggle("stale", state === "offline");
  document.title = `${label} - Throng`;
}

/**
 * Why the charts stand still, if they do. A second is drawn once every worker has reported it.
 * @param {Summary} run
 */
function holdUp({ elapsed_s, measured_from_s, series }) {
  if (measured_from_s === null || measured_from_s > elapsed_s) return "not measuring yet";
  const drawn = series.at(-1)?.time_s ?? measured_from_s;
  return elapsed_s - drawn > LATE_SECONDS ? "waiting for a worker's results" : null;
}

/** @param {Snapshot} snapshot */
function showBar({ status, summary }) {
  const run = summary?.complete === false ? summary : null;
  const planned = run?.planned_duration_s;
  const clock = run && formatClock(run.elapsed_s) + (planned ? ` of ${formatClock(planned)}` : "");
  const facts = [
    clock,
    plural(status.users, "user"),
    plural(liveWorkers(status).length, "worker"),
    run && holdUp(run),
  ];
  const phase = status.run?.phase;
  showState(phase === "setup" || phase === "teardown" ? phase : status.state);
  setText(byId("scenario"), run?.scenario.name ?? status.scenario ?? "No scenario");
  setText(byId("context"), facts.filter(Boolean).join(" · "));
  byId("progress").hidden = !planned;
  if (planned) byId("progress").style.width = `${Math.min(100, (100 * run.elapsed_s) / planned)}%`;
}

/**
 * What to do next, as a title, a sentence and perhaps a command.
 * @param {Snapshot} snapshot
 */
function nextStep({ status, summary }) {
  if (liveWorkers(status).length === 0) {
    const text = "Start one on each machine that is to send load. They appear here as they join.";
    return ["Waiting for workers", text, "throng worker --master HOST --processes auto"];
  }
  if (summary) return null;
  if (status.scenario === null) {
    const text = "Send one from your machine. This page then follows the run, and can repeat it.";
    return ["The master has no scenario", text, "throng ctl start scenario.lua -u 10"];
  }
  return ["Ready to start", "Choose the load and press Start. Charts and results appear here.", ""];
}

/** @param {Snapshot} snapshot */
function showNextStep(snapshot) {
  const step = nextStep(snapshot);
  byId("empty").hidden = !step;
  ["title", "text", "command"].forEach((part, i) =>
    setText(byId(`empty-${part}`), step?.[i] ?? ""),
  );
}

const runView = resultsView({ loadRequest: fetchRequest, loadSummary: fetchSummary });
const eventsView = eventsTable();
/** @type {import("../shared/table.js").Column<WorkerStatus>[]} */
const statusColumns = [
  figureColumn("Users", (item) => item.users),
  p95Column((item) => item.p95_ms),
  ...healthColumns((/** @type {WorkerStatus} */ item) => item),
  troubleColumn("Silent", (item) => Math.floor(item.silent_s), formatDuration),
];
const workersView = hostsTable("Workers", statusColumns);

const peaksView = workerPeaksTable();

/** @type {Summary | null} */
let drawnSummary = null;
/** @type {string | null} */
let listedRevision = null;

/**
 * One view draws both the live run and the kept ones.
 * @param {Summary | null} summary
 * @param {boolean} kept
 */
function showRun(summary, kept) {
  runView.node.hidden = !summary;
  if (!summary) eventsView.node.hidden = peaksView.node.hidden = true;
  // Drawing a finished run again would undo the reader's zoom.
  if (summary && summary !== drawnSummary) {
    const views = kept ? [runView, peaksView, eventsView] : [runView, eventsView];
    for (const view of views) view.update(summary, !kept && !summary.complete);
  }
  drawnSummary = summary;
}

function isLiveShown() {
  return addressedPage().name === "live" && !document.hidden;
}

/**
 * @param {Snapshot} snapshot
 * @param {number} askedAt
 */
function showSnapshot(snapshot, askedAt) {
  const { status, summary } = snapshot;
  showBar(snapshot);
  byId("tabs").hidden = !status.history;
  byId("unsaved").hidden = !status.history?.trouble;
  setText(byId("unsaved"), status.history?.trouble ?? "");
  controls.update(snapshot, askedAt);
  if (isLiveShown()) {
    showNextStep(snapshot);
    workersView.update(status, true);
    showRun(summary, false);
  }
  const period = runGoing(status) && Math.floor(askedAt / RELIST_MS);
  const revision = `${revisionOf(status)} ${status.history?.trouble} ${period}`;
  if (listedRevision && listedRevision !== revision && addressedPage().name === "history")
    pages.refresh();
  listedRevision = revision;
}

/** @param {unknown} error */
function showOffline(error) {
  const silence = "The master does not answer, so this page is out of date. Trying again…";
  setText(byId("offline"), error instanceof Refusal ? error.message : silence);
  showState("offline");
  controls.disable();
}

byId("tools").append(themeButton());
workersView.node.classList.add("on-live");
byId("results").append(runView.node, workersView.node, peaksView.node, eventsView.node);
const pages = new Pages((summary) => showRun(summary, true));
const refreshStatus = followMaster(isLiveShown, showSnapshot, showOffline);
const controls = new Controls(refreshStatus);
addEventListener("hashchange", () => {
  runView.node.querySelector("dialog")?.close();
  scrollTo(0, 0);
  pages.open();
  refreshStatus();
});
pages.open();
