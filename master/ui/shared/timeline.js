// The charts over time, with the cluster's events marked on them.
import { Chart } from "./chart.js";
import { el } from "./dom.js";
import { formatClock, formatMs, formatNumber, formatPercent, shareOf } from "./format.js";
import { themeColour } from "./theme.js";

/**
 * @template Item
 * @typedef {import("./chart.js").Line & { value: (point: Item) => number | null | undefined }} LineOf
 */
/** @typedef {LineOf<Point>} TimeLine */

const GAUGES_DRAWN = 8;
const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400];

/**
 * @param {import("uplot")} plot
 * @param {ClusterEvent[]} events
 */
function markEvents(plot, events) {
  const { ctx, bbox } = plot;
  const size = 4 * devicePixelRatio;
  ctx.save();
  ctx.lineWidth = devicePixelRatio;
  ctx.setLineDash([size / 2, size]);
  for (const event of events) {
    const x = Math.round(plot.valToPos(event.time_s, "x", true));
    if (x <= bbox.left || x > bbox.left + bbox.width) continue;
    ctx.strokeStyle = ctx.fillStyle = themeColour(event.kind === "lost" ? "bad" : "faint");
    ctx.stroke(new Path2D(`M${x} ${bbox.top}v${bbox.height}`));
    ctx.fill(new Path2D(`M${x} ${bbox.top}l${size} ${-1.5 * size}h${-2 * size}z`));
  }
  ctx.restore();
}

/**
 * A rate over the sliver of a second in which a run ended says little, and would set the scale.
 * @param {Point[]} series
 */
export function wholePoints(series) {
  const whole = series.filter((point) => point.width_s >= 0.5);
  return whole.length ? whole : series;
}

/** @typedef {{ least?: number, when?: (summary: Summary) => boolean }} ChartOptions */

/**
 * @template {Span} Item
 * @param {string} title
 * @param {(summary: Summary) => Item[]} pointsOf
 * @param {LineOf<Item>[]} lines
 * @param {ChartOptions} options
 * @returns {Widget<Summary>}
 */
function spanChart(title, pointsOf, lines, { least, when } = {}) {
  /** @type {ClusterEvent[]} */
  let events = [];
  /** @type {Item[]} */
  let points = [];
  const endOf = (/** @type {Item} */ point) => point.time_s + point.width_s;
  const describe = (/** @type {number} */ x) => {
    const from = points.find((point) => endOf(point) === x)?.time_s ?? x;
    const within = events.filter((event) => event.time_s > from && event.time_s <= x);
    return [...within.slice(0, 1).map((event) => event.message), formatClock(x)].join(" · ");
  };
  const chart = new Chart({
    title,
    lines,
    least,
    describe,
    sync: "time",
    xAxis: { incrs: TICK_SECONDS, space: 64, values: (_, ticks) => ticks.map(formatClock) },
    xScale: { range: (_, min, max) => (max > min ? [min, max] : [(min ?? 1) - 1, (min ?? 1) + 1]) },
    decorate: (plot) => markEvents(plot, events),
  });
  return {
    node: chart.node,
    update(summary, live) {
      events = summary.events;
      points = pointsOf(summary);
      chart.node.hidden = when?.(summary) === false;
      const values = lines.map((line) => points.map((point) => line.value(point) ?? null));
      chart.show(points.map(endOf), values, live);
    },
  };
}

/**
 * @param {string} title
 * @param {TimeLine[]} lines
 * @param {ChartOptions} [options]
 */
function timeChart(title, lines, options) {
  return spanChart(title, (summary) => wholePoints(summary.series), lines, options);
}

/**
 * @param {string} label
 * @param {string} colour
 * @param {TimeLine["value"]} value
 * @param {Partial<TimeLine>} more
 * @returns {TimeLine}
 */
function timeLine(label, colour, value, more = {}) {
  return { label, colour, value, format: formatNumber, ...more };
}

export function throughputChart() {
  return timeChart("Requests a second", [
    timeLine("All", "blue", (p) => p.rps, { filled: true }),
    timeLine("Failed", "bad", (p) => p.failures_per_s, { filled: true }),
  ]);
}

export function latencyChart() {
  const format = formatMs;
  return timeChart("Latency", [
    timeLine("p50", "teal", (p) => p.latency_ms?.p50, { format }),
    timeLine("p95", "blue", (p) => p.latency_ms?.p95, { format }),
    timeLine("p99", "violet", (p) => p.latency_ms?.p99, { format }),
    timeLine("p99 with time late or queued", "amber", (p) => p.scheduled_latency_ms?.p99, {
      format,
      dashed: true,
    }),
  ]);
}

export function usersChart() {
  const intended = (/** @type {Point} */ p) =>
    p.intended_rate !== null && p.intended_users === 0 ? null : p.intended_users;
  return timeChart(
    "Users",
    [
      timeLine("Running", "blue", (p) => p.users, { filled: true }),
      timeLine("Intended", "muted", intended, { dashed: true }),
    ],
    { least: 4 },
  );
}

export function arrivalsChart() {
  return timeChart(
    "Arrivals a second",
    [
      timeLine("Started", "blue", (p) => shareOf(p.started, p.width_s), { filled: true }),
      timeLine("Intended", "muted", (p) => p.intended_rate, { dashed: true }),
      timeLine("Dropped", "bad", (p) => shareOf(p.dropped, p.width_s)),
    ],
    { when: (summary) => summary.open_model },
  );
}

export function generatorChart() {
  return timeChart(
    "Generator: the busiest worker",
    [
      timeLine("CPU", "teal", (p) => p.cpu_percent, { format: formatPercent, filled: true }),
      timeLine("Loop lag", "amber", (p) => p.loop_lag_ms, { format: formatMs, right: true }),
    ],
    { least: 100 },
  );
}

/** @param {string} name */
function gaugeChart(name) {
  const format = formatNumber;
  return spanChart(name, (s) => s.gauges?.find((gauge) => gauge.name === name)?.series ?? [], [
    { label: "Mean", colour: "blue", value: (p) => p.mean, format },
    { label: "Min", colour: "teal", value: (p) => p.min, format, dashed: true },
    { label: "Max", colour: "violet", value: (p) => p.max, format, dashed: true },
  ]);
}

/** @returns {Widget<Summary>} */
export function gaugeCharts() {
  const node = el("div", { class: "charts" });
  /** @type {Map<string, Widget<Summary>>} */
  const charts = new Map();
  return {
    node,
    update(summary, live) {
      const drawn = (summary.gauges ?? []).filter((gauge) => gauge.series).slice(0, GAUGES_DRAWN);
      node.hidden = drawn.length === 0;
      for (const chart of charts.values()) chart.node.hidden = true;
      for (const { name } of drawn) {
        const chart = charts.get(name) ?? gaugeChart(name);
        if (!charts.has(name)) node.append(chart.node);
        charts.set(name, chart);
        chart.update(summary, live);
      }
    },
  };
}
