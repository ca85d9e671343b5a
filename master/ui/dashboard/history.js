// The runs that the master has kept: a table to open and compare them from, and their trends.
import { byId, el, fitChildren, setText } from "../shared/dom.js";
import {
  formatCount,
  formatDuration,
  formatMs,
  formatNumber,
  formatShare,
  loadFormat,
  plural,
  shareOf,
} from "../shared/format.js";
import { labelChips, labelTexts } from "../shared/labels.js";
import { Table } from "../shared/table.js";
import { figureColumn, troubleColumn } from "../shared/tables.js";
import { setChoices } from "./fields.js";
import { comparisonAddress, runAddress, scenarioOf, startedText } from "./kept.js";
import { trendCharts } from "./trends.js";

const MOST_SKIPPED = 5;

/**
 * @param {KeptRun} run
 * @returns {[word: string, tone: string]}
 */
function keptOutcome({ running, complete, verdict, ended, ended_early }) {
  if (!complete) return running ? ["Running", "info"] : ["Unfinished", "warn"];
  if (verdict !== "pass") return verdict === "fail" ? ["Failed", "bad"] : ["Invalid", "warn"];
  return ended_early && ended !== "planned" ? ["Cut short", "warn"] : ["Passed", "good"];
}

/** @param {KeptRun} run */
function keptLoad({ capacity, settings, users }) {
  if (capacity)
    return capacity.lower ? `holds ${loadFormat(capacity.of)(capacity.lower)}` : "search";
  return settings?.rate ? loadFormat("rate")(settings.rate) : plural(users.peak, "user");
}

/**
 * Leaves a cell alone while it shows the same, so that it keeps the focus.
 * @param {(run: KeptRun) => Node[]} make
 * @returns {(cell: HTMLElement, run: KeptRun) => void}
 */
function drawnOnce(make) {
  return (cell, run) => {
    const key = `${run.run_id} ${run.running} ${keptOutcome(run)}`;
    if (cell.dataset.shows !== key) cell.replaceChildren(...make(run));
    cell.dataset.shows = key;
  };
}

/** @type {import("../shared/table.js").Column<KeptRun>[]} */
const keptColumns = [
  {
    title: "Started (UTC)",
    value: (run) => run.run_id,
    style: "started",
    draw: drawnOnce((run) => {
      const href = run.running ? "#" : runAddress(run.run_id);
      return [el("a", { href, title: `Run ${run.run_id}` }, startedText(run) || `${run.run_id}`)];
    }),
  },
  {
    title: "Verdict",
    value: (run) => keptOutcome(run)[0],
    draw: drawnOnce((run) => {
      const [word, tone] = keptOutcome(run);
      return [el("span", { class: `pill ${tone}` }, word)];
    }),
  },
  { title: "Scenario", value: scenarioOf, style: "name" },
  {
    title: "Host",
    value: (run) => run.settings?.host?.replace(/^\w+:\/\/|\/$/g, ""),
    style: "url",
  },
  { title: "Labels", value: (run) => labelTexts(run).join(" "), draw: drawnOnce(labelChips) },
  {
    ...figureColumn("Load", (run) => run.capacity?.lower ?? run.settings?.rate ?? run.users.peak),
    text: keptLoad,
  },
  figureColumn("Length", (run) => Math.round(run.duration_s), formatDuration),
  figureColumn("Requests", (run) => run.total.count),
  figureColumn("Per second", (run) => run.total.rps, formatNumber),
  troubleColumn("Failed", ({ total }) => shareOf(total.failures, total.count) ?? 0, formatShare),
  figureColumn("p95", (run) => run.total.latency_ms?.p95, formatMs),
];

/**
 * Figures of different scenarios say nothing side by side, so these are of the latest that has
 * several, in order of time. A search's figures include its overload, and so are left out.
 * @param {KeptRun[]} runs newest first
 */
function chartedRuns(runs) {
  const measured = runs.filter((run) => run.total.count > 0 && !run.running && !run.capacity);
  for (const name of new Set(measured.map(scenarioOf))) {
    const own = measured.filter((run) => scenarioOf(run) === name);
    if (own.length > 1) return own.reverse();
  }
  return null;
}

export class HistoryPage {
  /** @type {KeptRun[]} newest first */
  #runs = [];
  /** @type {number[]} the ids that are ticked, in the order of ticking */
  #ticked = [];
  #scenario = /** @type {HTMLSelectElement} */ (byId("history-scenario"));
  #filter = /** @type {HTMLInputElement} */ (byId("history-filter"));
  #compare = el("button", { id: "compare", class: "solid info" }, "Compare");
  #advice = el("span", { class: "advice" });
  #trends = trendCharts();
  #table;

  constructor() {
    /** @type {import("../shared/table.js").Column<KeptRun>} */
    const tick = {
      title: "",
      value: () => "",
      style: "tick",
      draw: (cell, run) => this.#drawTick(cell, run),
    };
    this.#table = new Table("Runs", [tick, ...keptColumns], this.#advice, this.#compare);
    this.#table.node.addEventListener("click", ({ target }) => {
      const cell = /** @type {HTMLElement} */ (target).closest("td:not(.tick)");
      const plain = !(target instanceof HTMLAnchorElement) && getSelection()?.type !== "Range";
      if (plain) cell?.closest("tr")?.querySelector("a")?.click();
    });
    this.#compare.addEventListener("click", () => {
      location.assign(comparisonAddress(Math.min(...this.#ticked), Math.max(...this.#ticked)));
    });
    this.#scenario.addEventListener("change", () => this.#draw());
    this.#filter.addEventListener("input", () => this.#draw());
    byId("history").append(this.#trends.node, this.#table.node);
    this.#draw();
  }

  /** @param {KeptRuns} list */
  show({ runs, directory, skipped, trouble }) {
    this.#runs = runs;
    this.#ticked = this.#ticked.filter((id) => runs.some((run) => run.run_id === id));
    const names = [...new Set(runs.map(scenarioOf))].sort();
    setChoices(this.#scenario, [["", "All scenarios"], ...names.map((name) => [name, name])]);
    setText(byId("history-place"), `${plural(runs.length, "run")} in ${directory}`);

    const notes = skipped.slice(0, MOST_SKIPPED).map((problem) => `Skipped ${problem}`);
    const more = formatCount(skipped.length - MOST_SKIPPED);
    if (skipped.length > MOST_SKIPPED) notes.push(`and ${more} more, which throng ctl runs names`);
    if (trouble) notes.unshift(trouble);
    byId("history-notes").hidden = notes.length === 0;
    fitChildren(byId("history-notes"), notes.length, () => el("li")).forEach((item, i) =>
      setText(item, notes[i]),
    );
    this.#draw();
    byId("history-empty").hidden = runs.length > 0;
  }

  #chosenRuns() {
    const words = this.#filter.value.toLowerCase().split(/\s+/);
    return this.#runs.filter((run) => {
      const texts = [startedText(run), keptOutcome(run)[0], scenarioOf(run), run.settings?.host];
      const line = [run.run_id, ...texts, ...labelTexts(run)].join(" ").toLowerCase();
      const wanted = !this.#scenario.value || scenarioOf(run) === this.#scenario.value;
      return wanted && words.every((word) => line.includes(word));
    });
  }

  #draw() {
    const runs = this.#chosenRuns();
    this.#table.show(runs);
    this.#compare.disabled = this.#ticked.length < 2;
    setText(this.#advice, ["Tick two runs", "Tick one more", ""][this.#ticked.length]);
    byId("history-none").hidden = runs.length > 0 || this.#runs.length === 0;

    const charted = chartedRuns(runs);
    this.#trends.node.hidden = byId("history-charted").hidden = !charted;
    if (!charted) return;
    const count = plural(charted.length, "run");
    setText(byId("history-charted"), `Across ${count} of ${scenarioOf(charted[0])}`);
    this.#trends.update(charted, false);
  }

  /**
   * A third tick takes the place of the second, so that one run can be tried against several.
   * @param {HTMLElement} cell
   * @param {KeptRun} run
   */
  #drawTick(cell, run) {
    if (!cell.firstElementChild) cell.append(el("input", { type: "checkbox" }));
    const box = /** @type {HTMLInputElement} */ (cell.firstElementChild);
    box.ariaLabel = `Compare the run of ${startedText(run)}`;
    box.checked = this.#ticked.includes(run.run_id);
    box.onchange = () => {
      const others = this.#ticked.filter((id) => id !== run.run_id);
      this.#ticked = box.checked ? [...others.slice(0, 1), run.run_id] : others;
      this.#draw();
    };
  }
}
