// One row on its own, in a dialog: its figures, charts, errors and examples.
import { distributionChart } from "../charts/distribution.js";
import { latencyChart, ofRequest, rateChart } from "../charts/load.js";
import { timeBar } from "../charts/timeline.js";
import { el, group, setText, widgetForEach } from "../dom.js";
import { formatCount, formatMs, requestLabel } from "../format.js";
import { outcomeTiles, tile } from "../overview/tiles.js";
import { findMonitor, gaugeChart, monitorChart, monitorKey, monitorTitle } from "./monitors.js";
import { errorsTable, exampleTables } from "./problems.js";
import { rowFacts } from "./requests.js";
import { findStream, streamCharts, streamTiles } from "./streams.js";

/**
 * A run narrowed to one row, so that the run's widgets can draw it.
 * @typedef {Summary & { subject: Subject, row?: Outcome, note: string }} Detail
 */

const RELOAD_MS = { request: 1000, other: 5000 };
const NO_SERIES = "This summary has no time series for this name.";

/**
 * @param {Summary} summary
 * @param {Subject} subject
 * @returns {Outcome | undefined}
 */
function findRow(summary, subject) {
  if (subject.kind === "request") return ofRequest(summary.requests, subject)[0];
  const rows =
    subject.kind === "group"
      ? summary.groups
      : subject.kind === "transaction"
        ? summary.transactions
        : [];
  return rows.find((row) => row.name === subject.name);
}

/**
 * @param {Summary} summary
 * @param {Subject} subject
 * @returns {Detail}
 */
function narrowTo(summary, subject) {
  /** @type {<Item extends { method: string, name: string }>(items?: Item[]) => Item[]} */
  const own = (items = []) => (subject.method !== undefined ? ofRequest(items, subject) : []);
  const { diagnosis, examples } = summary;
  const [row, changes] = [findRow(summary, subject), own(diagnosis?.changes)];
  const charted = subject.kind === "stream" ? findStream(summary, subject) : row;
  const notes = changes.map((change) => change.text);
  if (charted && !charted.series && summary.complete) notes.push(NO_SERIES);
  return {
    ...summary,
    subject,
    row,
    note: notes.join(" "),
    errors: own(summary.errors),
    examples: { failed: own(examples?.failed), slowest: own(examples?.slowest) },
    diagnosis: diagnosis && { ...diagnosis, changes },
  };
}

/**
 * @param {string} noun
 * @returns {Widget<Detail>}
 */
function outcomeDetail(noun) {
  /** @type {(detail: Detail) => Outcome} */
  const rowOf = ({ row }) => row ?? { name: "", count: 0, failures: 0, rps: 0, latency_ms: null };
  const title = `${noun[0].toUpperCase()}${noun.slice(1)}s`;
  const count = tile(title, (/** @type {Detail} */ detail) => {
    const { waiting, longest_wait_ms } = rowOf(detail);
    const unanswered = `${formatCount(waiting)} waiting, up to ${formatMs(longest_wait_ms)}`;
    return [formatCount(rowOf(detail).count), waiting ? unanswered : "finished"];
  });
  return group("stack", [
    group("tiles", [count, ...outcomeTiles(noun, rowOf)]),
    timeBar(),
    group("charts", [
      rateChart(`${title} a second`, (/** @type {Detail} */ detail) => detail.row?.series),
      latencyChart("Latency", (/** @type {Detail} */ detail) => detail.row?.series),
      distributionChart((/** @type {Detail} */ detail) => detail.row),
      rowFacts((/** @type {Detail} */ detail) => detail.row),
    ]),
    errorsTable(false),
    ...exampleTables(false),
  ]);
}

/**
 * @param {Detail} detail
 * @returns {Widget<Detail>}
 */
function detailBody(detail) {
  const { subject } = detail;
  const monitor = subject.kind === "monitor" && findMonitor(detail, subject);
  if (monitor) return group("stack", [timeBar(), monitorChart(monitor)]);
  if (subject.kind === "gauge") return group("stack", [timeBar(), gaugeChart(subject)]);
  if (subject.kind !== "stream")
    return outcomeDetail(subject.kind === "transaction" ? "transaction" : "request");
  const streamOf = (/** @type {Detail} */ shown) => findStream(shown, shown.subject);
  return group("stack", [
    streamTiles(streamOf),
    timeBar(),
    group("charts", streamCharts("", streamOf)),
    errorsTable(false),
  ]);
}

/**
 * Rows of a kind share one body, unless a chart's title and unit are their own.
 * @param {Detail} detail
 */
function bodyKey({ subject }) {
  return ["monitor", "gauge"].includes(subject.kind) ? monitorKey(subject) : subject.kind;
}

/**
 * What a live page's summary lacks of a row, as keys to lay over it.
 * @param {Loaders} loaders
 * @param {Subject} subject
 * @returns {Promise<Partial<Summary>>}
 */
async function loadRest({ loadRequest, loadSummary }, { kind, method = "", name }) {
  if (kind === "monitor" || kind === "gauge") return {};
  if (kind === "request") {
    const answer = await loadRequest?.(method, name);
    return answer ? { requests: [answer.row], examples: answer.examples } : {};
  }
  const full = await loadSummary?.();
  return full
    ? { groups: full.groups, transactions: full.transactions, streams: full.streams }
    : {};
}

export class DetailDialog {
  #kind = el("span");
  #title = el("h2", { id: "detail-title" });
  #note = el("p", { class: "note" });
  #body = widgetForEach("stack", (/** @type {Detail} */ detail) => [detail], bodyKey, detailBody);
  #loaders;
  /** @type {{ summary: Summary, live: boolean } | null} */
  #run = null;
  /** @type {{ subject: Subject, rest: Partial<Summary>, error: string, nextLoad: number } | null} */
  #shown = null;

  /** @param {Loaders} loaders */
  constructor(loaders) {
    const close = el("button", {}, "Close");
    const head = el("header", {}, el("div", {}, this.#kind, this.#title), close);
    this.#loaders = loaders;
    this.node = el("dialog", { id: "detail", "aria-labelledby": "detail-title" });
    this.node.append(el("div", { class: "stack" }, head, this.#note, this.#body.node));
    close.addEventListener("click", () => this.node.close());
    this.node.addEventListener("mousedown", (event) => {
      const { left, right, top, bottom } = this.node.getBoundingClientRect();
      if (event.x < left || event.x > right || event.y < top || event.y > bottom) this.node.close();
    });
  }

  /** @param {Subject} subject */
  open(subject) {
    this.#shown = { subject, rest: {}, error: "", nextLoad: 0 };
    this.#draw();
    this.node.showModal();
    this.node.scrollTop = 0;
    this.#load();
  }

  /**
   * @param {Summary} summary
   * @param {boolean} live
   */
  update(summary, live) {
    if (summary.run_id !== this.#run?.summary.run_id) this.node.close();
    this.#run = { summary, live };
    if (!this.node.open) return;
    this.#draw();
    this.#load();
  }

  async #load() {
    const shown = this.#shown;
    if (!shown || !this.#run?.live || performance.now() < shown.nextLoad) return;
    const pause = RELOAD_MS[shown.subject.kind === "request" ? "request" : "other"];
    const asked = performance.now();
    shown.nextLoad = Infinity;
    try {
      shown.rest = await loadRest(this.#loaders, shown.subject);
      shown.error = "";
    } catch (error) {
      shown.error = `The charts are out of date: ${error instanceof Error ? error.message : error}`;
    }
    // Updates come a second apart, give or take.
    shown.nextLoad = asked + pause - 500;
    this.#draw();
  }

  #draw() {
    if (!this.#shown || !this.#run) return;
    const [{ subject, rest, error }, { summary, live }] = [this.#shown, this.#run];
    const detail = narrowTo(live ? { ...summary, ...rest } : summary, subject);
    setText(this.#kind, subject.kind);
    setText(
      this.#title,
      subject.kind === "monitor" ? monitorTitle(subject) : requestLabel(subject),
    );
    setText(this.#note, (live && error) || detail.note);
    this.#body.update(detail, live);
  }
}
