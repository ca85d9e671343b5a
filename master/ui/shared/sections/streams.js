// Streams: their tables, figures and charts.
import { timeChart, timeLine, wholePoints } from "../charts/timeline.js";
import { group, widgetForEach } from "../dom.js";
import {
  formatBytes,
  formatCount,
  formatMs,
  formatNumber,
  requestLabel,
  shareOf,
} from "../format.js";
import { tile } from "../overview/tiles.js";
import { tableWidget } from "../table.js";
import { figureColumn, linkedName, statusCodes, timedColumns, troubleColumn } from "../tables.js";

const STREAMS_DRAWN = 2;

/**
 * @param {{ protocol: string, name: string }} stream
 * @returns {Subject}
 */
function streamSubject({ protocol, name }) {
  return { kind: "stream", method: protocol, name };
}

/**
 * @param {Summary} summary
 * @param {Subject} subject
 */
export function findStream({ streams }, { method, name }) {
  return streams?.find((stream) => stream.protocol === method && stream.name === name);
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
export function streamTables() {
  /** @type {import("../table.js").Column<{ protocol: string }>} */
  const protocolColumn = { title: "Protocol", value: (item) => item.protocol, style: "tag" };
  return [
    tableWidget("Streams", (s) => s.streams, [
      protocolColumn,
      linkedName(streamSubject),
      figureColumn("Opened", (stream) => stream.opened),
      figureColumn("Open at most", (stream) => stream.peak_open),
      troubleColumn("Failed", (stream) => stream.failed),
      figureColumn("Sent", (stream) => stream.sent),
      figureColumn("Received", (stream) => stream.received),
      figureColumn("Per second", (stream) => stream.received_per_s, formatNumber),
      figureColumn("Size received", (stream) => stream.bytes_received, formatBytes),
      { title: "Close codes", value: (stream) => statusCodes(stream.close_codes) },
    ]),
    tableWidget("Stream times", streamTimes, [
      protocolColumn,
      linkedName(streamSubject),
      { title: "Time", value: (item) => item.time, style: "tag" },
      ...timedColumns,
    ]),
  ];
}

/**
 * @template {Summary} Data
 * @param {(data: Data) => Stream | undefined} streamOf
 */
export function streamTiles(streamOf) {
  /** @type {(label: string, read: (stream: Partial<Stream>) => [string, string, string?]) => Widget<Data>} */
  const streamTile = (label, read) => tile(label, (data) => read(streamOf(data) ?? {}));
  /** @type {(latency?: Latency | null) => [string, string]} */
  const times = (latency) => [formatMs(latency?.p95), `median ${formatMs(latency?.p50)}`];
  return group("tiles", [
    streamTile("Opened", (s) => [
      formatCount(s.opened),
      `at most ${formatCount(s.peak_open)} at once`,
    ]),
    streamTile("Failed", (s) => [formatCount(s.failed), "after opening", s.failed ? "bad" : ""]),
    streamTile("Messages received", (s) => [
      formatCount(s.received),
      `${formatCount(s.sent)} sent`,
    ]),
    streamTile("p95 to first message", (s) => times(s.first_message_ms)),
    streamTile("p95 gap", (s) => times(s.gap_ms)),
    streamTile("p95 duration", (s) => times(s.duration_ms)),
  ]);
}

/**
 * @template {Summary} Data
 * @param {string} suffix of the titles
 * @param {(data: Data) => Stream | undefined} streamOf
 */
export function streamCharts(suffix, streamOf) {
  const format = formatMs;
  const seriesOf = (/** @type {Data} */ data) => streamOf(data)?.series;
  const wholeOf = (/** @type {Data} */ data) => seriesOf(data) && wholePoints(seriesOf(data));
  return [
    timeChart(`Messages a second${suffix}`, wholeOf, [
      timeLine("Received", "blue", (p) => p.received_per_s, { filled: true }),
      timeLine("Sent", "teal", (p) => p.sent_per_s),
    ]),
    timeChart(
      `Time to a message${suffix}`,
      (/** @type {Data} */ data) => (streamOf(data)?.received ? seriesOf(data) : undefined),
      [
        timeLine("First, p50", "teal", (p) => p.first_message_ms?.p50, { format }),
        timeLine("First, p95", "blue", (p) => p.first_message_ms?.p95, { format }),
        timeLine("Gap, p50", "amber", (p) => p.gap_ms?.p50, { format, dashed: true }),
        timeLine("Gap, p95", "violet", (p) => p.gap_ms?.p95, { format, dashed: true }),
      ],
    ),
    timeChart(
      `Streams${suffix}`,
      wholeOf,
      [
        timeLine("Open", "blue", (p) => p.open, { filled: true }),
        timeLine("Opened a second", "teal", (p) => shareOf(p.opened, p.width_s)),
        timeLine("Failed a second", "bad", (p) => shareOf(p.failed, p.width_s)),
      ],
      4,
    ),
  ];
}

export function busiestStreamCharts() {
  /** @type {(summary: Summary, live: boolean) => Subject[]} */
  const busiest = ({ streams = [] }, live) =>
    (live ? [] : streams)
      .toSorted((a, b) => b.received + b.sent - a.received - a.sent)
      .slice(0, STREAMS_DRAWN)
      .map(streamSubject);
  return widgetForEach("charts", busiest, requestLabel, (subject) =>
    group(
      "more-charts",
      streamCharts(`: ${requestLabel(subject)}`, (s) => findStream(s, subject)),
    ),
  );
}
