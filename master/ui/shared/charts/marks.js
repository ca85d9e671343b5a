// What is marked on the charts over time: missed windows, stages or trials, events and changes.
import { endOf, formatSpan } from "../clock.js";
import { formatNumber, loadFormat, requestLabel } from "../format.js";
import { themeColour } from "../theme.js";

/**
 * @typedef {object} Mark
 * @property {keyof MARK_KINDS} kind
 * @property {number} time_s
 * @property {number} width_s 0 for a moment
 * @property {string} text is shown under the pointer
 * @property {string} [colour] of the bar above a trial
 * @property {string} [label] is written above the chart if it fits
 */

export const MARK_KINDS = {
  missed: { label: "Threshold missed", colour: "bad" },
  stage: { label: "Stage", colour: "faint" },
  trial: { label: "Trial", colour: "faint" },
  change: { label: "Request changed", colour: "amber" },
  lost: { label: "Worker lost", colour: "bad" },
  event: { label: "Event", colour: "faint" },
};

/**
 * A summary without `missed` knows only the worst window.
 * @param {Threshold} threshold
 * @returns {Span[]}
 */
export function missedSpans({ missed, passed, window_s, worst_window_s }) {
  if (missed) return missed;
  if (passed || !window_s || worst_window_s == null) return [];
  return [{ time_s: worst_window_s, width_s: window_s }];
}

/** @param {Stage} stage */
export function stageLoad({ of, from, load }) {
  return (from === load ? "" : `${formatNumber(from)} → `) + loadFormat(of)(load);
}

/**
 * @param {Summary} summary
 * @returns {Mark[]}
 */
function periodMarks({ capacity, stages = [] }) {
  if (capacity) {
    return capacity.trials.map(({ time_s, width_s, load, passed }, i) => {
      const label = loadFormat(capacity.of)(load);
      const colour = passed === null ? "amber" : passed ? "good" : "bad";
      return { kind: "trial", time_s, width_s, label, colour, text: `Trial ${i + 1}: ${label}` };
    });
  }
  // The stages of several groups overlap, so only the first group's are written out.
  return stages.map((stage) => ({
    kind: "stage",
    time_s: stage.time_s,
    width_s: stage.width_s,
    label: stage.group === stages[0].group ? stageLoad(stage) : undefined,
    text: stageLoad(stage),
  }));
}

/**
 * A loss is noticed only after a silence, which may outlast the run. The series shows when it was.
 * @param {Point[]} series
 * @param {number} noticed
 */
export function lostAt(series, noticed) {
  const fewer = series.findLast(
    (point, i) => point.time_s <= noticed && point.workers < series[i - 1]?.workers,
  );
  return fewer?.time_s ?? noticed;
}

/**
 * In the order in which they matter to a reader.
 * @param {Summary} summary
 * @returns {Mark[]}
 */
export function marksOf(summary) {
  /** @type {(kind: Mark["kind"], time_s: number, text: string, width_s?: number) => Mark} */
  const mark = (kind, time_s, text, width_s = 0) => ({ kind, time_s, width_s, text });
  const [first, last] = [summary.series[0], summary.series.at(-1)];
  return [
    ...summary.events
      .map(({ kind, time_s, message }) =>
        kind === "lost"
          ? mark("lost", lostAt(summary.series, time_s), message)
          : mark("event", time_s, message),
      )
      .filter(({ time_s }) => first && last && time_s > first.time_s && time_s <= endOf(last)),
    ...(summary.diagnosis?.changes ?? []).map((change) =>
      mark("change", change.time_s, `${requestLabel(change)} changed`),
    ),
    ...summary.thresholds.flatMap((threshold) =>
      missedSpans(threshold).map((span) => {
        const text = `${threshold.label ?? threshold.expression} missed ${formatSpan(summary, span)}`;
        return mark("missed", span.time_s, text, span.width_s);
      }),
    ),
    ...periodMarks(summary),
  ];
}

/**
 * @param {Mark[]} marks
 * @param {Span} span
 */
export function markWithin(marks, span) {
  return marks.find((mark) =>
    mark.width_s
      ? mark.time_s < endOf(span) && endOf(mark) > span.time_s
      : mark.time_s >= span.time_s && mark.time_s < endOf(span),
  );
}

/**
 * Draws behind the lines.
 * @param {import("uplot")} plot
 * @param {Mark[]} marks
 */
export function drawMarks(plot, marks) {
  const { ctx, bbox } = plot;
  const { top, height } = bbox;
  const unit = devicePixelRatio;
  const xOf = (/** @type {number} */ time) => Math.round(plot.valToPos(time, "x", true));
  const colours = Object.fromEntries(
    Object.entries(MARK_KINDS).map(([kind, { colour }]) => [kind, themeColour(colour)]),
  );
  const missed = new Path2D();
  ctx.save();
  ctx.clip(new Path2D(`M${bbox.left} 0h${bbox.width}v${top + height}h${-bbox.width}z`));
  ctx.font = `${10 * unit}px ${getComputedStyle(document.body).fontFamily}`;
  ctx.textAlign = "center";
  ctx.textBaseline = "bottom";
  ctx.lineWidth = unit;
  for (const mark of marks.toReversed()) {
    const left = xOf(mark.time_s);
    const width = Math.max(xOf(endOf(mark)) - left, 2 * unit);
    ctx.strokeStyle = ctx.fillStyle = colours[mark.kind];
    if (mark.kind === "missed") {
      missed.rect(left, top, width, height);
    } else if (mark.kind === "stage" || mark.kind === "trial") {
      if (mark.colour) ctx.fillStyle = themeColour(mark.colour);
      ctx.fillRect(left + unit, top - 3 * unit, width - 2 * unit, 2 * unit);
      ctx.fillStyle = `${colours[mark.kind]}40`;
      for (const x of [left, left + width]) ctx.fillRect(x, top, unit, height);
      const [from, to] = [
        Math.max(left, bbox.left),
        Math.min(left + width, bbox.left + bbox.width),
      ];
      ctx.fillStyle = themeColour("muted");
      if (mark.label && ctx.measureText(mark.label).width < to - from)
        ctx.fillText(mark.label, (from + to) / 2, top - 4 * unit);
    } else {
      ctx.setLineDash([3 * unit, 3 * unit]);
      ctx.stroke(new Path2D(`M${left + unit / 2} ${top}v${height}`));
      ctx.fill(
        new Path2D(`M${left + unit / 2} ${top + 6 * unit}l${4 * unit} ${-6 * unit}h${-8 * unit}z`),
      );
    }
  }
  ctx.fillStyle = `${colours.missed}1a`;
  ctx.fill(missed);
  ctx.restore();
}
