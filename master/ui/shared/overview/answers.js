// What a reader asks first, each in a card that leads to its detail.
import { lostAt } from "../charts/marks.js";
import { formatSpan, formatTime } from "../clock.js";
import { el, group, leadTo, setText } from "../dom.js";
import {
  formatCount,
  formatMs,
  formatNumber,
  formatShare,
  loadFormat,
  plural,
  requestLabel,
} from "../format.js";
import { changeChoice, changedFigure, requestChoice } from "../tables.js";

/** @typedef {{ title: string, text: string, tone?: string, choice?: Choice }} Answer */

const RECENT_POINTS = 5;
/** @type {Record<string, { title: string, tone: string, section: string }>} */
const LIMITS = {
  target: { title: "The target is the limit", tone: "info", section: "Latency" },
  generator: {
    title: "The generator is the limit",
    tone: "warn",
    section: "Generator: the busiest worker",
  },
  user_cap: { title: "The cap on users is the limit", tone: "warn", section: "Arrivals a second" },
  failures: { title: "Failures are the limit", tone: "bad", section: "Errors" },
  none: { title: "No limit was reached", tone: "good", section: "Over time" },
  unknown: { title: "Cannot tell", tone: "quiet", section: "Over time" },
};

/** @param {string} limit */
export function limitOf(limit) {
  return Object.hasOwn(LIMITS, limit) ? LIMITS[limit] : LIMITS.unknown;
}

/**
 * @param {string} name
 * @returns {Choice}
 */
function sectionChoice(name) {
  return { kind: "section", name };
}

/**
 * @param {string} id
 * @param {string} label
 * @param {(summary: Summary, live: boolean) => Answer | undefined} read nothing hides the card
 * @returns {Widget<Summary>}
 */
function answerCard(id, label, read) {
  const [title, text] = [el("button"), el("p")];
  const node = el(
    "section",
    { id, class: "card answer-card" },
    el("span", {}, label),
    el("h2", {}, title),
    text,
  );
  return {
    node,
    update(summary, live) {
      const answer = read(summary, live);
      node.hidden = !answer;
      if (!answer) return;
      setText(title, answer.title);
      setText(text, answer.text);
      node.title = `${answer.title}\n${answer.text}`;
      title.className = answer.tone ?? "";
      title.disabled = !answer.choice;
      leadTo(node, answer.choice);
    },
  };
}

/**
 * @param {Summary} summary
 * @returns {Answer | undefined}
 */
function capacityAnswer({ capacity }) {
  if (!capacity) return undefined;
  const { outcome, lower, text, trials, current } = capacity;
  const load = loadFormat(capacity.of)(lower);
  const titles = {
    found: [`Holds ${load}`, "good"],
    at_least: [`Holds at least ${load}`, "info"],
    below_minimum: ["Holds no load that was tried", "bad"],
    unstable: ["No steady limit", "warn"],
    stopped: ["The search was stopped", "warn"],
  };
  const [title, tone] = (outcome && titles[outcome]) ?? [
    current ? `Trying ${loadFormat(capacity.of)(current.load)}` : "Searching",
    "quiet",
  ];
  return {
    title,
    tone,
    text: text ?? "",
    choice: trials.length ? sectionChoice("Trials") : undefined,
  };
}

/**
 * @param {Summary} summary
 * @returns {Answer}
 */
function diagnosisAnswer({ diagnosis }) {
  const { title, tone, section } = limitOf(diagnosis?.limit ?? "unknown");
  const text = diagnosis?.text ?? "This summary has no diagnosis.";
  return { title, tone, text, choice: sectionChoice(section) };
}

/**
 * Counts for a whole run, whose mean rate its ramps and its drain would blur.
 * @param {Point[]} series
 * @param {boolean} live
 * @returns {{ title: string, text: string, short: boolean } | undefined}
 */
function arrivalsApplied(series, live) {
  const points = (live ? series.slice(-RECENT_POINTS) : series).filter(
    (point) => point.intended_rate != null || point.started || point.dropped,
  );
  const sum = (/** @type {"started" | "dropped" | "width_s"} */ key) =>
    points.reduce((total, point) => total + point[key], 0);
  const [started, dropped, seconds] = [sum("started"), sum("dropped"), sum("width_s")];
  if (!seconds) return undefined;
  const due = started + dropped;
  const peak = Math.max(...points.map((point) => point.intended_rate ?? 0));
  const planned = live || !peak ? "" : `Up to ${loadFormat("rate")(peak)} were due. `;
  return {
    title: live
      ? `${formatNumber(started / seconds)} of ${formatNumber(due / seconds)} arrivals a second`
      : `${formatCount(started)} of ${plural(due, "arrival")}`,
    text: planned + (dropped ? `${formatShare(dropped / due)} were dropped.` : "None was dropped."),
    short: dropped > 0,
  };
}

/**
 * A mean over the trials of a search would say nothing.
 * @param {Capacity} capacity
 * @returns {Answer}
 */
function searchLoadAnswer({ of, trials }) {
  const { load, delivered } = trials.reduce((a, b) => (b.load > a.load ? b : a));
  return {
    title: `Up to ${loadFormat(of)(load)}`,
    text: `The heaviest of ${plural(trials.length, "trial")} delivered ${loadFormat(of)(delivered)}.`,
    choice: sectionChoice("Trials"),
  };
}

/**
 * The shortfall leaves out the users of a worker that was lost.
 * @param {Summary} summary
 */
function lossText({ events, series }) {
  const lost = events.find((event) => event.kind === "lost");
  const from = lost ? lostAt(series, lost.time_s) : Infinity;
  const point = series.find(({ time_s }) => time_s >= from);
  if (!point || point.users >= point.intended_users) return "";
  return `Only ${formatCount(point.users)} of ${formatCount(point.intended_users)} ran when a worker was lost.`;
}

/**
 * @param {Summary} summary
 * @param {boolean} live
 * @returns {Answer}
 */
function loadAnswer(summary, live) {
  const { users, series, shortfall, capacity } = summary;
  if (capacity?.trials.length && !live) return searchLoadAnswer(capacity);
  const arrivals = arrivalsApplied(series, live);
  const now = live ? series.at(-1) : undefined;
  const planned =
    now?.intended_users ??
    users.planned ??
    Math.max(0, ...series.map((p) => p.intended_users ?? 0));
  const [running, when] = now ? [now.users, "now"] : [users.peak, "at the peak"];
  const missing = shortfall
    ? `${formatShare(shortfall)} of the load is missing.`
    : live
      ? ""
      : lossText(summary);
  const tone = missing || arrivals?.short ? "bad" : "";
  if (arrivals) {
    const text = `${missing || arrivals.text} ${plural(running, "user")} ${when}.`;
    return { title: arrivals.title, text, tone, choice: sectionChoice("Arrivals a second") };
  }
  return {
    title: planned
      ? `${formatCount(running)} of ${plural(planned, "user")}`
      : plural(running, "user"),
    text: missing || (now ? `Now; ${formatCount(users.peak)} at the peak.` : "At the peak."),
    tone,
    choice: sectionChoice("Users"),
  };
}

/**
 * By p95, unless a request has gone unanswered for longer than that of any.
 * @param {Summary} summary
 * @returns {Answer}
 */
function slowestAnswer({ requests }) {
  const latencyOf = (/** @type {Row} */ row) => row.scheduled_latency_ms ?? row.latency_ms;
  const waitOf = (/** @type {Row} */ row) =>
    (row.longest_wait_ms ?? 0) > Math.max(1000, latencyOf(row)?.max ?? 0)
      ? (row.longest_wait_ms ?? 0)
      : 0;
  const slowness = (/** @type {Row} */ row) =>
    waitOf(row) || (row.hung && !row.count ? Infinity : (latencyOf(row)?.p95 ?? -1));
  const row = requests.reduce((a, b) => (slowness(b) > slowness(a) ? b : a), requests[0]);
  if (!row || slowness(row) < 0)
    return { title: "None", text: "No request has finished.", tone: "quiet" };
  const latency = latencyOf(row);
  const parts = [
    waitOf(row) && `Unanswered for ${formatMs(waitOf(row))}`,
    row.hung && `${formatCount(row.hung)} hung`,
    latency &&
      `p95 ${formatMs(latency.p95)}, max ${formatMs(latency.max)} in ${plural(row.count, "request")}`,
  ];
  return {
    title: requestLabel(row),
    text: parts.filter(Boolean).join("; "),
    choice: requestChoice(row),
  };
}

/**
 * @param {Summary} summary
 * @returns {Answer}
 */
function errorAnswer({ errors: [error], script_errors }) {
  const raised = script_errors.toSorted((a, b) => b.count - a.count)[0];
  if (raised && raised.count >= (error?.count ?? 0)) {
    const text = `${plural(raised.count, "time")} in the script`;
    return { title: raised.message, text, tone: "bad", choice: sectionChoice("Script errors") };
  }
  if (!error)
    return { title: "None", text: "No request, check or script has failed.", tone: "quiet" };
  return {
    title: error.message,
    text: plural(error.count, "time") + (error.name ? ` on ${requestLabel(error)}` : ""),
    tone: "bad",
    choice: requestChoice(error) ?? sectionChoice("Errors"),
  };
}

/**
 * @param {Summary} summary
 * @param {Change} change
 */
function changeText(summary, change) {
  const { from_ms, to_ms, time_s, until_s } = change;
  const when = until_s
    ? `during ${formatSpan(summary, { time_s, width_s: until_s - time_s })}`
    : `at ${formatTime(summary, time_s)}`;
  return `${changedFigure(change)} from ${formatMs(from_ms)} to ${formatMs(to_ms)} ${when}`;
}

/**
 * @param {Summary} summary
 * @returns {Answer | undefined}
 */
function changeAnswer(summary) {
  const [change, ...others] = summary.diagnosis?.changes ?? [];
  if (!change) return undefined;
  return {
    title: requestLabel(change),
    text:
      changeText(summary, change) +
      (others.length ? `; ${plural(others.length, "other")} changed too` : ""),
    tone: change.to_ms > change.from_ms ? "warn" : "",
    choice: changeChoice(change),
  };
}

export function findingCards() {
  return group("answers wide", [
    answerCard("capacity", "Capacity", capacityAnswer),
    answerCard("diagnosis", "Diagnosis", diagnosisAnswer),
  ]);
}

export function answerCards() {
  return group("answers", [
    answerCard("applied", "Applied load, of the planned", loadAnswer),
    answerCard("slowest", "Slowest request", slowestAnswer),
    answerCard("commonest", "Commonest error", errorAnswer),
    answerCard("changed", "Request that changed", changeAnswer),
  ]);
}
