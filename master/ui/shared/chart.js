// A uPlot chart in a card, in the page's colours, with a legend that follows the pointer or keys.
import { card, el, setText } from "./dom.js";
import { isPrinting } from "./print.js";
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
 * @property {boolean} [dots] each value is a point, and no line runs through them
 * @property {boolean} [joined] a line runs through the dots after all, and over gaps
 * @property {boolean} [right] drawn against an axis of its own
 * @property {import("uplot").Series.PathBuilder} [paths]
 */

/**
 * @typedef {object} ChartPlan
 * @property {string} title
 * @property {Line[]} lines
 * @property {(x: number, index: number) => string} describe names a place on the x axis
 * @property {import("uplot").Axis} xAxis
 * @property {import("uplot").Scale} [xScale]
 * @property {import("uplot").Axis} [yAxis]
 * @property {import("uplot").Scale} [yScale] in place of one from zero
 * @property {number} [least] the y axes reach at least this
 * @property {string} [sync] charts with the same key share a cursor
 * @property {(plot: Plot) => void} [decorate] draws behind the lines
 * @property {(range: [number, number] | null) => void} [zoom] takes over zooming in and out
 */

const CHART_HEIGHT = 190;
/** Two fit across a sheet; print.css scales them to its width. */
const PRINTED_WIDTH = 440;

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

/**
 * The logarithms of round numbers between two others, as many as there is room to label.
 * @param {number} low
 * @param {number} high
 * @param {number} room for how many labels
 */
export function roundLogs(low, high, room) {
  const perDecade = room / (high - low);
  const leads = perDecade > 9 ? [1, 1.5, 2, 3, 5, 7] : perDecade > 3 ? [1, 2, 5] : [1];
  const ticks = [];
  for (let decade = Math.floor(low); decade <= high; decade++) {
    ticks.push(...leads.map((lead) => decade + Math.log10(lead)));
  }
  return ticks.filter((tick) => tick >= low && tick <= high);
}

/**
 * A value with a gap on both sides makes no line, so it is drawn as a point.
 * @param {Plot} plot
 * @param {number} series
 */
function lonePoints(plot, series) {
  const ys = [...plot.data[series]];
  const lone = ys.flatMap((y, i) => (y != null && ys[i - 1] == null && ys[i + 1] == null ? i : []));
  return lone.length ? lone : null;
}

/** @param {Line} line */
function valueAxis({ format, right }) {
  return styledAxis({
    values: (_, ticks) => ticks.map(format),
    size: (_, labels) => 14 + 6.5 * Math.max(7, ...(labels ?? []).map((label) => label.length)),
    space: 36,
    ...(right && { scale: "right", side: 1, grid: { show: false } }),
  });
}

/**
 * @param {Line} line
 * @returns {import("uplot").Series}
 */
function plotSeries({ colour, dashed, filled, right, paths, dots, joined }) {
  const stroke = () => themeColour(colour);
  return {
    scale: right ? "right" : "y",
    stroke,
    fill: filled ? () => themeColour(colour) + (paths ? "" : "1c") : undefined,
    width: paths || (dots && !joined) ? 0 : 1.75,
    dash: dashed ? [5, 4] : undefined,
    spanGaps: joined,
    points: {
      show: Boolean(dots),
      filter: dots || paths ? null : lonePoints,
      size: dots ? 8 : 5,
      width: 0,
      fill: stroke,
    },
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
  #dragging = false;

  /** @param {ChartPlan} plan */
  constructor(plan) {
    const help = `${plan.title} chart. The arrow keys move through its values.`;
    const canvas = el("div", { class: "plot", tabindex: "0", role: "img", "aria-label": help });
    this.#plan = plan;
    this.#keys = plan.lines.map((line, i) => this.#legendKey(line, i + 1));
    this.node = card(plan.title, canvas, this.#place);
    this.node.classList.add("chart");
    this.node.append(el("div", { class: "legend" }, ...this.#keys.map((key) => key.button)));
    this.#plot = new uPlot(this.#options(), [[], ...plan.lines.map(() => [])], canvas);

    canvas.addEventListener("keydown", (event) => this.#onKey(event));
    canvas.addEventListener("blur", () => this.#plot.setCursor({ left: -10, top: -10 }));
    canvas.addEventListener("mousedown", () => (this.#dragging = true), { capture: true });
    canvas.addEventListener("dblclick", () => plan.zoom?.(null));
    const fit = () => {
      const width = isPrinting()
        ? PRINTED_WIDTH * (this.node.closest(".charts") ? 1 : 2)
        : canvas.clientWidth;
      if (width) this.#plot.setSize({ width, height: CHART_HEIGHT });
    };
    // Printing changes the theme too.
    onThemeChange(() => {
      fit();
      this.#plot.redraw(false, true);
    });
    new ResizeObserver(fit).observe(canvas);
  }

  /** @param {string} title */
  setTitle(title) {
    setText(/** @type {HTMLElement} */ (this.node.querySelector("h2")), title);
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
    const { lines, xAxis, xScale, yAxis, yScale, least, sync, decorate, zoom } = this.#plan;
    const sides = [lines[0], ...lines.filter((line) => line.right)];
    return {
      width: 600,
      height: CHART_HEIGHT,
      padding: [18, sides.length > 1 ? 0 : 24, 0, 0],
      legend: { show: false },
      cursor: {
        y: false,
        drag: { setScale: !zoom, dist: 4 },
        sync: sync ? { key: sync } : undefined,
      },
      scales: {
        x: { time: false, ...xScale },
        y: yScale ?? fromZero(least ?? 0),
        right: fromZero(least ?? 0),
      },
      axes: [
        styledAxis({ size: 26, grid: { show: false }, ...xAxis }),
        ...sides.map((line) => ({ ...valueAxis(line), ...yAxis })),
      ],
      series: [{}, ...lines.map(plotSeries)],
      hooks: {
        setCursor: [(plot) => this.#drawLegend(plot)],
        setSelect: zoom ? [(plot) => this.#onSelect(plot)] : [],
        drawAxes: decorate ? [decorate] : [],
      },
    };
  }

  /**
   * Charts that share a cursor are all told of a drag on one of them.
   * @param {Plot} plot
   */
  #onSelect(plot) {
    const { left, width } = plot.select;
    if (this.#dragging && width > 0)
      this.#plan.zoom?.([plot.posToVal(left, "x"), plot.posToVal(left + width, "x")]);
    this.#dragging = false;
    plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
  }

  /**
   * @param {Line} line
   * @param {number} series
   */
  #legendKey(line, series) {
    const value = el("b");
    const swatch = el("i", { class: line.dots ? "dot" : line.dashed ? "dashed" : "" });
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
    setText(this.#place, known ? describe(plot.data[0][index], index) : "");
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
