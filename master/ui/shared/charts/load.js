// The charts of the load: rate and latency, of a run or of one row; users, arrivals and workers.
import { widgetForEach } from "../dom.js";
import { formatMs, formatPercent, requestLabel, shareOf } from "../format.js";
import { timeChart, timeLine, wholePoints } from "./timeline.js";

const CHANGES_DRAWN = 2;

/**
 * @template {Summary} Data
 * @param {string} title
 * @param {(data: Data) => RowPoint[] | undefined} seriesOf
 */
export function rateChart(title, seriesOf) {
  const pointsOf = (/** @type {Data} */ data) => seriesOf(data) && wholePoints(seriesOf(data));
  return timeChart(title, pointsOf, [
    timeLine("All", "blue", (p) => p.rps, { filled: true }),
    timeLine("Failed", "bad", (p) => shareOf(p.failures, p.width_s), { filled: true }),
  ]);
}

/**
 * @template {Summary} Data
 * @param {string} title
 * @param {(data: Data) => RowPoint[] | undefined} seriesOf
 */
export function latencyChart(title, seriesOf) {
  const format = formatMs;
  return timeChart(title, seriesOf, [
    timeLine("p50", "teal", (p) => p.latency_ms?.p50, { format }),
    timeLine("p95", "blue", (p) => p.latency_ms?.p95, { format }),
    timeLine("p99", "violet", (p) => p.latency_ms?.p99, { format }),
    timeLine("p99 with time late or queued", "amber", (p) => p.scheduled_latency_ms?.p99, {
      format,
      dashed: true,
    }),
  ]);
}

/**
 * @template {{ method: string, name: string }} Item
 * @param {Item[]} items
 * @param {{ method?: string, name: string }} request
 */
export function ofRequest(items, { method, name }) {
  return items.filter((item) => item.name === name && item.method === method);
}

/** A request that changed may be too rare to show in the total. */
export function changeCharts() {
  return widgetForEach(
    "more-charts",
    (/** @type {Summary} */ summary, live) =>
      live
        ? []
        : (summary.diagnosis?.changes ?? []).filter((change) => !change.of).slice(0, CHANGES_DRAWN),
    requestLabel,
    (change) =>
      latencyChart(
        `Latency of ${requestLabel(change)}`,
        (s) => ofRequest(s.requests, change)[0]?.series,
      ),
  );
}

export function usersChart() {
  const planned = (/** @type {Point} */ p) =>
    p.intended_rate !== null && p.intended_users === 0 ? null : p.intended_users;
  return timeChart(
    "Users",
    (/** @type {Summary} */ summary) => wholePoints(summary.series),
    [
      timeLine("Running", "blue", (p) => p.users, { filled: true }),
      timeLine("Planned", "muted", planned, { dashed: true }),
      timeLine("Requests unanswered", "amber", (p) => p.waiting),
    ],
    4,
  );
}

export function arrivalsChart() {
  return timeChart("Arrivals a second", (s) => (s.open_model ? wholePoints(s.series) : undefined), [
    timeLine("Started", "blue", (p) => shareOf(p.started, p.width_s), { filled: true }),
    timeLine("Planned", "muted", (p) => p.intended_rate, { dashed: true }),
    timeLine("Dropped", "bad", (p) => shareOf(p.dropped, p.width_s)),
  ]);
}

export function generatorChart() {
  return timeChart(
    "Generator: the busiest worker",
    (/** @type {Summary} */ summary) => wholePoints(summary.series),
    [
      timeLine("CPU", "teal", (p) => p.cpu_percent, { format: formatPercent, filled: true }),
      timeLine("Loop lag", "amber", (p) => p.loop_lag_ms, { format: formatMs, right: true }),
    ],
    100,
  );
}
