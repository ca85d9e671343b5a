// How many requests took how long, on a logarithmic scale, and how many of them failed.
import { Chart, roundLogs } from "../chart.js";
import { formatCount, formatMs } from "../format.js";

const BARS = 64;

/**
 * Equal steps of log10(milliseconds) that cover a histogram.
 * @param {Histogram} histogram
 */
function barsFor(histogram) {
  const logOf = (/** @type {number} */ ms) => Math.log10(Math.max(ms, 0.001));
  const [low, high] = [logOf(histogram[0][0]), logOf(histogram[histogram.length - 1][0])];
  const step = Math.max(high - low, 0.6) / (BARS - 1);
  const first = (low + high - step * (BARS - 1)) / 2;
  return {
    step,
    centres: Array.from({ length: BARS }, (_, i) => first + i * step),
    /** @param {Histogram} buckets */
    count(buckets) {
      const counts = new Array(BARS).fill(0);
      for (const [ms, count] of buckets) counts[Math.round((logOf(ms) - first) / step)] += count;
      return counts;
    },
  };
}

/**
 * A transaction has no histogram but those of its blocks of time.
 * @param {Outcome | undefined} row
 * @returns {Histogram}
 */
function histogramOf(row) {
  return (
    row?.histogram ??
    (row?.blocks ?? []).flatMap((block) => block.histogram).sort(([a], [b]) => a - b)
  );
}

/**
 * @template {Summary} Data
 * @param {(data: Data, live: boolean) => Outcome | undefined} rowOf
 * @returns {Widget<Data>}
 */
export function distributionChart(rowOf) {
  let step = 0;
  const paths = uPlot.paths.bars?.({ size: [0.85] });
  const chart = new Chart({
    title: "Latency distribution",
    lines: [
      { label: "All", colour: "blue", format: formatCount, filled: true, paths },
      { label: "Failed", colour: "bad", format: formatCount, filled: true, paths },
    ],
    least: 4,
    describe: (x) => `${formatMs(10 ** (x - step / 2))} to ${formatMs(10 ** (x + step / 2))}`,
    xAxis: {
      splits: (plot, _, low, high) => roundLogs(low, high, plot.width / 66),
      values: (_, ticks) => ticks.map((x) => formatMs(10 ** x)),
    },
    xScale: { range: (_, low, high) => [(low ?? 0) - step, (high ?? 1) + step] },
  });
  return {
    node: chart.node,
    update(data, live) {
      const row = rowOf(data, live);
      const histogram = histogramOf(row);
      chart.node.hidden = histogram.length === 0;
      if (histogram.length === 0) return;
      const bars = barsFor(histogram);
      step = bars.step;
      const failed = bars.count(row?.failed_histogram ?? []).map((count) => count || null);
      chart.show(bars.centres, [bars.count(histogram), failed], false);
    },
  };
}
