// The headline figures.
import { el, group, setText } from "../dom.js";
import {
  formatCount,
  formatDuration,
  formatMs,
  formatNumber,
  formatShare,
  plural,
  shareOf,
} from "../format.js";

/**
 * @template {Summary} Data
 * @param {string} label
 * @param {(data: Data, live: boolean) => [value: string, note: string, tone?: string]} read
 * @returns {Widget<Data>}
 */
export function tile(label, read) {
  const [value, note] = [el("b"), el("small")];
  return {
    node: el("div", { class: "card tile" }, el("span", {}, label), value, note),
    update(data, live) {
      const [valueText, noteText, tone] = read(data, live);
      setText(value, valueText);
      setText(note, noteText);
      value.className = tone ?? "";
    },
  };
}

/**
 * @param {number | undefined} count
 * @param {string} what
 */
function andCount(count, what) {
  return count ? `, ${formatCount(count)} ${what}` : "";
}

/** @param {Stream[]} streams */
function failedStreams(streams) {
  return streams.reduce((sum, stream) => sum + stream.failed, 0);
}

/**
 * The tiles that a run has in common with each of its rows.
 * @template {Summary} Data
 * @param {string} noun what the row counts
 * @param {(data: Data) => Outcome} rowOf
 * @param {(data: Data) => number} streamsFailed
 * @returns {Widget<Data>[]}
 */
export function outcomeTiles(noun, rowOf, streamsFailed = () => 0) {
  return [
    tile(`${noun[0].toUpperCase()}${noun.slice(1)}s a second`, (data, live) => {
      const { rps, current_rps } = rowOf(data);
      return live && current_rps !== undefined
        ? [formatNumber(current_rps), `now; ${formatNumber(rps)} over the run`]
        : [formatNumber(rps), `over ${formatDuration(data.duration_s)}`];
    }),
    tile("Failed", (data) => {
      const { count, failures, hung = 0, interrupted = 0 } = rowOf(data);
      const streams = streamsFailed(data);
      return [
        formatShare(shareOf(Math.min(failures + streams, count), count)),
        plural(failures, noun) +
          (streams ? `, ${plural(streams, "stream")}` : "") +
          andCount(hung, "hung") +
          andCount(interrupted - hung, "cut off"),
        failures || hung || streams ? "bad" : "",
      ];
    }),
    tile("Median latency", (data) => {
      const { latency_ms } = rowOf(data);
      return [formatMs(latency_ms?.p50), `mean ${formatMs(latency_ms?.mean)}`];
    }),
    tile("p95 latency", (data) => {
      const { latency_ms, scheduled_latency_ms } = rowOf(data);
      const scheduled = data.open_model ? "from schedule" : "with time queued";
      return [
        formatMs(latency_ms?.p95),
        scheduled_latency_ms
          ? `${formatMs(scheduled_latency_ms.p95)} ${scheduled}`
          : `p90 ${formatMs(latency_ms?.p90)}`,
      ];
    }),
    tile("p99 latency", (data) => {
      const { latency_ms } = rowOf(data);
      return [formatMs(latency_ms?.p99), `max ${formatMs(latency_ms?.max)}`];
    }),
  ];
}

export function runTiles() {
  return group("tiles", [
    tile("Requests", ({ total, iterations }) => [
      formatCount(total.count),
      plural(iterations.completed, "iteration") + andCount(iterations.failed, "failed"),
    ]),
    ...outcomeTiles(
      "request",
      (s) => s.total,
      (s) => failedStreams(s.streams ?? []),
    ),
  ]);
}
