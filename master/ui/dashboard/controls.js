// The form that starts, resizes, stops and resets a run. An empty field is left to the master.
import { byId, setText } from "../shared/dom.js";
import { formatDuration } from "../shared/format.js";
import { Refusal, downloadReport, sendCommand } from "./api.js";

/** @param {Status} status */
export function isActive({ state }) {
  return state === "hatching" || state === "running";
}

/** @param {Status} status */
export function liveWorkers({ workers }) {
  return workers.filter((worker) => worker.state !== "lost");
}

/** @param {string} id */
function buttonById(id) {
  return /** @type {HTMLButtonElement} */ (byId(id));
}

/**
 * What each field means while it is empty.
 * @param {Settings} settings
 * @returns {Record<string, string | number>}
 */
function placeholders({ host, users, spawn_rate, rate, run_time_s }) {
  return {
    host: host ?? "as in the scenario",
    users: users ?? "default",
    spawn_rate: spawn_rate === null ? "default" : Number(spawn_rate.toPrecision(4)),
    rate: rate ?? "none",
    run_time: run_time_s ? formatDuration(run_time_s) : "e.g. 5m",
  };
}

export class Controls {
  #inputs = [...byId("controls").querySelectorAll("input")];
  #onDone;
  #starting = false;

  /** @param {() => void} onDone called when the master has answered a command */
  constructor(onDone) {
    this.#onDone = onDone;
    byId("controls").addEventListener("submit", (event) => {
      event.preventDefault();
      this.#start();
    });
    byId("stop").addEventListener("click", () => this.#attempt(sendCommand("stop")));
    byId("reset").addEventListener("click", () => this.#attempt(sendCommand("reset")));
    byId("download").addEventListener("click", () => this.#attempt(downloadReport()));
  }

  /** @param {Snapshot} snapshot */
  update({ status, summary }) {
    const active = isActive(status);
    const hints = placeholders(active && summary ? summary.settings : status.defaults);
    const changeable = ["users", "spawn_rate", summary?.open_model && "rate"];
    for (const input of this.#inputs) {
      input.placeholder = `${hints[input.name]}`;
      input.disabled = active && !changeable.includes(input.name);
    }
    const canStart = status.state !== "stopping" && liveWorkers(status).length > 0;
    setText(byId("start"), active ? "Update" : "Start");
    buttonById("start").disabled = !canStart;
    buttonById("stop").disabled = !active;
    buttonById("reset").disabled = !active;
    buttonById("download").disabled = !summary;
  }

  disable() {
    for (const id of ["start", "stop", "reset", "download"]) buttonById(id).disabled = true;
  }

  async #start() {
    if (this.#starting) return;
    this.#starting = true;
    const given = this.#inputs.filter((input) => !input.disabled && input.value.trim());
    const options = Object.fromEntries(given.map((input) => [input.name, input.value.trim()]));
    await this.#attempt(sendCommand("start", options));
    this.#starting = false;
  }

  /** @param {Promise<void>} command */
  async #attempt(command) {
    const refusal = byId("refusal");
    refusal.hidden = true;
    try {
      await command;
    } catch (error) {
      setText(refusal, error instanceof Refusal ? error.message : "The master did not answer.");
      refusal.hidden = false;
    }
    this.#onDone();
  }
}
