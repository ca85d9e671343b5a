// The tables of a summary.
import { el, group } from "./dom.js";
import {
  formatBytes,
  formatClock,
  formatCount,
  formatMs,
  formatNumber,
  formatPercent,
  formatShare,
  formatUtc,
  shareOf,
} from "./format.js";
import { Table, tableWidget } from "./table.js";

/**
 * @template Item
 * @typedef {import("./table.js").Column<Item>} ColumnOf
 */

/**
 * @template Item
 * @param {string} title
 * @param {(item: Item) => number | null | undefined} value
 * @returns {ColumnOf<Item>}
 */
export function figureColumn(title, value, format = formatCount) {
  return { title, value, format };
}

/**
 * A figure that is bad unless it is zero.
 * @template Item
 * @param {string} title
 * @param {(item: Item) => number | null} value
 * @returns {ColumnOf<Item>}
 */
export function troubleColumn(title, value, format = formatCount) {
  return { title, value, format, tone: (item) => (value(item) ? "bad" : "quiet") };
}

/**
 * @template Item
 * @param {(item: Item) => Latency | null} latencyOf
 * @returns {ColumnOf<Item>[]}
 */
function latencyColumns(latencyOf) {
  /** @type {Rank[]} */
  const ranks = ["min", "mean", "p50", "p90", "p95", "p99", "p99.9", "max"];
  return ranks.map((rank) => figureColumn(rank, (item) => latencyOf(item)?.[rank], formatMs));
}

/** @type {ColumnOf<{ method: string }>} */
const methodColumn = { title: "Method", value: (item) => item.method, style: "tag" };
/** @type {ColumnOf<{ name: string }>} */
const nameColumn = { title: "Name", value: (item) => item.name, style: "name" };
/** @type {ColumnOf<{ count: number }>} */
const countColumn = figureColumn("Count", (item) => item.count);
/** @type {ColumnOf<Timed>[]} */
const timedColumns = latencyColumns((item) => item.latency_ms);
/** @type {ColumnOf<Timed & { count: number, failures: number, rps: number }>[]} */
const outcomeColumns = [
  countColumn,
  troubleColumn("Failed", (item) => item.failures),
  figureColumn("Per second", (item) => item.rps, formatNumber),
  ...timedColumns,
];

/** @type {Record<Phase, string>} */
const PHASES = {
  dns: "DNS",
  connect: "Connect",
  tls: "TLS",
  send: "Send",
  wait: "Wait",
  transfer: "Transfer",
};

/** @param {Record<string, number> | undefined} codes */
function statusCodes(codes) {
  return Object.entries(codes ?? {})
    .map(([code, count]) => `${code === "0" ? "no reply" : code} × ${formatCount(count)}`)
    .join(",  ");
}

/** @type {Record<string, ColumnOf<Row>[]>} */
const REQUEST_VIEWS = {
  "All requests": outcomeColumns,
  "Successes only": [
    figureColumn("Count", (row) => row.count - row.failures),
    ...latencyColumns((/** @type {Row} */ row) => row.ok_latency_ms),
  ],
  "Failures only": [
    troubleColumn("Count", (row) => row.failures),
    troubleColumn("Share", (row) => shareOf(row.failures, row.count), formatShare),
    ...latencyColumns((/** @type {Row} */ row) => row.failed_latency_ms),
  ],
  "With time late or queued": latencyColumns((row) => row.scheduled_latency_ms ?? row.latency_ms),
  "Mean time in each phase": [
    figureColumn("Connections", (row) => row.connections),
    ...Object.entries(PHASES).map(([phase, title]) =>
      figureColumn(
        title,
        (/** @type {Row} */ row) => row.timings_ms?.[/** @type {Phase} */ (phase)],
        formatMs,
      ),
    ),
  ],
  "Status codes and sizes": [
    { title: "Status codes", value: (row) => statusCodes(row.status_codes) },
    figureColumn("Cut off", (row) => row.interrupted),
    troubleColumn("Hung", (row) => row.hung ?? null),
    figureColumn("Resent", (row) => row.resent),
    figureColumn("Received", (row) => row.bytes_received, formatBytes),
    figureColumn("Each", (row) => shareOf(row.bytes_received, row.count), formatBytes),
  ],
};

/** @returns {Widget<Summary>} */
function requestsTable() {
  const options = Object.keys(REQUEST_VIEWS).map((view) => el("option", {}, view));
  const views = el("select", { "aria-label": "Figures to show" }, ...options);
  const columns = () => [methodColumn, nameColumn, ...REQUEST_VIEWS[views.value]];
  const table = new Table("Requests", columns(), views);
  views.addEventListener("change", () => table.setColumns(columns()));
  return { node: table.node, update: (summary) => table.show(summary.requests, [summary.total]) };
}

/** @param {Summary} summary */
function streamTimes({ streams = [] }) {
  return streams.flatMap(({ protocol, name, first_message_ms, gap_ms, duration_ms }) =>
    Object.entries({ "first message": first_message_ms, gap: gap_ms, duration: duration_ms }).map(
      ([time, latency_ms]) => ({ protocol, name, time, latency_ms }),
    ),
  );
}

/** @returns {Widget<Summary>[]} */
function streamTables() {
  /** @type {ColumnOf<{ protocol: string }>} */
  const protocolColumn = { title: "Protocol", value: (item) => item.protocol, style: "tag" };
  return [
    tableWidget("Streams", (s) => s.streams, [
      protocolColumn,
      nameColumn,
      figureColumn("Opened", (stream) => stream.opened),
      figureColumn("Peak open", (stream) => stream.peak_open),
      troubleColumn("Failed", (stream) => stream.failed),
      figureColumn("Sent", (stream) => stream.sent),
      figureColumn("Received", (stream) => stream.received),
      figureColumn("Per second", (stream) => stream.received_per_s, formatNumber),
      figureColumn("Size received", (stream) => stream.bytes_received, formatBytes),
      { title: "Close codes", value: (stream) => statusCodes(stream.close_codes) },
    ]),
    tableWidget("Stream times", streamTimes, [
      protocolColumn,
      nameColumn,
      { title: "Time", value: (item) => item.time, style: "tag" },
      ...timedColumns,
    ]),
  ];
}

/** @returns {Widget<Summary>[]} */
function troubleTables() {
  return [
    tableWidget("Errors", (s) => s.errors, [
      methodColumn,
      nameColumn,
      { title: "Kind", value: (error) => error.kind, style: "tag" },
      { title: "Message", value: (error) => error.message, style: "message" },
      troubleColumn("Count", (error) => error.count),
    ]),
    tableWidget("Script errors", (s) => s.script_errors, [
      { title: "Message", value: (error) => error.message, style: "message" },
      { title: "Traceback", value: (error) => error.traceback, style: "code" },
      troubleColumn("Count", (error) => error.count),
    ]),
  ];
}

/** @returns {Widget<Summary>[]} */
function scenarioTables() {
  return [
    tableWidget("Groups", (s) => (s.groups.length > 1 ? s.groups : []), [
      { title: "Phase", value: (row) => row.phase, style: "tag" },
      nameColumn,
      ...outcomeColumns,
    ]),
    tableWidget("Steps", (s) => s.steps, [
      { title: "Class", value: (step) => step.class, style: "tag" },
      nameColumn,
      figureColumn("Passed", (step) => step.passed),
      troubleColumn("Failed", (step) => step.failed),
      troubleColumn("Skipped", (step) => step.skipped),
      ...timedColumns,
    ]),
    tableWidget("Checks", (s) => s.checks, [
      { title: "Check", value: (check) => check.label, style: "name" },
      figureColumn("Passed", (check) => check.passed),
      troubleColumn("Failed", (check) => check.failed),
    ]),
    tableWidget("Transactions", (s) => s.transactions, [nameColumn, ...outcomeColumns]),
    tableWidget("Timers", (s) => s.timers, [nameColumn, countColumn, ...timedColumns]),
    tableWidget("Counters", (s) => s.counters, [
      nameColumn,
      figureColumn("Total", (counter) => counter.total, formatNumber),
      figureColumn("Per second", (counter) => counter.per_s, formatNumber),
    ]),
    tableWidget("Gauges", (s) => s.gauges, [
      nameColumn,
      figureColumn("Last", (gauge) => gauge.last, formatNumber),
      figureColumn("min", (gauge) => gauge.min, formatNumber),
      figureColumn("mean", (gauge) => gauge.mean, formatNumber),
      figureColumn("max", (gauge) => gauge.max, formatNumber),
    ]),
  ];
}

/** @returns {Widget<Summary>} */
function thresholdsTable() {
  return tableWidget("Thresholds", (s) => s.thresholds, [
    {
      title: "Result",
      value: ({ passed, aborted }) => (passed ? "holds" : aborted ? "aborted" : "missed"),
      tone: ({ passed }) => (passed ? "good" : "bad"),
      style: "tag",
    },
    {
      title: "Threshold",
      value: (threshold) => threshold.label ?? threshold.expression,
      style: "name",
    },
    { title: "Measured", value: (threshold) => threshold.value_text ?? threshold.value },
  ]);
}

/**
 * @template Item
 * @param {(item: Item) => Health | null} healthOf
 * @returns {ColumnOf<Item>[]}
 */
export function healthColumns(healthOf) {
  return [
    figureColumn("CPU", (item) => healthOf(item)?.cpu_percent, formatPercent),
    figureColumn("Loop lag", (item) => healthOf(item)?.loop_lag_ms, formatMs),
    figureColumn("Memory", (item) => healthOf(item)?.memory_bytes, formatBytes),
    figureColumn("Descriptors", (item) => healthOf(item)?.descriptors),
  ];
}

/** @returns {Widget<Summary>} */
export function eventsTable() {
  return tableWidget("Events", (s) => s.events, [
    { ...figureColumn("Time", (event) => event.time_s, formatClock), style: "tag" },
    { title: "Event", value: (event) => event.kind, style: "tag" },
    { title: "What happened", value: (event) => event.message, style: "message" },
  ]);
}

/**
 * @param {string} title
 * @param {"failed" | "slowest"} kind
 * @returns {Widget<Summary>}
 */
export function examplesTable(title, kind) {
  return tableWidget(title, (s) => s.examples?.[kind], [
    { title: "Started", value: (example) => formatUtc(example.time), style: "tag" },
    methodColumn,
    { title: "URL", value: (example) => example.url, style: "name" },
    figureColumn("Latency", (example) => example.latency_ms, formatMs),
    {
      title: "Status",
      value: ({ status, status_text }) => (status ? (status_text ?? status) : null),
      style: "tag",
    },
    { title: "Error", value: (example) => example.message, style: "message" },
    { title: "Reply", value: (example) => example.reply, style: "code" },
  ]);
}

export function resultTables() {
  return group("stack", [
    thresholdsTable(),
    requestsTable(),
    ...streamTables(),
    ...troubleTables(),
    ...scenarioTables(),
  ]);
}
