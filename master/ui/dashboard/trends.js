// Latency and rate across the runs of one scenario. A click on a run's point opens it.
import { Chart } from "../shared/chart.js";
import { group } from "../shared/dom.js";
import { formatMs, formatNumber } from "../shared/format.js";
import { labelTexts } from "../shared/labels.js";
import { runAddress, startedText } from "./kept.js";

const dayName = new Intl.DateTimeFormat("en-US", {
  month: "short",
  day: "numeric",
  timeZone: "UTC",
});

/** @typedef {import("../shared/chart.js").Line & { value(run: KeptRun): number | null | undefined }} Trend */

/**
 * The time of day, or the day if the runs are of several.
 * @param {KeptRun[]} runs
 * @param {KeptRun} run
 */
function tickText(runs, run) {
  const [day, time = ""] = startedText(run).split(" ");
  const sameDay = [runs[0], runs[runs.length - 1]].every((end) => startedText(end).startsWith(day));
  return sameDay || !Date.parse(day) ? time.slice(0, 5) : dayName.format(Date.parse(day));
}

/**
 * The first trend has a point for each run, which is red if that did not pass.
 * @param {string} title
 * @param {Trend[]} trends
 * @returns {Widget<KeptRun[]>}
 */
function trendChart(title, trends) {
  /** @type {KeptRun[]} */
  let runs = [];
  /** @type {KeptRun | undefined} */
  let pointed;
  const [first, ...others] = trends;
  const passed = (/** @type {KeptRun} */ run) => run.complete && run.verdict === "pass";
  /** @type {Trend[]} */
  const lines = [
    { ...first, dots: true, joined: true },
    ...others,
    {
      ...first,
      label: "Did not pass",
      colour: "bad",
      dots: true,
      value: (run) => (passed(run) ? null : first.value(run)),
    },
  ];
  const chart = new Chart({
    title,
    lines,
    describe(x) {
      pointed = runs[x];
      return pointed ? [startedText(pointed), ...labelTexts(pointed)].join(" · ") : "";
    },
    xScale: { range: (_, min, max) => [min - 0.3, max + 0.3] },
    xAxis: {
      space: 70,
      incrs: [1, 10, 100, 1000].flatMap((power) => [power, 2 * power, 5 * power]),
      values: (_, ticks) => ticks.map((x) => (runs[x] ? tickText(runs, runs[x]) : "")),
    },
    zoom() {},
  });
  const open = () => pointed && location.assign(runAddress(pointed.run_id));
  const plot = /** @type {HTMLElement} */ (chart.node.querySelector(".plot"));
  plot.querySelector(".u-over")?.addEventListener("click", open);
  plot.addEventListener("keydown", (event) => event.key === "Enter" && open());
  return {
    node: chart.node,
    update(shown) {
      runs = shown;
      const values = lines.map(({ value }) => runs.map((run) => value(run) ?? null));
      chart.show([...runs.keys()], values, false);
    },
  };
}

/** @returns {Widget<KeptRun[]>} of runs in order of time */
export function trendCharts() {
  return group("charts", [
    trendChart("p95 latency by run", [
      { label: "p95", colour: "blue", format: formatMs, value: (run) => run.total.latency_ms?.p95 },
      {
        label: "p95 from schedule",
        colour: "amber",
        dashed: true,
        format: formatMs,
        value: (run) => run.total.scheduled_latency_ms?.p95,
      },
    ]),
    trendChart("Requests a second by run", [
      { label: "Requests", colour: "teal", format: formatNumber, value: (run) => run.total.rps },
    ]),
  ]);
}
