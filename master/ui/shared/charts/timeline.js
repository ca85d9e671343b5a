// A chart on the run's time axis, and the bar that explains and controls that axis.
import { Chart } from "../chart.js";
import {
  clockOrigin,
  clockSwitch,
  endOf,
  formatTime,
  isZoomed,
  timeRange,
  zoomTo,
} from "../clock.js";
import { el } from "../dom.js";
import { formatNumber } from "../format.js";
import { MARK_KINDS, drawMarks, markWithin, marksOf } from "./marks.js";

/**
 * @template Item
 * @typedef {import("../chart.js").Line & { value: (point: Item) => number | null | undefined }} LineOf
 */

const TICK_SECONDS = [
  1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400, 604800,
];

/**
 * A rate over the part of a second in which a run ended says little, and would set the scale.
 * @template {Span} Item
 * @param {Item[] | undefined} series
 */
export function wholePoints(series = []) {
  const whole = series.filter((point) => point.width_s >= 0.9);
  return whole.length ? whole : series;
}

/**
 * @template Item
 * @param {string} label
 * @param {string} colour
 * @param {(point: Item) => number | null | undefined} value
 * @param {Partial<import("../chart.js").Line>} more
 * @returns {LineOf<Item>}
 */
export function timeLine(label, colour, value, more = {}) {
  return { label, colour, value, format: formatNumber, ...more };
}

/**
 * Ticks at the round times of the clock in use.
 * @param {Summary} summary
 * @param {number} step
 */
function roundTimes(summary, step) {
  const [origin, [from, to]] = [clockOrigin(summary), timeRange(summary)];
  const ticks = [];
  for (let n = Math.ceil((origin + from) / step); n * step <= origin + to; n++)
    ticks.push(n * step - origin);
  return ticks;
}

/**
 * A point is drawn where it ends. The chart is hidden while `pointsOf` gives no list.
 * @template {Span} Item
 * @template {Summary} Data
 * @param {string} title
 * @param {(data: Data) => Item[] | undefined} pointsOf
 * @param {LineOf<NoInfer<Item>>[]} lines
 * @param {number} [least] the y axis reaches at least this
 * @returns {Widget<Data>}
 */
export function timeChart(title, pointsOf, lines, least) {
  /** @type {Summary | null} */
  let run = null;
  /** @type {import("./marks.js").Mark[]} */
  let marks = [];
  /** @type {Item[]} */
  let points = [];
  const timeAt = (/** @type {number} */ x) => (run ? formatTime(run, x) : "");
  const chart = new Chart({
    title,
    lines,
    least,
    sync: "time",
    describe(x, index) {
      const mark = markWithin(marks, points[index]);
      return mark ? `${mark.text} · ${timeAt(x)}` : timeAt(x);
    },
    xAxis: {
      incrs: TICK_SECONDS,
      space: () => 24 + 7 * Math.max(5, timeAt(run ? timeRange(run)[1] : 0).length),
      splits: (_plot, _axis, _from, _to, step) => (run ? roundTimes(run, step) : []),
      values: (_, ticks) => ticks.map(timeAt),
    },
    xScale: { range: () => (run ? timeRange(run) : [0, 1]) },
    decorate: (plot) => drawMarks(plot, marks),
    zoom: (range) => run && zoomTo(run, range),
  });
  chart.node.classList.add("timed");
  return {
    node: chart.node,
    update(data, live) {
      const series = pointsOf(data);
      chart.node.hidden = !series;
      if (!series) return;
      [run, marks, points] = [data, marksOf(data), series];
      const values = lines.map((line) => points.map((point) => line.value(point) ?? null));
      chart.show(points.map(endOf), values, live);
    },
  };
}

/** @returns {Widget<Summary>} */
export function timeBar() {
  const keys = Object.entries(MARK_KINDS).map(([kind, { label, colour }]) => {
    const swatch = el("i", { class: kind });
    swatch.style.color = `var(--${colour})`;
    return { kind, node: el("span", {}, swatch, label) };
  });
  const legend = el("div", { class: "marks" }, ...keys.map((key) => key.node));
  const whole = el("button", {}, "Show the whole run");
  const title = el("h2", {}, "Over time");
  const attributes = { class: "time-bar", role: "group", "aria-label": "Over time" };
  return {
    node: el("div", attributes, title, legend, whole, clockSwitch()),
    update(summary) {
      const kinds = new Set(marksOf(summary).map((mark) => String(mark.kind)));
      for (const { kind, node } of keys) node.hidden = !kinds.has(kind);
      whole.hidden = !isZoomed(summary);
      whole.onclick = () => zoomTo(summary, null);
    },
  };
}
