// The charts over time, with the cluster's events marked on them.
import { Chart } from "./chart.js";
import { formatClock, formatMs, formatNumber, formatPercent, shareOf } from "./format.js";
import { themeColour } from "./theme.js";

/** @typedef {import("./chart.js").Line & { value: (point: Point) => number | null | undefined }} TimeLine */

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

/**
 * @param {string} title
 * @param {TimeLine[]} lines
 * @param {{ least?: number, when?: (summary: Summary) => boolean }} options
 * @returns {Widget<Summary>}
 */
function timeChart(title, lines, { least, when } = {}) {
  /** @type {ClusterEvent[]} */
  let events = [];
  /** @type {Point[]} */
  let points = [];
  const endOf = (/** @type {Point} */ point) => point.time_s + point.width_s;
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
      points = wholePoints(summary.series);
      chart.node.hidden = when?.(summary) === false;
      const values = lines.map((line) => points.map((point) => line.value(point) ?? null));
      chart.show(points.map(endOf), values, live);
    },
  };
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
