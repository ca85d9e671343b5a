// The fields of the form. Each shows what the current or last run was given, until it is edited.
import { byId, el } from "../shared/dom.js";
import { formatNumber } from "../shared/format.js";

/** @typedef {HTMLInputElement | HTMLSelectElement} Field */

/** @type {Record<string, { split: RegExp, joint: string } | undefined>} */
const LIST_FIELDS = {
  threshold: { split: /\s*;\s*/, joint: "; " },
  label: { split: /[\s,;]+(?=[\w./-]+=|$)/, joint: " " },
};
const LOAD_FIELDS = ["users", "spawn_rate", "rate", "run_time"];
const SEARCH_FIELDS = ["max", "trial"];
const START_FIELDS = ["source", "find", "threshold", "label"];

/**
 * What a field means while it is empty, unless the master has a value of its own.
 * @type {Record<string, string | undefined>}
 */
const EMPTY_MEANS = {
  host: "as in the scenario",
  threshold: "e.g. p95 < 300ms; failure_rate < 1%",
  label: "e.g. build=1.4",
  users: "default",
  spawn_rate: "default",
  rate: "none",
  run_time: "e.g. 5m",
  max: "e.g. 500",
  trial: "30s",
};

/**
 * The run that is going, if one is.
 * @param {Status} status
 */
export function runGoing({ run }) {
  return run?.phase === "over" ? null : run;
}

/**
 * @param {HTMLSelectElement} select
 * @param {string[][]} choices each a value and its text
 */
export function setChoices(select, choices) {
  const [key, value] = [JSON.stringify(choices), select.value];
  if (select.dataset.choices === key) return;
  select.dataset.choices = key;
  select.replaceChildren(...choices.map(([choice, text]) => el("option", { value: choice }, text)));
  if (choices.some(([choice]) => choice === value)) select.value = value;
}

/**
 * @param {string} name
 * @param {(string | null)[] | undefined} values
 */
function fieldText(name, values = []) {
  return values.filter((value) => value !== null).join(LIST_FIELDS[name]?.joint ?? "");
}

/** @param {Field} field */
function labelOf(field) {
  return /** @type {HTMLElement} */ (field.closest("label"));
}

export class Fields {
  /** @type {Record<string, Field>} */
  #fields = Object.fromEntries(
    [...byId("controls").querySelectorAll("input, select")].map((field) => [
      field.getAttribute("name"),
      field,
    ]),
  );
  /** @type {Set<string>} */
  #edited = new Set();
  /** @type {GivenOptions} what the fields show unless they are edited */
  #followed = {};
  /** @type {{ id?: number, options: Record<string, string[]> }} this page's last start */
  #started = { options: {} };
  /** @type {number | undefined} */
  #runId;

  /**
   * Returns whether it was an edit, since a browser also reports a change that the page made.
   * @param {string} name
   */
  noteEdit(name) {
    if (!this.#edited.has(name) && !this.#differs(name)) return false;
    // During a run the figures are the chosen group's.
    if (name === "group" && this.#fields.host.disabled) this.forgetEdits(LOAD_FIELDS);
    this.#edited.add(name);
    return true;
  }

  /** @param {string[]} names */
  forgetEdits(names) {
    for (const name of names) this.#edited.delete(name);
  }

  /**
   * The master repeats no secret, so the page remembers those that were typed here.
   * @param {number | undefined} id
   * @param {Record<string, string[]>} options
   */
  noteStart(id, options) {
    this.#started = { id, options };
  }

  /** @param {Snapshot} snapshot */
  update({ status, summary }) {
    if (status.run?.id !== this.#runId) this.#edited.clear();
    this.#runId = status.run?.id;
    const run = runGoing(status);
    this.#followed = this.#givenOptions(status);
    const groups = this.#offerChoices(status);
    const chosen = groups.length === 1 ? groups[0].name : this.#fields.group.value;
    const group = (run?.groups.length ? run.groups : groups).find(({ name }) => name === chosen);
    // The run's options are those of whichever group was changed last.
    if (run && groups.length > 1) for (const name of LOAD_FIELDS) delete this.#followed[name];

    for (const [name, field] of Object.entries(this.#fields)) {
      this.#follow(name);
      field.disabled = Boolean(run) && !this.#canChange(name, group);
      labelOf(field).hidden = !this.#applies(name, status, groups);
      if (field instanceof HTMLInputElement)
        field.placeholder = this.#hint(name, status, summary, group);
    }
  }

  /** The options of a new run: all that the form shows. */
  startOptions() {
    return this.#options((name) => !labelOf(this.#fields[name]).hidden);
  }

  /** What has been changed of the load, or null. */
  changes() {
    const changed = this.#options(
      (name) => LOAD_FIELDS.includes(name) && !this.#fields[name].disabled && this.#differs(name),
    );
    if (Object.keys(changed).length === 0) return null;
    return { ...changed, ...this.#options((name) => name === "group") };
  }

  /**
   * Marks the field of an option, and returns its title; or null if there is none.
   * @param {string} name
   * @param {boolean} atFault
   */
  point(name, atFault) {
    const field = Object.hasOwn(this.#fields, name) ? this.#fields[name] : null;
    if (field && atFault) field.ariaInvalid = "true";
    return field && (labelOf(field).firstChild?.textContent ?? "").replace("/s", "").trim();
  }

  clearMarks() {
    for (const field of Object.values(this.#fields)) field.ariaInvalid = null;
  }

  /**
   * @param {Status} status
   * @returns {GivenOptions}
   */
  #givenOptions({ run, options: { find, group } }) {
    const typed = run?.id === this.#started.id ? this.#started.options : {};
    const given = Object.entries(run?.options ?? {}).map(([name, values]) => [
      name,
      values?.includes(null) ? (typed[name] ?? values) : values,
    ]);
    return { find, group, ...Object.fromEntries(given), source: run ? [run.source] : undefined };
  }

  /**
   * Returns the groups of the chosen scenario.
   * @param {Status} status
   */
  #offerChoices({ scenarios, options }) {
    const { source, group, find } = /** @type {Record<string, HTMLSelectElement>} */ (this.#fields);
    setChoices(
      source,
      scenarios.map((s) => [s.source, s.source === "sent" ? `${s.name} (sent by ctl)` : s.name]),
    );
    this.#follow("source");
    const groups = scenarios.find((scenario) => scenario.source === source.value)?.groups ?? [];
    const names = groups.length > 1 ? groups.map(({ name }) => [name, name]) : [];
    setChoices(group, [["", "Choose…"], ...names]);
    this.#follow("group");
    // A start cannot take back the master's own --find.
    find.options[0].disabled = Boolean(options.find);
    this.#follow("find");
    return groups;
  }

  /** @param {string} name */
  #follow(name) {
    const [field, text] = [this.#fields[name], fieldText(name, this.#followed[name])];
    if (!this.#edited.has(name) && field.value !== text) field.value = text;
    if (field instanceof HTMLSelectElement && field.selectedIndex < 0) field.selectedIndex = 0;
  }

  /** @param {string} name */
  #differs(name) {
    return this.#fields[name].value.trim() !== fieldText(name, this.#followed[name]);
  }

  /**
   * @param {string} name
   * @param {GroupStatus | undefined} group
   */
  #canChange(name, group) {
    if (name === "rate") return group?.open_model ?? true;
    if (name === "spawn_rate") return !group?.open_model;
    return !this.#fields.find.value && ["users", "run_time", "group"].includes(name);
  }

  /**
   * @param {string} name
   * @param {Status} status
   * @param {GroupStatus[]} groups
   */
  #applies(name, status, groups) {
    if (runGoing(status) && START_FIELDS.includes(name)) return false;
    if (name === "source") return status.scenarios.length > 1;
    if (name === "group") return groups.length > 1;
    return !(this.#fields.find.value ? LOAD_FIELDS : SEARCH_FIELDS).includes(name);
  }

  /**
   * @param {string} name
   * @param {Status} status
   * @param {Summary | null} summary
   * @param {GroupStatus | undefined} group
   */
  #hint(name, status, summary, group) {
    if (runGoing(status)) {
      if (name === "host" && summary?.settings.host) return summary.settings.host;
      if (name === (group?.open_model ? "rate" : "users") && group?.load !== undefined)
        return formatNumber(group.load);
    }
    const own = status.options[name];
    return fieldText(name, own) || (own ? "the master's own" : (EMPTY_MEANS[name] ?? ""));
  }

  /**
   * @param {(name: string) => boolean} wanted
   * @returns {Record<string, string[]>}
   */
  #options(wanted) {
    const names = Object.keys(this.#fields).filter(wanted);
    const options = names.map((name) => {
      const [text, list] = [this.#fields[name].value.trim(), LIST_FIELDS[name]];
      const typed = list ? text.split(list.split) : [text];
      return { name, values: (this.#differs(name) ? typed : this.#followed[name]) ?? [] };
    });
    return Object.fromEntries(
      options
        .map(({ name, values }) => [name, values.flatMap((value) => value || [])])
        .filter(([, values]) => values.length > 0),
    );
  }
}
