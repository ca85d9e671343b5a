// Says what limits a run: the generator, the target, or neither.
import { el, setText } from "./dom.js";
import { formatPercent, formatShare, plural, shareOf } from "./format.js";

/** @typedef {{ tone: string, title: string, detail: string }} Finding */

const RECENT_POINTS = 5;
const MOSTLY_WAITING = 0.75;
const MANY_FAILURES = 0.05;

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
  const detail =
    `${saturated} of ${plural(workers.length, "worker")} could not keep up, so latencies ` +
    "include the generator's own delay. Add workers or cores.";
  return { ...finding, detail };
}

/**
 * @param {Summary} summary
 * @param {Point[]} points
 * @returns {Finding | undefined}
 */
function targetFinding(summary, points) {
  const finding = { tone: "info", title: "The target is the limit" };
  const requests = sumOver(points, (p) => p.requests);
  const failing =
    shareOf(
      sumOver(points, (p) => p.failures),
      requests,
    ) ?? 0;
  if (failing >= MANY_FAILURES) {
    const detail = `The generator kept up, and ${formatShare(failing)} of requests failed.`;
    return { tone: "bad", title: "Requests are failing", detail };
  }
  const waiting = (waitingShare(points) ?? 0) >= MOSTLY_WAITING;
  const dropped = sumOver(points, (p) => p.dropped);
  if (dropped > 0) {
    const detail = `Every user was busy, so ${plural(dropped, "arrival")} could not start.`;
    return { ...finding, ...(!waiting && { title: "The cap on users is the limit" }), detail };
  }
  if (summary.open_model || !waiting) return undefined;
  const detail = "The generator kept up, and users spent most of their time waiting for replies.";
  return { ...finding, detail };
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
    ? "The generator kept up, and every arrival started. The rate sets the pace."
    : "The generator kept up. The users and their waits set the pace, not the target.";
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
        generatorFinding(summary) ?? targetFinding(summary, points) ?? calmFinding(summary, points);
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
