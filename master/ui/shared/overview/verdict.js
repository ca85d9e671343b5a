// The verdict, or the verdict so far, with its reasons.
import { el, fitChildren, leadTo, setText } from "../dom.js";
import { formatDuration } from "../format.js";

const NOTES_AT_FIRST = 3;
const VERDICTS = {
  pass: { word: "Passed", soFar: "Passing so far", tone: "good" },
  fail: { word: "Failed", soFar: "Failing so far", tone: "bad" },
  invalid: { word: "Invalid", soFar: "Invalid so far", tone: "warn" },
};

/**
 * @param {Summary} summary
 * @param {boolean} live
 */
function passNote({ thresholds, capacity }, live) {
  if (capacity)
    return live
      ? "The thresholds judge each trial."
      : "Every threshold holds at the capacity below.";
  if (thresholds.length === 0) return live ? "Nothing has failed." : "Nothing failed.";
  if (thresholds.length === 1) return `The threshold ${live ? "holds" : "held"}.`;
  return `All ${thresholds.length} thresholds ${live ? "hold" : "held"}.`;
}

/**
 * @param {Summary} summary
 * @param {boolean} live
 */
function verdictNotes(summary, live) {
  const { complete, ended_early, verdict, reasons, warnings, elapsed_s } = summary;
  const stood = `The run had not finished: this is how it stood after ${formatDuration(elapsed_s)}.`;
  return [
    !complete && !live && stood,
    ended_early,
    verdict === "pass" && passNote(summary, live),
    ...reasons,
    ...warnings,
  ].flatMap((note) => note || []);
}

/**
 * Every run is invalid until its main phase has been measured, which is no cause for alarm.
 * @param {Summary} summary
 */
function isTooEarly({ groups, script_errors, events }) {
  const measured = groups.some((row) => row.phase === "main" && row.count > 0);
  return !measured && !script_errors.length && !events.some((event) => event.kind === "lost");
}

/**
 * @param {Summary} summary
 * @param {boolean} live
 */
function verdictHeadline(summary, live) {
  const { complete, ended, ended_early, verdict } = summary;
  if (live && verdict === "invalid" && isTooEarly(summary))
    return { word: "No verdict yet", tone: "quiet" };
  if (live) return { ...VERDICTS[verdict], word: VERDICTS[verdict].soFar };
  if (!complete) return { word: `Unfinished (${verdict} so far)`, tone: "warn" };
  if (!ended_early || ended === "planned") return VERDICTS[verdict];
  if (verdict === "pass") return { word: "Cut short (pass so far)", tone: "warn" };
  return { ...VERDICTS[verdict], word: `Cut short (${verdict})` };
}

/**
 * The table that says most about the verdict.
 * @param {Summary} summary
 */
function verdictSection({ verdict, script_errors, events, thresholds, errors, capacity }) {
  if (verdict === "invalid" && script_errors.length) return "Script errors";
  if (verdict === "invalid" && events.some((event) => event.kind === "lost")) return "Events";
  if (capacity?.trials.length) return "Trials";
  if (verdict === "fail" && errors.length && thresholds.every(({ passed }) => passed))
    return "Errors";
  return thresholds.length ? "Thresholds" : null;
}

/** @returns {Widget<Summary>} */
export function verdictWidget() {
  const [word, notes] = [el("h2"), el("ul", { class: "short" })];
  const [more, link] = [el("button", { class: "link" }), el("button", { class: "link onward" })];
  const node = el("section", { id: "verdict" }, word, notes, el("div", {}, more, link));
  const drawMore = () => {
    const count = notes.childElementCount - NOTES_AT_FIRST;
    more.hidden = count <= 0;
    setText(more, notes.classList.contains("short") ? `${count} more` : "Fewer");
  };
  more.addEventListener("click", () => {
    more.ariaExpanded = String(!notes.classList.toggle("short"));
    drawMore();
  });
  return {
    node,
    update(summary, live) {
      const [headline, texts] = [verdictHeadline(summary, live), verdictNotes(summary, live)];
      node.className = `card ${headline.tone}`;
      setText(word, headline.word);
      fitChildren(notes, texts.length, () => el("li")).forEach((li, i) => setText(li, texts[i]));
      drawMore();
      const section = verdictSection(summary);
      link.hidden = !section;
      setText(link, section ?? "");
      leadTo(link, section ? { kind: "section", name: section } : undefined);
    },
  };
}
