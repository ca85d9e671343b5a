// A run's labels, as text and as chips.
import { el } from "./dom.js";

/** @param {{ labels?: Record<string, string> | null }} run */
export function labelTexts({ labels }) {
  return Object.entries(labels ?? {}).map(([key, value]) => `${key}=${value}`);
}

/** @param {{ labels?: Record<string, string> | null }} run */
export function labelChips(run) {
  return labelTexts(run).map((text) => el("span", { class: "chip" }, text));
}
