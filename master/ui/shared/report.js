// The report: draws the summary that is embedded in the page, in place of its plain text.
import { byId, card, el, group } from "./dom.js";
import { formatCount, formatDuration, formatUtc } from "./format.js";
import { labelChips } from "./labels.js";
import { resultsView } from "./results.js";
import { eventsTable } from "./tables.js";
import { workerPeaksTable } from "./hosts.js";
import { themeButton } from "./theme.js";

/**
 * @param {[string, unknown]} setting
 * @returns {[string, string]}
 */
function settingFact([key, value]) {
  const label = key.replace(/_s$/, "").replaceAll("_", " ");
  if (value !== null && key.endsWith("_s")) return [label, formatDuration(Number(value))];
  return [label, Array.isArray(value) ? value.join(", ") : `${value ?? ""}`];
}

/** @param {Summary} summary */
function factsCard({ scenario, seed, users, duration_s, iterations, settings }) {
  const counts = (/** @type {Record<string, unknown>} */ table) =>
    Object.entries(table ?? {})
      .flatMap(([name, n]) => (typeof n === "number" ? [`${formatCount(n)} ${name}`] : []))
      .join(", ");
  const facts = [
    ["time measured", formatDuration(duration_s)],
    ["users at the peak", counts(users.classes)],
    ["iterations run", counts(iterations)],
    ...Object.entries(settings).map(settingFact),
    settingFact(["seed", seed]),
    ["scenario hash", scenario.hash?.slice(0, 16)],
  ];
  const items = facts
    .filter(([, value]) => value)
    .map(([label, value]) => el("div", {}, el("dt", {}, label), el("dd", {}, value)));
  return card("The run", el("dl", { class: "facts" }, ...items));
}

/** @param {Summary} summary */
function reportBar({ scenario, settings, started_at, labels }) {
  const chips = labelChips({ labels });
  const context = [settings.host, formatUtc(started_at)].filter(Boolean).join(" · ");
  return el(
    "header",
    { class: "bar" },
    el("span", { class: "brand" }, "Throng"),
    el("h1", {}, scenario.name),
    el("span", { class: "context" }, context),
    ...(chips.length > 0 ? [el("div", { class: "labels" }, ...chips)] : []),
    themeButton(),
  );
}

/**
 * A summary that another program wrote or trimmed may have only the keys that every one must.
 * @param {object} saved
 * @returns {Summary}
 */
function withDefaults(saved) {
  const lists =
    "warnings groups transactions errors script_errors thresholds workers events series".split(" ");
  return Object.assign(
    { scenario: { name: "" }, settings: {}, started_at: "", open_model: false },
    Object.fromEntries(lists.map((key) => [key, []])),
    /** @type {Summary} */ (
      Object.fromEntries(Object.entries(saved).filter(([, value]) => value !== null))
    ),
  );
}

/** @param {Summary} summary */
function drawReport(summary) {
  const report = group("stack", [resultsView(), workerPeaksTable(), eventsTable()]);
  report.update(summary, false);
  report.node.append(factsCard(summary));
  byId("plain").replaceWith(reportBar(summary), el("main", {}, report.node));
}

drawReport(withDefaults(JSON.parse(byId("summary").textContent ?? "")));
