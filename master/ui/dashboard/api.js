// Calls to the master. Paths are relative, so that a proxy may serve the page under a prefix.
import { swapSavedToken, takeLinkToken } from "./token.js";

const webToken = takeLinkToken();
if (webToken) swapSavedToken(webToken);

const POLL_TIMEOUT_MS = 10000;

/** The master answered, and said no. */
export class Refusal extends Error {}

/**
 * @param {string} path
 * @param {RequestInit} request
 */
async function callMaster(path, request = {}) {
  const headers = new Headers(webToken ? { Authorization: `Bearer ${webToken}` } : {});
  const reply = await fetch(path, { ...request, headers });
  if (reply.status === 401) throw new Refusal("The master's token has changed. Open its new link.");
  if (!reply.ok) throw new Refusal((await reply.json()).error);
  return reply;
}

/**
 * @param {string} path
 * @param {Record<string, string | number>} query
 */
function withQuery(path, query) {
  const pairs = Object.entries(query).map(([name, value]) => [name, `${value}`]);
  return `${path}?${new URLSearchParams(pairs)}`;
}

/**
 * A small answer, which a master that is well gives at once.
 * @param {string} path
 */
async function poll(path) {
  return (await callMaster(path, { signal: AbortSignal.timeout(POLL_TIMEOUT_MS) })).json();
}

/** @returns {Promise<Status>} */
export function fetchStatus() {
  return poll("api/status");
}

/** @returns {Promise<Snapshot>} with a brief summary */
export function fetchSnapshot() {
  return poll("api/view?brief");
}

/** @returns {Promise<Summary>} a brief summary with the whole of its series */
export function fetchOutline() {
  return poll("api/stats?outline");
}

/**
 * @param {number | string} [run] the current or last one, if not given
 * @returns {Promise<Summary>}
 */
export async function fetchSummary(run) {
  return (await callMaster(run ? withQuery("api/stats", { run }) : "api/stats")).json();
}

/** @type {Required<Loaders>["loadRequest"]} */
export function fetchRequest(method, name) {
  return poll(withQuery("api/request", { method, name }));
}

/** @returns {Promise<KeptRuns>} */
export async function fetchRuns() {
  return (await callMaster("api/runs")).json();
}

/**
 * @param {string} before
 * @param {string} after
 */
export async function fetchComparison(before, after) {
  return (await callMaster(withQuery("compare", { before, after }))).text();
}

/**
 * @param {"start" | "stop" | "stop?teardown" | "reset"} verb
 * @param {Record<string, string | string[]>} options
 * @returns {Promise<Status>}
 */
export async function sendCommand(verb, options = {}) {
  const request = { method: "POST", body: JSON.stringify(options) };
  return (await callMaster(`api/${verb}`, request)).json();
}

/**
 * @param {string} name
 * @param {Blob | string} page
 */
export function savePage(name, page) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([page], { type: "text/html" }));
  link.download = name;
  link.click();
  URL.revokeObjectURL(link.href);
}

/** @param {string} [run] the current or last one, if not given */
export async function downloadReport(run) {
  const reply = await callMaster(run ? withQuery("report", { run }) : "report");
  savePage(run ? `throng-report-${run}.html` : "throng-report.html", await reply.blob());
}

/**
 * What went wrong with a call, as a sentence.
 * @param {unknown} error
 */
export function failureText(error) {
  const text = error instanceof Refusal ? error.message : "The master did not answer.";
  return text.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase());
}
