// The one time axis of a run: its span, the reader's zoom, and whether it reads as elapsed or UTC.
import { el } from "./dom.js";
import { formatClock } from "./format.js";

const clockChanges = new EventTarget();
/** @type {WeakMap<Point[], [number, number]>} by a run's series, so that new data ends a zoom */
const zooms = new WeakMap();
let readsUtc = false;

/** @param {Span} span */
export function endOf(span) {
  return span.time_s + span.width_s;
}

/**
 * The seconds of the run that every chart shows.
 * @param {Summary} summary
 * @returns {[number, number]}
 */
export function timeRange({ series }) {
  const [first, last] = [series[0], series.at(-1)];
  return (
    zooms.get(series) ?? (last ? [first.time_s, Math.max(endOf(last), first.time_s + 1)] : [0, 1])
  );
}

/** @param {Summary} summary */
export function isZoomed({ series }) {
  return zooms.has(series);
}

/**
 * @param {Summary} summary
 * @param {[number, number] | null} range null is the whole run
 */
export function zoomTo({ series }, range) {
  if (range) zooms.set(series, [Math.floor(range[0]), Math.ceil(range[1])]);
  else zooms.delete(series);
  clockChanges.dispatchEvent(new Event("change"));
}

/**
 * What the clock in use read, in seconds, when the run started.
 * @param {Summary} summary
 */
export function clockOrigin({ started_at }) {
  return (readsUtc && Date.parse(started_at) / 1000) || 0;
}

/**
 * @param {Summary} summary
 * @param {string} utc
 */
export function secondsInto({ started_at }, utc) {
  return (Date.parse(utc) - Date.parse(started_at)) / 1000;
}

/**
 * A moment of the run to the millisecond: "0:15.250" or "12:00:15.250". A later day is named.
 * @param {Summary} summary
 * @param {number} seconds
 */
export function formatInstant(summary, seconds) {
  const origin = clockOrigin(summary);
  const date = new Date(Math.round((origin + Math.max(seconds, 0)) * 1000));
  if (Number.isNaN(date.getTime())) return "–";
  const [day, time] = date.toISOString().slice(0, -1).split("T");
  if (!origin) return formatClock(Math.floor(date.getTime() / 1000)) + time.slice(-4);
  return summary.started_at.startsWith(day) ? time : `${day.slice(5)} ${time}`;
}

/**
 * The same to the second.
 * @param {Summary} summary
 * @param {number} seconds
 */
export function formatTime(summary, seconds) {
  return formatInstant(summary, seconds).replace(/\.\d+$/, "");
}

/**
 * @param {Summary} summary
 * @param {Span} span
 */
export function formatSpan(summary, span) {
  return `${formatTime(summary, span.time_s)}–${formatTime(summary, endOf(span))}`;
}

/**
 * Draws a widget again when the reader zooms or changes the clock.
 * @template Data
 * @param {Widget<Data>} widget
 * @returns {Widget<Data>}
 */
export function followingClock(widget) {
  let draw = () => {};
  clockChanges.addEventListener("change", () => !widget.node.hidden && draw());
  return {
    node: widget.node,
    update(data, live) {
      draw = () => widget.update(data, live);
      draw();
    },
  };
}

export function clockSwitch() {
  const buttons = ["Elapsed", "UTC"].map((label) => {
    const [button, utc] = [el("button", {}, label), label === "UTC"];
    const draw = () => (button.ariaPressed = String(readsUtc === utc));
    button.addEventListener("click", () => {
      readsUtc = utc;
      clockChanges.dispatchEvent(new Event("change"));
    });
    clockChanges.addEventListener("change", draw);
    draw();
    return button;
  });
  return el("div", { class: "switch", role: "group", "aria-label": "Read times as" }, ...buttons);
}
