// Levels over time: the target's own metrics, and the scenario's gauges.
import { timeChart, timeLine } from "../charts/timeline.js";
import { widgetForEach } from "../dom.js";
import { formatNumber, unitFormat } from "../format.js";
import { tableWidget } from "../table.js";
import { figureColumn, linkedName } from "../tables.js";

const MAIN_MONITORS_DRAWN = 4;
const OTHER_MONITORS_DRAWN = 16;
const GAUGES_DRAWN = 8;
const MONITOR_TITLES = new Map([
  ["cpu", "CPU"],
  ["memory", "Memory"],
  ["disk", "Disk busy"],
  ["network_in", "Network in"],
  ["network_out", "Network out"],
  ["cpu_core", "Busiest core"],
  ["cpu_steal", "CPU stolen"],
  ["memory_share", "Memory in use"],
  ["listen_overflows", "Listen queue overflows"],
  ["retransmits", "TCP retransmits"],
  ["conntrack", "Tracked connections"],
  ["descriptors", "Descriptors"],
  ["disk_read", "Disk reads"],
  ["disk_write", "Disk writes"],
]);

/** @param {{ name: string }} reading */
export function monitorTitle({ name }) {
  return MONITOR_TITLES.get(name) ?? name;
}

/** @param {{ name: string, source?: string }} reading */
export function monitorKey({ name, source }) {
  return `${source} ${name}`;
}

/**
 * @param {Summary} summary
 * @param {{ name: string, source?: string }} wanted
 */
export function findMonitor({ monitors }, wanted) {
  return monitors?.find((monitor) => monitorKey(monitor) === monitorKey(wanted));
}

/** @param {Monitor} monitor */
export function monitorChart(monitor) {
  const format = unitFormat(monitor.unit);
  const pointsOf = (/** @type {Summary} */ summary) => {
    const series = findMonitor(summary, monitor)?.series;
    // While each point is one scrape, its max is its mean.
    return series?.every((p) => p.max === p.value)
      ? series.map((p) => ({ ...p, max: null }))
      : series;
  };
  return timeChart(
    `${monitorTitle(monitor)}: ${monitor.source}`,
    pointsOf,
    [
      timeLine("Mean", "teal", (p) => p.value, { format, filled: true }),
      timeLine("Max", "violet", (p) => p.max, {
        format,
        dashed: true,
      }),
    ],
    monitor.unit === "ratio" ? 1 : 0,
  );
}

/**
 * The monitors to show beside the load: those that thresholds name, then CPU and memory. With none
 * of those, any will do.
 * @param {Summary} summary
 */
export function mainMonitors({ monitors = [], thresholds }) {
  const names = new Set([...thresholds.map((threshold) => threshold.metric), "cpu", "memory"]);
  const main = [...names].flatMap((name) => monitors.filter((monitor) => monitor.name === name));
  return main.length ? main : monitors;
}

/** @param {Summary} summary */
function mainMonitorsDrawn(summary) {
  return mainMonitors(summary).slice(0, MAIN_MONITORS_DRAWN);
}

export function mainMonitorCharts() {
  return widgetForEach("more-charts", mainMonitorsDrawn, monitorKey, monitorChart);
}

export function otherMonitorCharts() {
  const others = (/** @type {Summary} */ summary) => {
    const main = mainMonitorsDrawn(summary);
    return (summary.monitors ?? [])
      .filter((monitor) => !main.includes(monitor))
      .slice(0, OTHER_MONITORS_DRAWN);
  };
  return widgetForEach("charts", others, monitorKey, monitorChart);
}

/** @returns {Widget<Summary>} */
export function monitorsTable() {
  /** @type {(key: "mean" | "max") => import("../table.js").Column<Monitor>} */
  const reading = (key) => ({
    ...figureColumn(key, (/** @type {Monitor} */ monitor) => monitor[key]),
    text: (monitor) => unitFormat(monitor.unit)(monitor[key]),
  });
  return tableWidget("Monitors", (s) => s.monitors, [
    linkedName(({ name, source }) => ({ kind: "monitor", name, source })),
    { title: "Source", value: (monitor) => monitor.source },
    reading("mean"),
    reading("max"),
    {
      title: "Latest error",
      value: (monitor) => monitor.error,
      style: "message",
      tone: () => "warn",
      optional: true,
    },
  ]);
}

/** @param {{ name: string }} gauge */
export function gaugeChart({ name }) {
  return timeChart(name, (s) => s.gauges?.find((gauge) => gauge.name === name)?.series, [
    timeLine("Mean", "blue", (p) => p.mean),
    timeLine("Min", "teal", (p) => p.min, { dashed: true }),
    timeLine("Max", "violet", (p) => p.max, { dashed: true }),
  ]);
}

export function gaugeCharts() {
  const drawn = (/** @type {Summary} */ s) =>
    (s.gauges ?? []).filter((gauge) => gauge.series).slice(0, GAUGES_DRAWN);
  return widgetForEach("charts", drawn, (gauge) => gauge.name, gaugeChart);
}

/** @returns {Widget<Summary>} */
export function gaugesTable() {
  return tableWidget("Gauges", (s) => s.gauges, [
    linkedName(({ name, series }) => series && { kind: "gauge", name }),
    figureColumn("Last", (gauge) => gauge.last, formatNumber),
    figureColumn("min", (gauge) => gauge.min, formatNumber),
    figureColumn("mean", (gauge) => gauge.mean, formatNumber),
    figureColumn("max", (gauge) => gauge.max, formatNumber),
  ]);
}
