// The columns that tables share, and the table of events, which each page places itself.
import { followingClock, formatTime } from "./clock.js";
import { formatBytes, formatCount, formatMs, formatNumber, formatPercent } from "./format.js";
import { Table } from "./table.js";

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
export function latencyColumns(latencyOf) {
  /** @type {Rank[]} */
  const ranks = ["min", "mean", "p50", "p90", "p95", "p99", "p99.9", "max"];
  return ranks.map((rank) => figureColumn(rank, (item) => latencyOf(item)?.[rank], formatMs));
}

/** @type {ColumnOf<{ method: string }>} */
export const methodColumn = { title: "Method", value: (item) => item.method, style: "tag" };
/** @type {ColumnOf<{ name: string }>} */
export const nameColumn = { title: "Name", value: (item) => item.name, style: "name" };
/** @type {ColumnOf<{ count: number }>} */
export const countColumn = figureColumn("Count", (item) => item.count);
/** @type {ColumnOf<Timed>[]} */
export const timedColumns = latencyColumns((item) => item.latency_ms);
/** @type {ColumnOf<Timed & { count: number, failures: number, rps: number }>[]} */
export const outcomeColumns = [
  countColumn,
  troubleColumn("Failed", (item) => item.failures),
  figureColumn("Per second", (item) => item.rps, formatNumber),
  ...timedColumns,
];

/** @param {Record<string, number> | undefined} codes */
export function statusCodes(codes) {
  return Object.entries(codes ?? {})
    .map(([code, count]) => `${code === "0" ? "no reply" : code} × ${formatCount(count)}`)
    .join(",  ");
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

/**
 * @template Item
 * @param {(item: Item) => Choice | undefined} link
 * @returns {ColumnOf<Item & { name: string }>}
 */
export function linkedName(link) {
  return { ...nameColumn, link };
}

/**
 * What failed outside any request has no method, and no row.
 * @param {{ method: string, name: string }} request
 * @returns {Choice | undefined}
 */
export function requestChoice({ method, name }) {
  return method || name === "(other)" ? { kind: "request", method, name } : undefined;
}

/**
 * @param {Change} change
 * @returns {Choice | undefined}
 */
export function changeChoice(change) {
  return change.of
    ? { kind: "stream", method: change.method, name: change.name }
    : requestChoice(change);
}

/** @param {Change} change */
export function changedFigure({ of }) {
  if (!of) return "Latency";
  return of === "gap" ? "Gap" : "First message";
}

/**
 * A table whose columns write times, and so need the run.
 * @template Item
 * @param {string} title
 * @param {(summary: Summary) => Item[] | undefined} itemsOf
 * @param {(summary: Summary) => ColumnOf<NoInfer<Item>>[]} columnsOf
 * @returns {Widget<Summary>}
 */
export function timedTable(title, itemsOf, columnsOf, { showAll = false } = {}) {
  /** @type {Table<Item>} */
  const table = new Table(title, []);
  if (showAll) table.showAll();
  return {
    node: table.node,
    update: (summary) => table.show(itemsOf(summary) ?? [], [], columnsOf(summary)),
  };
}

/**
 * @template Item
 * @param {string} title
 * @param {Summary} summary
 * @param {(item: Item) => number} secondsOf
 * @returns {ColumnOf<Item>}
 */
export function timeColumn(title, summary, secondsOf, format = formatTime) {
  return {
    title,
    value: secondsOf,
    text: (item) => format(summary, secondsOf(item)),
    style: "tag",
  };
}

export function eventsTable() {
  return followingClock(
    timedTable(
      "Events",
      (s) => s.events,
      (summary) => [
        timeColumn("Time", summary, (event) => event.time_s),
        { title: "Event", value: (event) => event.kind, style: "tag" },
        { title: "What happened", value: (event) => event.message, style: "message" },
      ],
    ),
  );
}
