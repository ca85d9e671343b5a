// All that both pages show of a run, and where its links lead.
import { distributionChart } from "./charts/distribution.js";
import {
  arrivalsChart,
  changeCharts,
  generatorChart,
  latencyChart,
  rateChart,
  usersChart,
} from "./charts/load.js";
import { timeBar } from "./charts/timeline.js";
import { endOf, followingClock, zoomTo } from "./clock.js";
import { group } from "./dom.js";
import { answerCards, findingCards } from "./overview/answers.js";
import { runTiles } from "./overview/tiles.js";
import { verdictWidget } from "./overview/verdict.js";
import { capacityChart, stagesTable, trialsTable } from "./sections/capacity.js";
import { DetailDialog } from "./sections/detail.js";
import {
  gaugeCharts,
  gaugesTable,
  mainMonitorCharts,
  monitorsTable,
  otherMonitorCharts,
} from "./sections/monitors.js";
import {
  changesTable,
  errorsTable,
  exampleTables,
  scriptErrorsTable,
  thresholdsTable,
} from "./sections/problems.js";
import { requestsTable } from "./sections/requests.js";
import { scenarioTables } from "./sections/scenario.js";
import { busiestStreamCharts, streamTables } from "./sections/streams.js";

/** @returns {Widget<Summary>} */
function runCharts() {
  return group("charts", [
    rateChart("Requests a second", (summary) => summary.series),
    latencyChart("Latency", (summary) => summary.series),
    changeCharts(),
    arrivalsChart(),
    usersChart(),
    mainMonitorCharts(),
    generatorChart(),
    distributionChart((summary, live) => (live ? undefined : summary.total)),
  ]);
}

/**
 * @param {string} name the label of a card, which may be beside the view
 * @returns {boolean} whether there is one
 */
function goToSection(name) {
  const section = [...document.querySelectorAll("[aria-label]")].find(
    (node) => node.ariaLabel === name && node.getClientRects().length > 0,
  );
  if (!(section instanceof HTMLElement)) return false;
  section.tabIndex = -1;
  section.focus({ preventScroll: true });
  section.scrollIntoView();
  return true;
}

/**
 * @param {Loaders} loaders how a live page gets what its brief summaries lack
 * @returns {Widget<Summary>}
 */
export function resultsView(loaders = {}) {
  const detail = new DetailDialog(loaders);
  const view = group("stack", [
    verdictWidget(),
    findingCards(),
    answerCards(),
    runTiles(),
    capacityChart(),
    trialsTable(),
    timeBar(),
    runCharts(),
    thresholdsTable(),
    stagesTable(),
    changesTable(),
    requestsTable(),
    errorsTable(true),
    scriptErrorsTable(),
    ...streamTables(),
    busiestStreamCharts(),
    ...scenarioTables(),
    gaugesTable(),
    gaugeCharts(),
    monitorsTable(),
    otherMonitorCharts(),
    ...exampleTables(true),
    detail,
  ]);
  /** @type {Summary | null} */
  let run = null;
  view.node.addEventListener("choose", (event) => {
    const choice = /** @type {CustomEvent<Choice>} */ (event).detail;
    if (choice.kind === "span") {
      if (run) zoomTo(run, [choice.time_s, endOf(choice)]);
      goToSection("Over time");
    } else if (choice.kind === "section") {
      if (!goToSection(choice.name)) goToSection("Over time");
    } else {
      detail.open(choice);
    }
  });
  return followingClock({
    node: view.node,
    update: (summary, live) => view.update((run = summary), live),
  });
}
