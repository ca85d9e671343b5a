// Calls to the master. Paths are relative, so that a proxy may serve the page under a prefix.
import { swapSavedToken, takeLinkToken } from "./token.js";

const webToken = takeLinkToken();
if (webToken) swapSavedToken(webToken);

const VIEW_TIMEOUT_MS = 10000;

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
 * @param {boolean} brief
 * @returns {Promise<Snapshot>}
 */
export async function fetchSnapshot(brief) {
  const signal = AbortSignal.timeout(VIEW_TIMEOUT_MS);
  return (await callMaster(brief ? "api/view?brief" : "api/view", { signal })).json();
}

/**
 * @param {"start" | "stop" | "reset"} verb
 * @param {Record<string, string>} options
 */
export async function sendCommand(verb, options = {}) {
  await callMaster(`api/${verb}`, { method: "POST", body: JSON.stringify(options) });
}

export async function downloadReport() {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await callMaster("report")).blob());
  link.download = "throng-report.html";
  link.click();
  URL.revokeObjectURL(link.href);
}
