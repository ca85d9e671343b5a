// The workers, as a row for each host that opens to show its own.
import { formatCount, formatDuration, formatMs } from "./format.js";
import { Table } from "./table.js";
import { figureColumn, healthColumns, troubleColumn } from "./tables.js";

/**
 * @template Item
 * @typedef {import("./table.js").Column<Item>} HostColumn
 */

const FEW_WORKERS = 16;

/** @param {Machine} item */
function conditionOf(item) {
  if (item.lost) return item.lost === item.workers ? "lost" : `${formatCount(item.lost)} lost`;
  if (item.state === "lost") return "lost";
  if (item.overloaded) return "overloaded";
  if (item.saturated) return "saturated";
  return item.slow ? "slow" : (item.state ?? "");
}

/** @param {Machine} item */
function conditionTone(item) {
  if (conditionOf(item).endsWith("lost")) return "bad";
  return item.overloaded || item.saturated || item.slow ? "warn" : "";
}

/**
 * @template {Machine} Item
 * @param {string} title
 * @param {HostColumn<Item>[]} columns
 * @returns {Widget<{ hosts?: Item[], workers: Item[] }>}
 */
export function hostsTable(title, columns) {
  /** @type {Table<Item>} */
  const table = new Table(title, [
    { title: "Host", value: (item) => item.name ?? item.id, style: "name" },
    { title: "State", value: conditionOf, tone: conditionTone, style: "tag" },
    figureColumn("Workers", (item) => item.workers),
    ...columns,
  ]);
  return {
    node: table.node,
    update({ hosts = [], workers }) {
      table.nest({
        keyOf: (host) => host.name,
        partsOf: (host) => workers.filter((worker) => worker.host === host.name),
        startsOpen: hosts.length === 1 && workers.length <= FEW_WORKERS,
      });
      // A summary of an early release names no hosts.
      table.show(hosts.length > 0 ? hosts : workers);
    },
  };
}

/**
 * @template {Machine} Item
 * @param {(item: Item) => number | null | undefined} value
 * @returns {HostColumn<Item>}
 */
export function p95Column(value) {
  return { ...figureColumn("p95", value, formatMs), tone: (item) => (item.slow ? "warn" : "") };
}

/** @returns {Widget<Summary>} */
export function workerPeaksTable() {
  /** @type {HostColumn<WorkerResult>[]} */
  const columns = [
    figureColumn("Requests", (item) => item.requests),
    troubleColumn("Failed", (item) => item.failures),
    p95Column((item) => item.latency_ms?.p95),
    figureColumn("p99 delay in reading", (item) => item.generator_delay_ms?.p99, formatMs),
    ...healthColumns((/** @type {WorkerResult} */ item) => item.peak_health),
    troubleColumn("Saturated", (item) => item.saturated_s, formatDuration),
  ];
  return hostsTable("Workers at their peak", columns);
}
