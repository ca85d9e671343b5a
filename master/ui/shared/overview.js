// The top of both pages: the verdict, the headline figures and the charts.
import { diagnosisWidget } from "./diagnosis.js";
import { distributionChart } from "./distribution.js";
import { el, fitChildren, group, setText } from "./dom.js";
import {
  formatCount,
  formatDuration,
  formatMs,
  formatNumber,
  formatShare,
  plural,
  shareOf,
} from "./format.js";
import {
  arrivalsChart,
  gaugeCharts,
  generatorChart,
  latencyChart,
  throughputChart,
  usersChart,
} from "./timeline.js";

const VERDICTS = {
  pass: { word: "Passed", tone: "good" },
  fail: { word: "Failed", tone: "bad" },
  invalid: { word: "Invalid", tone: "warn" },
};

/** @param {Summary} summary */
function verdictNotes({
  complete,
  ended_early,
  verdict,
  reasons,
  warnings,
  thresholds,
  elapsed_s,
}) {
  const notes = [...reasons, ...warnings];
  if (verdict === "pass") {
    const held = thresholds.length === 1 ? "The threshold" : `All ${thresholds.length} thresholds`;
    notes.unshift(thresholds.length ? `${held} held.` : "Nothing failed.");
  }
  if (ended_early) notes.unshift(ended_early);
  if (!complete) {
    notes.unshift(
      `The run had not finished: this is how it stood after ${formatDuration(elapsed_s)}.`,
    );
  }
  return notes;
}

/** @param {Summary} summary */
function verdictHeadline({ complete, ended, ended_early, verdict }) {
  if (!complete) return { word: `Unfinished (${verdict} so far)`, tone: "warn" };
  if (!ended_early || ended === "planned") return VERDICTS[verdict];
  if (verdict === "pass") return { word: "Cut short (pass so far)", tone: "warn" };
  return { ...VERDICTS[verdict], word: `Cut short (${verdict})` };
}

/** @returns {Widget<Summary>} */
function verdictWidget() {
  const [word, notes] = [el("h2"), el("ul")];
  const node = el("section", { id: "verdict" }, word, notes);
  return {
    node,
    update(summary, live) {
      const headline = verdictHeadline(summary);
      node.hidden = live;
      node.className = `card ${headline.tone}`;
      setText(word, headline.word);
      const texts = verdictNotes(summary);
      fitChildren(notes, texts.length, () => el("li")).forEach((li, i) => setText(li, texts[i]));
    },
  };
}

/**
 * @param {string} label
 * @param {(summary: Summary, live: boolean) => [value: string, note: string, tone?: string]} read
 * @returns {Widget<Summary>}
 */
function tile(label, read) {
  const [value, note] = [el("b"), el("small")];
  return {
    node: el("div", { class: "card tile" }, el("span", {}, label), value, note),
    update(summary, live) {
      const [valueText, noteText, tone] = read(summary, live);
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

function tiles() {
  return group("tiles", [
    tile("Users", ({ users, series, shortfall }, live) => {
      const count = formatCount(live ? series.at(-1)?.users : users.peak);
      if (shortfall) return [count, `${formatShare(shortfall)} of the load missing`, "bad"];
      return [count, live ? `peak ${formatCount(users.peak)}` : "at the peak"];
    }),
    tile("Requests", ({ total, iterations }) => [
      formatCount(total.count),
      plural(iterations.completed, "iteration") + andCount(iterations.failed, "failed"),
    ]),
    tile("Requests a second", ({ total, duration_s }, live) =>
      live
        ? [formatNumber(total.current_rps), `now; ${formatNumber(total.rps)} over the run`]
        : [formatNumber(total.rps), `over ${formatDuration(duration_s)}`],
    ),
    tile("Failed", ({ total, streams = [] }) => [
      formatShare(
        shareOf(Math.min(total.failures + failedStreams(streams), total.count), total.count),
      ),
      plural(total.failures, "request") +
        (failedStreams(streams) ? `, ${plural(failedStreams(streams), "stream")}` : "") +
        andCount(total.hung, "hung") +
        andCount(total.interrupted - (total.hung ?? 0), "cut off"),
      total.failures || total.hung || failedStreams(streams) ? "bad" : "",
    ]),
    tile("Median latency", ({ total: { latency_ms } }) => [
      formatMs(latency_ms?.p50),
      `mean ${formatMs(latency_ms?.mean)}`,
    ]),
    tile("p95 latency", ({ open_model, total: { latency_ms, scheduled_latency_ms } }) => [
      formatMs(latency_ms?.p95),
      scheduled_latency_ms
        ? `${formatMs(scheduled_latency_ms.p95)} ${open_model ? "from schedule" : "with time queued"}`
        : `p99 ${formatMs(latency_ms?.p99)}`,
    ]),
  ]);
}

export function overviewWidget() {
  const charts = group("charts", [
    throughputChart(),
    latencyChart(),
    arrivalsChart(),
    usersChart(),
    generatorChart(),
    distributionChart(),
  ]);
  return group("stack", [verdictWidget(), tiles(), diagnosisWidget(), charts, gaugeCharts()]);
}
