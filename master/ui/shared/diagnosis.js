// Says what limits a run: the generator, the target, or neither.
import { el, setText } from "./dom.js";
import { formatMs, formatPercent, formatShare, plural, shareOf } from "./format.js";

/** @typedef {{ tone: string, title: string, detail: string }} Finding */

const RECENT_POINTS = 5;
const MOSTLY_WAITING = 0.75;
const MANY_FAILURES = 0.05;
const MUCH_SLOWER = { times: 3, ms: 10 };
const TARGET_IS_LIMIT = { tone: "info", title: "The target is the limit" };

/**
 * @param {Point[]} points
 * @param {(point: Point) => number} value
 */
function sumOver(points, value) {
  return points.reduce((sum, point) => sum + value(point), 0);
}

/**
 * The share of their time that users spent on requests, by Little's law.
 * @param {Point[]} points
 */
function waitingShare(points) {
  const waited = sumOver(points, (p) => (p.requests * (p.latency_ms?.mean ?? 0)) / 1000);
  const lived = sumOver(points, (p) => p.users * p.width_s);
  return lived > 0 ? Math.min(1, waited / lived) : null;
}

/**
 * @param {Summary} summary
 * @returns {Finding | undefined}
 */
function generatorFinding({ errors, workers }) {
  const finding = { tone: "warn", title: "The generator is the limit" };
  const shortage = errors.find((error) => error.kind === "generator");
  if (shortage) return { ...finding, detail: `A worker could not send: ${shortage.message}` };
  const saturated = workers.filter((worker) => worker.saturated).length;
  if (!saturated) return undefined;
  // A summary without the key is of a release whose saturated workers all inflated latencies.
  const effect = workers.some((worker) => worker.inflates_latency ?? worker.saturated)
    ? "latencies include the generator's own delay"
    : "the load may have been less or later than planned";
  const detail = `${saturated} of ${plural(workers.length, "worker")} could not keep up, so ${effect}. Add workers or cores.`;
  return { ...finding, detail };
}

/**
 * The middle one of the points' medians, which a stray slow second does not move.
 * @param {Point[]} points
 */
function typicalLatency(points) {
  const medians = points.flatMap((point) => point.latency_ms?.p50 ?? []).sort((a, b) => a - b);
  return medians.length >= 3 ? medians[Math.floor(medians.length / 2)] : null;
}

/**
 * A target that queues answers more slowly under more load. With several groups, a change of
 * latency may be a mere change of requests.
 * @param {Summary} summary
 * @param {Point[]} points
 * @returns {Finding | undefined}
 */
function queueingFinding({ series, groups }, points) {
  const load = (/** @type {Point} */ point) => point.intended_rate ?? point.users;
  const peak = Math.max(...points.map(load));
  const light = typicalLatency(series.filter((point) => load(point) <= peak / 2));
  const heavy = typicalLatency(points.filter((point) => load(point) >= peak * 0.8));
  if (groups.length > 1 || light === null || heavy === null) return undefined;
  if (heavy < Math.max(light * MUCH_SLOWER.times, light + MUCH_SLOWER.ms)) return undefined;
  const rise = `from ${formatMs(light)} to ${formatMs(heavy)}`;
  return {
    ...TARGET_IS_LIMIT,
    detail: `The generator had room, and median latency rose ${rise} as the load grew.`,
  };
}

/**
 * What keeps users from sending, and shows in no point of the series.
 * @param {Summary} summary
 * @returns {Finding | undefined}
 */
function stalledFinding({ total, shortfall }) {
  if (total.hung) {
    const detail = `The generator had room, and ${plural(total.hung, "request")} hung.`;
    return { ...TARGET_IS_LIMIT, tone: "bad", detail };
  }
  if (!shortfall || shortfall <= MANY_FAILURES) return undefined;
  const detail = `Failures ended users, so ${formatShare(shortfall)} of the planned load is missing.`;
  return { tone: "bad", title: "Users are failing", detail };
}

/**
 * @param {Point[]} points
 * @param {boolean} live
 * @returns {Finding | undefined}
 */
function failingFinding(points, live) {
  const requests = sumOver(points, (p) => p.requests);
  const failures = sumOver(points, (p) => p.failures);
  const share = shareOf(failures, requests) ?? 0;
  if (share < MANY_FAILURES) return undefined;
  const which = live ? "the latest requests" : "requests";
  const detail = `The generator had room, and ${formatShare(share)} of ${which} failed.`;
  return { tone: "bad", title: "Requests are failing", detail };
}

/**
 * @param {Summary} summary
 * @param {Point[]} points
 * @returns {Finding | undefined}
 */
function waitingFinding(summary, points) {
  const dropped = sumOver(points, (p) => p.dropped);
  const telling = dropped > 0 ? points.filter((point) => point.dropped > 0) : points;
  const waiting = (waitingShare(telling) ?? 0) >= MOSTLY_WAITING;
  if (dropped > 0) {
    const detail = `Every user was busy, so ${plural(dropped, "arrival")} could not start.`;
    return {
      ...TARGET_IS_LIMIT,
      ...(!waiting && { title: "The cap on users is the limit" }),
      detail,
    };
  }
  if (summary.open_model || !waiting) return undefined;
  const detail = "The generator had room, and users spent most of their time waiting for replies.";
  return { ...TARGET_IS_LIMIT, detail };
}

/**
 * @param {Summary} summary
 * @param {Point[]} points
 * @returns {Finding}
 */
function calmFinding(summary, points) {
  if (!points.some((point) => point.requests > 0 && point.users > 0)) {
    return {
      tone: "",
      title: "Too little to tell",
      detail: "It takes a second of finished requests.",
    };
  }
  const detail = summary.open_model
    ? "The generator had room, and no arrival was dropped. The rate sets the pace."
    : "The generator had room. The users and their waits set the pace.";
  return { tone: "good", title: "Neither side is the limit", detail };
}

/** @param {string} label */
function gauge(label) {
  const [value, bar] = [el("b"), el("i")];
  return {
    node: el("div", { class: "gauge" }, el("span", {}, label), value, el("div", {}, bar)),
    /** @param {number | null} percent */
    set(percent) {
      setText(value, formatPercent(percent));
      bar.style.width = `${Math.min(percent ?? 0, 100)}%`;
    },
  };
}

/** @returns {Widget<Summary>} */
export function diagnosisWidget() {
  const [title, detail] = [el("h2"), el("p")];
  const cpu = gauge("Busiest worker's CPU");
  const waiting = gauge("Users' time on replies");
  const node = el("section", { id: "diagnosis" }, el("div", {}, title, detail));
  node.append(cpu.node, waiting.node);
  return {
    node,
    update(summary, live) {
      const points = live ? summary.series.slice(-RECENT_POINTS) : summary.series;
      const finding =
        generatorFinding(summary) ??
        stalledFinding(summary) ??
        queueingFinding(summary, points) ??
        failingFinding(points, live) ??
        waitingFinding(summary, points) ??
        calmFinding(summary, points);
      node.className = `card ${finding.tone}`;
      setText(title, finding.title);
      setText(detail, finding.detail);
      const readings = points.flatMap((point) => point.cpu_percent ?? []);
      cpu.set(readings.length ? Math.max(...readings) : null);
      const share = waitingShare(points);
      waiting.set(share === null ? null : share * 100);
    },
  };
}
