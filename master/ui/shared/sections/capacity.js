// Latency against load: the trials of a capacity search, and the stages of any other run.
import { Chart, roundLogs } from "../chart.js";
import { stageLoad } from "../charts/marks.js";
import { formatSpan } from "../clock.js";
import { formatMs, formatNumber, formatShare, loadFormat, unitFormat } from "../format.js";
import { figureColumn, timedTable, troubleColumn } from "../tables.js";
import { themeColour } from "../theme.js";
import { mainMonitors, monitorTitle } from "./monitors.js";

/**
 * @template Item
 * @typedef {import("../table.js").Column<Item>} PeriodColumn
 */

const MONITOR_COLUMNS = 3;
/** @type {Rank[]} */
const PERIOD_RANKS = ["p50", "p95", "p99"];

/**
 * @param {Summary} summary
 * @returns {PeriodColumn<Period>}
 */
function spanColumn(summary) {
  return {
    title: "Time",
    value: (period) => period.time_s,
    text: (period) => formatSpan(summary, period),
    link: ({ time_s, width_s }) =>
      summary.complete && width_s ? { kind: "span", time_s, width_s } : undefined,
    style: "tag",
  };
}

/**
 * @param {Summary} summary
 * @returns {PeriodColumn<Period>[]} the highest mean among the sources of each main monitor
 */
function monitorColumns(summary) {
  const kindOf = (/** @type {Reading} */ { name, unit }) => `${unit} ${name}`;
  const kinds = new Map(mainMonitors(summary).map((monitor) => [kindOf(monitor), monitor]));
  return [...kinds].slice(0, MONITOR_COLUMNS).map(([kind, monitor]) => ({
    title: monitorTitle(monitor),
    format: unitFormat(monitor.unit),
    value({ monitors = [] }) {
      const means = monitors.flatMap((reading) =>
        kindOf(reading) === kind ? (reading.mean ?? []) : [],
      );
      return means.length ? Math.max(...means) : null;
    },
  }));
}

/**
 * @param {Summary} summary
 * @returns {PeriodColumn<Period>[]}
 */
function periodColumns(summary) {
  return [
    figureColumn("Requests/s", (period) => period.rps, formatNumber),
    troubleColumn("Failed", (period) => period.failure_rate, formatShare),
    ...PERIOD_RANKS.map((rank) =>
      figureColumn(rank, (/** @type {Period} */ period) => period.latency_ms?.[rank], formatMs),
    ),
    ...monitorColumns(summary),
  ];
}

/** @param {Trial} trial */
function trialResult({ passed }) {
  if (passed === null) return { word: "not judged", tone: "warn" };
  return passed ? { word: "held", tone: "good" } : { word: "missed", tone: "bad" };
}

export function trialsTable() {
  return timedTable(
    "Trials",
    (s) => s.capacity?.trials,
    (summary) => {
      const of = summary.capacity?.of ?? "rate";
      return [
        spanColumn(summary),
        { title: "Kind", value: (trial) => trial.kind, style: "tag" },
        figureColumn("Load", (trial) => trial.load, loadFormat(of)),
        figureColumn("Delivered", (trial) => trial.delivered, loadFormat(of)),
        ...periodColumns(summary),
        {
          title: "Result",
          value: (trial) => trialResult(trial).word,
          tone: (trial) => trialResult(trial).tone,
          style: "tag",
        },
        { title: "Why", value: (trial) => trial.reason, style: "message" },
      ];
    },
    { showAll: true },
  );
}

export function stagesTable() {
  return timedTable(
    "Stages",
    (s) => s.stages,
    (summary) => [
      spanColumn(summary),
      { title: "Group", value: (stage) => stage.group, style: "name" },
      { ...figureColumn("Load", (stage) => stage.load), text: stageLoad },
      {
        ...figureColumn("Delivered", (stage) => stage.delivered),
        text: (stage) => loadFormat(stage.of)(stage.delivered),
      },
      ...periodColumns(summary),
    ],
  );
}

/**
 * The figure to chart, and its limit if a threshold on all requests has one.
 * @param {Summary} summary
 * @returns {{ rank: Rank, threshold?: Threshold }}
 */
function chartedLatency({ thresholds, capacity }) {
  const ranks = Object.keys(capacity?.trials.find((trial) => trial.latency_ms)?.latency_ms ?? {});
  const rankOf = (/** @type {Threshold} */ { expression }) => /^[\w.]+/.exec(expression)?.[0] ?? "";
  const overall = thresholds.filter(
    (t) =>
      t.unit === "ms" &&
      ranks.includes(rankOf(t)) &&
      !(t.request || t.metric || t.step || t.stream),
  );
  const threshold = overall.find((t) => t.label === capacity?.limit) ?? overall[0];
  return { rank: threshold ? /** @type {Rank} */ (rankOf(threshold)) : "p95", threshold };
}

/**
 * @param {import("uplot")} plot
 * @param {Summary} summary
 */
function drawLimits(plot, summary) {
  const { ctx, bbox } = plot;
  const { capacity } = summary;
  const { threshold } = chartedLatency(summary);
  const unit = devicePixelRatio;
  ctx.save();
  ctx.font = `${11 * unit}px ${getComputedStyle(document.body).fontFamily}`;
  ctx.textBaseline = "bottom";
  ctx.lineWidth = unit;
  ctx.setLineDash([5 * unit, 4 * unit]);
  if (threshold?.limit) {
    const y = Math.round(plot.valToPos(threshold.limit, "y", true)) + unit / 2;
    ctx.strokeStyle = ctx.fillStyle = themeColour("bad");
    ctx.textAlign = "left";
    ctx.stroke(new Path2D(`M${bbox.left} ${y}h${bbox.width}`));
    ctx.fillText(threshold.expression, bbox.left + 4 * unit, y - 3 * unit);
  }
  if (capacity?.lower) {
    const x = Math.round(plot.valToPos(capacity.lower, "x", true)) + unit / 2;
    ctx.strokeStyle = ctx.fillStyle = themeColour("good");
    ctx.textAlign = "right";
    ctx.stroke(new Path2D(`M${x} ${bbox.top}v${bbox.height}`));
    ctx.fillText(`holds ${loadFormat(capacity.of)(capacity.lower)}`, x, bbox.top - 2 * unit);
  }
  ctx.restore();
}

/** @returns {Widget<Summary>} */
export function capacityChart() {
  /** @type {Summary | null} */
  let run = null;
  /** @type {Trial[]} */
  let trials = [];
  const format = formatMs;
  const formatLoad = (/** @type {number} */ load) => loadFormat(run?.capacity?.of ?? "rate")(load);
  const chart = new Chart({
    title: "Latency against delivered load",
    lines: [
      { label: "Held", colour: "good", format, dots: true, joined: true },
      { label: "Missed", colour: "bad", format, dots: true },
      { label: "Not judged", colour: "amber", format, dots: true },
    ],
    describe: (x, i) => `${formatLoad(x)} delivered of ${formatLoad(trials[i].load)}`,
    xAxis: { space: 80, values: (_, ticks) => ticks.map(formatLoad) },
    xScale: {
      range: (_, _low, high) => [0, Math.max(high ?? 1, run?.capacity?.lower ?? 0) * 1.08],
    },
    yAxis: {
      splits: (_plot, _axis, low, high) =>
        roundLogs(Math.log10(low), Math.log10(high), 9).map((log) => 10 ** log),
      filter: (_, ticks) => ticks,
    },
    yScale: {
      distr: 3,
      range(_, low, high) {
        const limit = (run && chartedLatency(run).threshold?.limit) || high || 1;
        return [Math.min(low ?? limit, limit) / 1.5, Math.max(high ?? limit, limit) * 1.5];
      },
    },
    decorate: (plot) => run && drawLimits(plot, run),
  });
  return {
    node: chart.node,
    update(summary) {
      run = summary;
      trials = (summary.capacity?.trials ?? []).filter((trial) => trial.latency_ms);
      trials.sort((a, b) => a.delivered - b.delivered);
      chart.node.hidden = trials.length === 0;
      if (trials.length === 0) return;
      const { rank } = chartedLatency(summary);
      const valuesOf = (/** @type {boolean | null} */ passed) =>
        trials.map((trial) => (trial.passed === passed && trial.latency_ms?.[rank]) || null);
      chart.setTitle(`${rank} latency against delivered load`);
      chart.show(
        trials.map((trial) => trial.delivered),
        [true, false, null].map(valuesOf),
        false,
      );
    },
  };
}
