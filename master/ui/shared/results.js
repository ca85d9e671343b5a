// All that both pages show of a run.
import { group } from "./dom.js";
import { overviewWidget } from "./overview.js";
import { resultTables } from "./tables.js";

/**
 * @param {Loaders} [loaders] how a live page gets what its brief summaries lack
 * @returns {Widget<Summary>}
 */
export function resultsView(loaders) {
  void loaders;
  return group("stack", [overviewWidget(), resultTables()]);
}
