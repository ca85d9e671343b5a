// How the history's pages name a run, and where each of them is.
export const HISTORY_ADDRESS = "#runs";

/** @param {number | string} id */
export function runAddress(id) {
  return `${HISTORY_ADDRESS}/${id}`;
}

/**
 * @param {number | string} before
 * @param {number | string} after
 */
export function comparisonAddress(before, after) {
  return `#compare/${before}/${after}`;
}

/**
 * "2026-08-01 12:00:05", in UTC like every time on these pages.
 * @param {{ started_at: string | null }} run
 */
export function startedText({ started_at }) {
  return (started_at ?? "").slice(0, 19).replace("T", " ");
}

/** @param {KeptRun} run */
export function scenarioOf({ scenario }) {
  return scenario?.name ?? "";
}
