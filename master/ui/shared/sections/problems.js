// The tables of what went wrong, and when: thresholds, changes, errors and examples.
import { missedSpans } from "../charts/marks.js";
import { formatInstant, formatSpan, formatTime, secondsInto } from "../clock.js";
import { formatMs } from "../format.js";
import { tableWidget } from "../table.js";
import {
  changeChoice,
  changedFigure,
  figureColumn,
  linkedName,
  methodColumn,
  requestChoice,
  timeColumn,
  timedTable,
  troubleColumn,
} from "../tables.js";

const SPANS_LISTED = 3;

/** @param {boolean} named false where every row is of one request */
function requestColumns(named) {
  return named ? [methodColumn, linkedName(requestChoice)] : [];
}

/**
 * @param {Summary} summary
 * @param {Span[]} spans
 */
function listSpans(summary, spans) {
  const listed = spans.slice(0, SPANS_LISTED).map((span) => formatSpan(summary, span));
  const others = spans.length - listed.length;
  return listed.join(", ") + (others ? ` and ${others} more` : "");
}

export function thresholdsTable() {
  return timedTable(
    "Thresholds",
    (s) => s.thresholds,
    (summary) => [
      {
        title: "Result",
        value: ({ passed, aborted }) => (passed ? "holds" : aborted ? "aborted" : "missed"),
        tone: ({ passed }) => (passed ? "good" : "bad"),
        style: "tag",
      },
      { title: "Threshold", value: ({ label, expression }) => label ?? expression, style: "name" },
      {
        ...figureColumn("Measured", (threshold) => threshold.value),
        text: ({ value_text, value }) => value_text ?? `${value ?? "no data"}`,
      },
      {
        title: "Windows missed",
        value: (threshold) => missedSpans(threshold)[0]?.time_s,
        text: (threshold) => listSpans(summary, missedSpans(threshold)),
        optional: true,
      },
    ],
  );
}

/** The first screen has the first change. */
export function changesTable() {
  const several = (/** @type {Summary} */ { diagnosis }) =>
    (diagnosis?.changes?.length ?? 0) > 1 ? diagnosis?.changes : [];
  return timedTable("Requests that changed", several, (summary) => [
    timeColumn("Time", summary, (change) => change.time_s),
    methodColumn,
    linkedName(changeChoice),
    { title: "Figure", value: changedFigure, style: "tag" },
    figureColumn("Before", (change) => change.from_ms, formatMs),
    figureColumn("After", (change) => change.to_ms, formatMs),
    {
      title: "Until",
      value: (change) => change.until_s,
      text: ({ until_s }) => (until_s ? formatTime(summary, until_s) : ""),
      style: "tag",
      optional: true,
    },
  ]);
}

/** @param {boolean} named */
export function errorsTable(named) {
  return timedTable(
    "Errors",
    (s) => s.errors,
    (summary) => [
      ...requestColumns(named),
      { title: "Kind", value: (error) => error.kind, style: "tag" },
      { title: "Message", value: (error) => error.message, style: "message" },
      timeColumn("First", summary, (error) => secondsInto(summary, error.first_seen)),
      timeColumn("Last", summary, (error) => secondsInto(summary, error.last_seen)),
      troubleColumn("Count", (error) => error.count),
    ],
  );
}

/** @returns {Widget<Summary>} */
export function scriptErrorsTable() {
  return tableWidget("Script errors", (s) => s.script_errors, [
    { title: "Message", value: (error) => error.message, style: "message" },
    { title: "Traceback", value: (error) => error.traceback, style: "code" },
    troubleColumn("Count", (error) => error.count),
  ]);
}

/** @param {boolean} named */
export function exampleTables(named) {
  /** @type {(summary: Summary) => import("../table.js").Column<Example>[]} */
  const columnsOf = (summary) => [
    timeColumn("Started", summary, (example) => example.time_s, formatInstant),
    ...requestColumns(named),
    { title: "URL", value: (example) => example.url, style: "url" },
    figureColumn("Latency", (example) => example.latency_ms, formatMs),
    {
      title: "Status",
      value: ({ status, status_text }) => (status ? (status_text ?? status) : null),
      style: "tag",
    },
    { title: "Error", value: (example) => example.message, style: "message", optional: true },
    { title: "Reply", value: (example) => example.reply, style: "code", optional: true },
  ];
  const inOrder = (/** @type {Summary} */ s) =>
    s.examples?.failed.toSorted((a, b) => a.time_s - b.time_s);
  return [
    timedTable("Examples of failed requests", inOrder, columnsOf),
    timedTable("The slowest requests", (s) => s.examples?.slowest, columnsOf),
  ];
}
