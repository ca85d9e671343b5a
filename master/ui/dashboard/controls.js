// The form's buttons, which start, change, stop and reset a run, and the banner for a refusal.
import { byId, setText } from "../shared/dom.js";
import { downloadReport, failureText, sendCommand } from "./api.js";
import { Fields, runGoing } from "./fields.js";
import { inFormWords } from "./refusal.js";

const RUN_HAS_ENDED = "The run has ended";
const RUN_HAS_BEGUN = "Another run has begun meanwhile";

/** @param {Status} status */
export function liveWorkers({ workers }) {
  return workers.filter((worker) => worker.state !== "lost");
}

/** @param {string} id */
function buttonById(id) {
  return /** @type {HTMLButtonElement} */ (byId(id));
}

/**
 * Once this changes, what the master refused may be possible.
 * @param {Status} status
 */
function circumstances(status) {
  const { run, state } = status;
  const starting = state === "hatching" && !runGoing(status);
  return [run?.id, run?.phase, starting, liveWorkers(status).length].join();
}

export class Controls {
  #fields = new Fields();
  #onDone;
  #sending = false;
  /** @type {Snapshot | null} */
  #snapshot = null;
  /** @type {number | null} the run during which the load was edited, even if it is over by now */
  #editedRun = null;
  /** @type {{ at: number, circumstances: string | null } | null} */
  #refusal = null;

  /** @param {() => void} onDone called when the master has answered a command */
  constructor(onDone) {
    this.#onDone = onDone;
    byId("controls").addEventListener("submit", (event) => {
      event.preventDefault();
      this.#submit();
    });
    for (const kind of ["input", "change"]) {
      byId("controls").addEventListener(kind, (event) => {
        this.#noteEdit(/** @type {HTMLInputElement} */ (event.target).name);
      });
    }
    byId("stop").addEventListener("click", () => {
      const teardown = this.#snapshot?.status.run?.phase === "teardown";
      this.#editedRun = null;
      this.#attempt(sendCommand(teardown ? "stop?teardown" : "stop"));
    });
    byId("reset").addEventListener("click", () => this.#attempt(sendCommand("reset")));
    byId("download").addEventListener("click", () => this.#attempt(downloadReport()));
  }

  /**
   * @param {Snapshot} snapshot
   * @param {number} askedAt
   */
  update(snapshot, askedAt) {
    if (snapshot.status.run?.id !== this.#editedRun) this.#editedRun = null;
    this.#snapshot = snapshot;
    if (this.#refusal && askedAt > this.#refusal.at) {
      const now = circumstances(snapshot.status);
      if ((this.#refusal.circumstances ??= now) !== now) this.#clearRefusal();
    }
    this.#draw();
  }

  disable() {
    this.#snapshot = null;
    this.#clearRefusal();
    for (const id of ["start", "stop", "reset", "download"]) buttonById(id).disabled = true;
  }

  #draw() {
    if (!this.#snapshot) return;
    const { status } = this.#snapshot;
    const run = runGoing(status);
    const idle = status.state === "ready" || status.state === "stopped";
    this.#fields.update(this.#snapshot);
    byId("controls").classList.toggle("going", Boolean(run));
    setText(byId("start"), run ? "Update" : "Start");
    setText(byId("stop"), run?.phase === "teardown" ? "Stop teardown" : "Stop");
    // Enter submits only while this button is enabled, and a late Update is owed an answer.
    const changed = Boolean((run || this.#editedRun) && this.#fields.changes());
    const canStart = idle && liveWorkers(status).length > 0 && status.scenarios.length > 0;
    buttonById("start").disabled = !changed && !canStart;
    buttonById("stop").disabled = status.state === "stopping" ? run?.phase !== "teardown" : idle;
    buttonById("reset").disabled =
      run?.phase !== "main" || Boolean(this.#snapshot.summary?.capacity);
    buttonById("download").disabled = !status.run;
  }

  /** @param {string} name */
  #noteEdit(name) {
    if (!this.#fields.noteEdit(name)) return;
    this.#editedRun = (this.#snapshot && runGoing(this.#snapshot.status)?.id) ?? this.#editedRun;
    this.#clearRefusal();
    this.#draw();
  }

  async #submit() {
    if (this.#sending || !this.#snapshot) return;
    const run = runGoing(this.#snapshot.status)?.id ?? this.#editedRun;
    const changes = this.#fields.changes();
    this.#sending = true;
    await this.#attempt(run && changes ? this.#change(run, changes) : this.#start());
    this.#sending = false;
  }

  async #start() {
    const options = this.#fields.startOptions();
    const status = await sendCommand("start", { ...options, run: "new" });
    this.#fields.noteStart(status.run?.id, options);
  }

  /**
   * @param {number} run
   * @param {Record<string, string[]>} changes
   */
  async #change(run, changes) {
    const status = await sendCommand("start", { ...changes, run: `${run}` });
    this.#fields.forgetEdits(Object.keys(changes).filter((name) => name !== "group"));
    this.#editedRun = null;
    if (this.#snapshot) this.update({ ...this.#snapshot, status }, 0);
  }

  /** @param {Promise<unknown>} command */
  async #attempt(command) {
    this.#clearRefusal();
    await command.catch((error) => this.#showRefusal(failureText(error)));
    this.#onDone();
  }

  /** @param {string} message the master's, which speaks of the command line's options */
  #showRefusal(message) {
    let text = inFormWords(message, (name, atFault) => this.#fields.point(name, atFault));
    if (text === RUN_HAS_ENDED) {
      text += ", so nothing was changed. Start begins a new one.";
      this.#editedRun = null;
    }
    // These two tell of a change that the page has yet to see, which must not clear them.
    const seen = [RUN_HAS_ENDED, RUN_HAS_BEGUN].includes(message) ? null : this.#snapshot?.status;
    this.#refusal = { at: performance.now(), circumstances: seen ? circumstances(seen) : null };
    setText(byId("refusal"), text);
    byId("refusal").hidden = false;
  }

  #clearRefusal() {
    this.#refusal = null;
    this.#fields.clearMarks();
    byId("refusal").hidden = true;
  }
}
