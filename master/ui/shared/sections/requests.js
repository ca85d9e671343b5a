// The table of requests in its several views, and the lesser figures of one row.
import { card, el, fitChildren, setText } from "../dom.js";
import { formatBytes, formatMs, formatShare, shareOf } from "../format.js";
import { isPrinting, onPrintChange } from "../print.js";
import { Table, cellText } from "../table.js";
import {
  figureColumn,
  latencyColumns,
  linkedName,
  methodColumn,
  outcomeColumns,
  requestChoice,
  statusCodes,
  troubleColumn,
} from "../tables.js";

/** @typedef {import("../table.js").Column<Row>} RowColumn */

/** @type {Record<Phase, string>} */
const PHASES = {
  dns: "DNS",
  connect: "Connect",
  tls: "TLS",
  send: "Send",
  wait: "Wait",
  transfer: "Transfer",
};

/** @type {Record<string, RowColumn[]>} */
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

/** @type {Record<string, (row: Row) => boolean>} the views that leave rows out */
const VIEW_ROWS = {
  "Successes only": (row) => row.count > row.failures,
  "Failures only": (row) => row.failures > 0,
};

/** @type {Record<string, (total: Row) => unknown>} when a view says more than the first does */
const VIEW_PRINTED = {
  "Successes only": (total) => total.failures && total.count > total.failures,
  "Failures only": (total) => total.failures,
  "With time late or queued": (total) => total.scheduled_latency_ms,
};

/**
 * @param {Table<Row>} table
 * @param {string} view
 * @param {Summary} summary
 */
function showView(table, view, { requests, total }) {
  const columns = [methodColumn, linkedName(requestChoice), ...REQUEST_VIEWS[view]];
  const rows = requests.filter(VIEW_ROWS[view] ?? (() => true));
  table.show(rows, requests.length ? [total] : [], columns);
}

/**
 * On paper each view is a table of its own.
 * @returns {Widget<Summary>}
 */
export function requestsTable() {
  const names = Object.keys(REQUEST_VIEWS);
  const views = el(
    "select",
    { "aria-label": "Figures to show" },
    ...names.map((name) => el("option", {}, name)),
  );
  /** @type {Table<Row>[]} */
  const [table, ...printed] = names.map((name, i) =>
    i === 0 ? new Table("Requests", [], views) : new Table(`Requests: ${name.toLowerCase()}`, []),
  );
  /** @type {Summary | null} */
  let run = null;
  const draw = () => run && showView(table, isPrinting() ? names[0] : views.value, run);
  views.addEventListener("change", draw);
  onPrintChange(() => {
    draw();
    names.slice(1).forEach((name, i) => {
      if (run && isPrinting() && (VIEW_PRINTED[name] ?? Boolean)(run.total))
        showView(printed[i], name, run);
      else printed[i].show([]);
    });
  });
  return {
    node: el("div", { class: "stack" }, table.node, ...printed.map(({ node }) => node)),
    update(summary) {
      run = summary;
      draw();
    },
  };
}

/**
 * @template Data
 * @param {(data: Data) => Outcome | undefined} rowOf
 * @returns {Widget<Data>}
 */
export function rowFacts(rowOf) {
  const columns = [
    ...REQUEST_VIEWS["Mean time in each phase"],
    ...REQUEST_VIEWS["Status codes and sizes"],
  ];
  const list = el("dl", { class: "facts" });
  const node = card("Mean time in each phase, status codes and sizes", list);
  return {
    node,
    update(data) {
      const row = rowOf(data);
      node.hidden = !row?.status_codes;
      if (node.hidden) return;
      const make = () => el("div", {}, el("dt"), el("dd"));
      fitChildren(list, columns.length, make).forEach((fact, i) => {
        const [label, value] = fitChildren(fact, 2, make);
        setText(label, columns[i].title);
        setText(value, cellText(columns[i], /** @type {Row} */ (row)));
      });
    },
  };
}
