// Shows the page that the address names: the live run, the history, a kept run or a comparison.
import { byId, el, setText } from "../shared/dom.js";
import { labelChips } from "../shared/labels.js";
import {
  downloadReport,
  failureText,
  fetchComparison,
  fetchRuns,
  fetchSummary,
  savePage,
} from "./api.js";
import { HistoryPage } from "./history.js";
import { comparisonAddress, scenarioOf, startedText } from "./kept.js";

/** @typedef {"live" | "history" | "run" | "comparison"} PageName */

/** @returns {{ name: PageName, ids: string[] }} */
export function addressedPage() {
  const [word, ...ids] = location.hash.slice(1).split("/");
  if (word === "compare" && ids.length === 2) return { name: "comparison", ids };
  if (word === "runs") return { name: ids[0] ? "run" : "history", ids };
  return { name: "live", ids };
}

/**
 * @param {string} text
 * @param {string} href
 */
function buttonLink(text, href) {
  return el("a", { class: "button", href }, text);
}

export class Pages {
  #history = new HistoryPage();
  #showSummary;
  /** Counts the loads, so that a slow answer does not replace a later page. */
  #loads = 0;

  /** @param {(summary: Summary | null) => void} showSummary draws a kept run */
  constructor(showSummary) {
    this.#showSummary = showSummary;
  }

  async open() {
    const { name, ids } = addressedPage();
    document.body.dataset.page = name;
    byId("to-live").ariaCurrent = name === "live" ? "page" : null;
    byId("to-history").ariaCurrent = name === "live" ? null : "page";
    byId("comparison").replaceChildren();
    this.#showSummary(null);
    this.#setHeading(name === "run" ? `Run ${ids[0]}` : "Comparison", "Loading…", []);
    await this.refresh();
  }

  async refresh() {
    const [{ name, ids }, load] = [addressedPage(), ++this.#loads];
    const failure = byId("page-failure");
    failure.hidden = true;
    try {
      const draw = await this.#load(name, ids);
      if (load === this.#loads) draw();
    } catch (error) {
      if (load !== this.#loads) return;
      setText(failure, failureText(error));
      setText(byId("heading-context"), "");
      failure.hidden = false;
    }
  }

  /**
   * @param {PageName} name
   * @param {string[]} ids
   * @returns {Promise<() => void>} draws what has been loaded
   */
  async #load(name, [first, second]) {
    if (name === "live") return () => {};
    if (name === "comparison") {
      const page = await fetchComparison(first, second);
      return () => this.#showComparison(page, first, second);
    }
    const [list, summary] = await Promise.all([
      fetchRuns(),
      name === "run" ? fetchSummary(first) : null,
    ]);
    return () => (summary ? this.#showRun(first, summary, list.runs) : this.#history.show(list));
  }

  /**
   * @param {string} id
   * @param {Summary} summary
   * @param {KeptRun[]} runs
   */
  #showRun(id, summary, runs) {
    const { scenario, settings } = summary;
    const previous = runs.find(
      (run) =>
        run.run_id < Number(id) &&
        run.complete &&
        scenarioOf(run) === scenario.name &&
        run.capacity?.of === summary.capacity?.of,
    );
    const context = [`${startedText(summary)} UTC`, settings.host, `run ${id}`];
    this.#setHeading(scenario.name, context.filter(Boolean).join(" · "), [
      ...(previous
        ? [buttonLink("Compare with the previous", comparisonAddress(previous.run_id, id))]
        : []),
      this.#downloadButton("Download report", () => downloadReport(id)),
    ]);
    byId("heading-labels").append(...labelChips(summary));
    this.#showSummary(summary);
  }

  /**
   * The master wrote the page, with every user's text escaped. Its styles are among this page's.
   * @param {string} page
   * @param {string} before
   * @param {string} after
   */
  #showComparison(page, before, after) {
    // eslint-disable-next-line no-restricted-properties
    byId("comparison").innerHTML = /<main[^>]*>(.*)<\/main>/s.exec(page)?.[1] ?? "";
    this.#setHeading("Comparison", "", [
      buttonLink("Swap", comparisonAddress(after, before)),
      this.#downloadButton("Download comparison", async () =>
        savePage(`throng-comparison-${before}-${after}.html`, page),
      ),
    ]);
  }

  /**
   * @param {string} text
   * @param {() => Promise<void>} download
   */
  #downloadButton(text, download) {
    const button = el("button", {}, text);
    button.addEventListener("click", () =>
      download().catch((error) => {
        setText(byId("page-failure"), failureText(error));
        byId("page-failure").hidden = false;
      }),
    );
    return button;
  }

  /**
   * @param {string} title
   * @param {string} context
   * @param {HTMLElement[]} tools
   */
  #setHeading(title, context, tools) {
    setText(byId("heading-title"), title);
    setText(byId("heading-context"), context);
    byId("heading-labels").replaceChildren();
    byId("heading-tools").replaceChildren(...tools);
  }
}
