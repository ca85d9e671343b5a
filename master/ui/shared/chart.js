// A uPlot chart in a card, in the page's colours, with a legend that follows the pointer or keys.
import { card, el, setText } from "./dom.js";
import { onThemeChange, themeColour } from "./theme.js";

/** @typedef {import("uplot")} Plot */
/** @typedef {import("./format.js").Format} Format */

/**
 * @typedef {object} Line
 * @property {string} label
 * @property {string} colour its name in base.css
 * @property {Format} format
 * @property {boolean} [dashed]
 * @property {boolean} [filled]
 * @property {boolean} [right] drawn against an axis of its own
 * @property {import("uplot").Series.PathBuilder} [paths]
 */

/**
 * @typedef {object} ChartPlan
 * @property {string} title
 * @property {Line[]} lines
 * @property {(x: number) => string} describe names a place on the x axis
 * @property {import("uplot").Axis} xAxis
 * @property {import("uplot").Scale} [xScale]
 * @property {number} [least] the y axes reach at least this
 * @property {string} [sync] charts with the same key share a cursor
 * @property {(plot: Plot) => void} [decorate]
 */

const CHART_HEIGHT = 190;

/**
 * @param {import("uplot").Axis} own
 * @returns {import("uplot").Axis}
 */
function styledAxis(own) {
  return {
    font: `11px ${getComputedStyle(document.body).fontFamily}`,
    stroke: () => themeColour("muted"),
    grid: { stroke: () => themeColour("grid"), width: 1 },
    ticks: { show: false },
    ...own,
  };
}

/** @param {Line} line */
function valueAxis({ format, right }) {
  return styledAxis({
    values: (_, ticks) => ticks.map(format),
    size: (_, labels) => 14 + 6.5 * Math.max(4, ...(labels ?? []).map((label) => label.length)),
    space: 36,
    ...(right && { scale: "right", side: 1, grid: { show: false } }),
  });
}

/**
 * @param {Line} line
 * @returns {import("uplot").Series}
 */
function plotSeries({ colour, dashed, filled, right, paths }) {
  return {
    scale: right ? "right" : "y",
    stroke: () => themeColour(colour),
    fill: filled ? () => themeColour(colour) + (paths ? "cc" : "1c") : undefined,
    width: paths ? 0 : 1.75,
    dash: dashed ? [5, 4] : undefined,
    points: { show: (plot) => !paths && plot.data[0].length < 3, size: 5 },
    ...(paths && { paths }),
  };
}

/**
 * @param {number} least
 * @returns {import("uplot").Scale}
 */
function fromZero(least) {
  return {
    range: (_, min, max) => [Math.min(0, (min ?? 0) * 1.1), Math.max(least, (max ?? 0) * 1.1) || 1],
  };
}

export class Chart {
  #plan;
  #plot;
  #place = el("span", { class: "place" });
  #keys;
  #live = false;

  /** @param {ChartPlan} plan */
  constructor(plan) {
    const help = `${plan.title} chart. The arrow keys move through its values.`;
    const canvas = el("div", { class: "plot", tabindex: "0", role: "img", "aria-label": help });
    this.#plan = plan;
    this.#keys = plan.lines.map((line, i) => this.#legendKey(line, i + 1));
    this.node = card(plan.title, canvas, this.#place);
    this.node.append(el("div", { class: "legend" }, ...this.#keys.map((key) => key.button)));
    this.#plot = new uPlot(this.#options(), [[], ...plan.lines.map(() => [])], canvas);

    canvas.addEventListener("keydown", (event) => this.#onKey(event));
    canvas.addEventListener("blur", () => this.#plot.setCursor({ left: -10, top: -10 }));
    onThemeChange(() => this.#plot.redraw(false, true));
    new ResizeObserver(() => {
      if (canvas.clientWidth)
        this.#plot.setSize({ width: canvas.clientWidth, height: CHART_HEIGHT });
    }).observe(canvas);
  }

  /**
   * A line with no values is left out of the legend.
   * @param {number[]} xs
   * @param {(number | null)[][]} lines
   * @param {boolean} live more will come: the legend rests on the last values, and zooming is off
   */
  show(xs, lines, live) {
    this.#live = live;
    this.#plot.setData([xs, ...lines]);
    Object.assign(this.#plot.cursor.drag ?? {}, { x: !live });
    this.#keys.forEach((key, i) => (key.button.hidden = lines[i].every((y) => y === null)));
    this.#drawLegend(this.#plot);
  }

  /** @returns {import("uplot").Options} */
  #options() {
    const { lines, xAxis, xScale, least, sync, decorate } = this.#plan;
    const sides = [lines[0], ...lines.filter((line) => line.right)];
    return {
      width: 600,
      height: CHART_HEIGHT,
      padding: [10, sides.length > 1 ? 0 : 18, 0, 0],
      legend: { show: false },
      cursor: { y: false, sync: sync ? { key: sync } : undefined },
      scales: {
        x: { time: false, ...xScale },
        y: fromZero(least ?? 0),
        right: fromZero(least ?? 0),
      },
      axes: [styledAxis({ size: 26, grid: { show: false }, ...xAxis }), ...sides.map(valueAxis)],
      series: [{}, ...lines.map(plotSeries)],
      hooks: { setCursor: [(plot) => this.#drawLegend(plot)], draw: decorate ? [decorate] : [] },
    };
  }

  /**
   * @param {Line} line
   * @param {number} series
   */
  #legendKey(line, series) {
    const value = el("b");
    const swatch = el("i", { class: line.dashed ? "dashed" : "" });
    const button = el("button", { "aria-pressed": "true" }, swatch, line.label, value);
    swatch.style.color = `var(--${line.colour})`;
    button.addEventListener("click", () => {
      const show = button.ariaPressed !== "true";
      button.ariaPressed = String(show);
      this.#plot.setSeries(series, { show });
    });
    return { button, value };
  }

  /** @param {Plot} plot */
  #drawLegend(plot) {
    const { lines, describe } = this.#plan;
    const index = plot.cursor.idx ?? (this.#live ? plot.data[0].length - 1 : -1);
    const known = index in plot.data[0];
    setText(this.#place, known ? describe(plot.data[0][index]) : "");
    this.#keys.forEach(({ value }, i) => {
      setText(value, known ? lines[i].format(plot.data[i + 1][index]) : "");
    });
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const xs = this.#plot.data[0];
    const at = this.#plot.cursor.idx ?? xs.length;
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: xs.length }[event.key];
    if (to === undefined || xs.length === 0) return;
    event.preventDefault();
    const x = xs[Math.max(0, Math.min(to, xs.length - 1))];
    this.#plot.setCursor({ left: this.#plot.valToPos(x, "x"), top: 1 });
  }
}
