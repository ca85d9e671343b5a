// A sortable table that is refreshed in place, so that focus and scrolling stay where they are.
import { card, el, fitChildren, leadTo, setText } from "./dom.js";
import { formatCount } from "./format.js";
import { isPrinting, onPrintChange } from "./print.js";

/**
 * @template Item
 * @typedef {object} Column
 * @property {string} title
 * @property {(item: Item) => string | number | null | undefined} value what it sorts by
 * @property {import("./format.js").Format} [format] makes it a column of figures
 * @property {(item: Item) => string} [text] what it shows, if not the value
 * @property {(item: Item) => Choice | undefined} [link] what choosing the row shows
 * @property {boolean} [optional] left out unless a row has something in it
 * @property {(cell: HTMLElement, item: Item) => void} [draw] fills a cell that is more than text
 * @property {string} [style] a class for its cells
 * @property {(item: Item) => string} [tone] "good", "warn", "bad" or ""
 */

/**
 * @template Item
 * @typedef {object} Nesting
 * @property {(item: Item) => string | undefined} keyOf an item that has one can be opened
 * @property {(item: Item) => Item[]} partsOf
 * @property {boolean} startsOpen
 */

const ROWS_AT_FIRST = 25;
const naturalOrder = new Intl.Collator("en", { numeric: true });

/**
 * @template Item
 * @param {Column<Item>} column
 * @param {Item} a
 * @param {Item} b
 */
function compareItems(column, a, b) {
  const [x, y] = [column.value(a), column.value(b)];
  if (x == null || y == null) return Number(x != null) - Number(y != null);
  return typeof x === "number" ? x - Number(y) : naturalOrder.compare(x, `${y}`);
}

/**
 * @template Item
 * @param {Column<Item>} column
 * @param {Item} item
 */
export function cellText({ value, format, text }, item) {
  if (text) return text(item);
  return format ? format(/** @type {number} */ (value(item))) : `${value(item) ?? ""}`;
}

/**
 * @param {HTMLElement} cell
 * @param {string} text
 * @param {boolean} linked a button then lets the keyboard choose the row
 */
function fillCell(cell, text, linked) {
  if (linked !== Boolean(cell.querySelector(".link")))
    cell.replaceChildren(linked ? el("button", { class: "link" }) : "");
  setText(linked ? /** @type {HTMLElement} */ (cell.firstChild) : cell, text);
}

/**
 * @template Item
 * @param {HTMLElement} body
 * @param {Column<Item>[]} columns
 * @param {Item[]} items
 */
function fillRows(body, columns, items) {
  fitChildren(body, items.length, () => el("tr")).forEach((row, i) => {
    const choice = columns.find((column) => column.link)?.link?.(items[i]);
    leadTo(row, choice);
    fitChildren(row, columns.length, () => el("td")).forEach((cell, j) => {
      const { format, style, tone, link, draw } = columns[j];
      if (draw) draw(cell, items[i]);
      else fillCell(cell, cellText(columns[j], items[i]), Boolean(link && choice));
      cell.className = [format && "figure", style, tone?.(items[i])].filter(Boolean).join(" ");
    });
  });
}

/** @template Item */
export class Table {
  /** @type {Item[]} */
  #items = [];
  /** @type {Item[]} */
  #totals = [];
  /** A title, so that the order outlasts a change of columns. */
  #sortedBy = "";
  #descending = false;
  #showAll = false;
  /** @type {Nesting<Item> | null} */
  #nesting = null;
  /** @type {Map<string, boolean>} what the reader has opened or closed */
  #opened = new Map();
  #offered;
  #columns;
  #head = el("tr");
  #body = el("tbody");
  #foot = el("tfoot");
  #more = el("button", { class: "more" });
  #filter = el("input", { type: "search", placeholder: "Filter" });

  /**
   * @param {string} title
   * @param {Column<Item>[]} columns
   * @param {...HTMLElement} tools
   */
  constructor(title, columns, ...tools) {
    const table = el("table", {}, el("thead", {}, this.#head), this.#body, this.#foot);
    this.node = card(title, el("div", { class: "scroll" }, table), this.#filter, ...tools);
    this.node.append(this.#more);
    this.#filter.ariaLabel = `Filter ${title.toLowerCase()}`;
    this.#filter.addEventListener("input", () => this.#draw());
    this.#more.addEventListener("click", () => {
      this.#showAll = !this.#showAll;
      this.#draw();
    });
    this.node.classList.add("table");
    onPrintChange(() => this.#draw());
    this.#offered = this.#columns = columns;
    this.#draw();
  }

  /** Starts with every row, for a table whose last ones matter most. */
  showAll() {
    this.#showAll = true;
  }

  /** @param {Column<Item>[]} columns */
  setColumns(columns) {
    this.show(this.#items, this.#totals, columns);
  }

  /**
   * From the next `show` on, rows open to show their parts.
   * @param {Nesting<Item>} nesting
   */
  nest(nesting) {
    this.#nesting = nesting;
  }

  /**
   * A table with no items or totals is hidden.
   * @param {Item[]} items
   * @param {Item[]} totals
   * @param {Column<Item>[]} columns
   */
  show(items, totals = [], columns = this.#offered) {
    this.#offered = columns;
    this.#columns = columns.filter(
      (column) => !column.optional || items.some((item) => cellText(column, item)),
    );
    this.#items = items;
    this.#totals = totals;
    this.#draw();
  }

  #drawHead() {
    const make = () => el("th", { scope: "col" }, el("button"));
    fitChildren(this.#head, this.#columns.length, make).forEach((cell, i) => {
      const { title, format } = this.#columns[i];
      const button = /** @type {HTMLElement} */ (cell.firstChild);
      const sorted = title === this.#sortedBy;
      cell.className = format ? "figure" : "";
      cell.ariaSort = sorted ? (this.#descending ? "descending" : "ascending") : null;
      setText(button, title);
      button.onclick = () => {
        this.#descending = sorted ? !this.#descending : Boolean(format);
        this.#sortedBy = title;
        this.#draw();
      };
    });
  }

  /** The filter reads a row's texts as one line, so that it finds "GET /items". */
  #chosenItems() {
    const wanted = isPrinting() ? "" : this.#filter.value.trim().toLowerCase();
    const texts = this.#columns.filter((column) => !column.format);
    const lineOf = (/** @type {Item} */ item) =>
      texts
        .map((column) => cellText(column, item))
        .join(" ")
        .toLowerCase();
    return this.#sorted(this.#items.filter((item) => !wanted || lineOf(item).includes(wanted)));
  }

  /** @param {Item[]} items */
  #sorted(items) {
    const column = this.#columns.find(({ title }) => title === this.#sortedBy);
    const sign = this.#descending ? -1 : 1;
    return column ? items.sort((a, b) => sign * compareItems(column, a, b)) : items;
  }

  /** @param {Item} item */
  #isOpen(item) {
    const key = this.#nesting?.keyOf(item);
    return key !== undefined && (this.#opened.get(key) ?? Boolean(this.#nesting?.startsOpen));
  }

  /**
   * @param {Nesting<Item>} nesting
   * @param {Item[]} items
   */
  #drawNested({ keyOf, partsOf }, items) {
    const rows = items.flatMap((item) =>
      this.#isOpen(item) ? [item, ...this.#sorted(partsOf(item))] : [item],
    );
    fillRows(this.#body, this.#columns, rows);
    rows.forEach((item, i) => {
      const [row, key] = [this.#body.children[i], keyOf(item)];
      const cell = row.children[0];
      row.className = key === undefined && keyOf(rows[0]) !== undefined ? "part" : "";
      if (key === undefined) return;
      const button = cell.querySelector("button") ?? el("button", {}, cell.textContent ?? "");
      if (button.parentNode !== cell) cell.replaceChildren(button);
      button.ariaExpanded = String(this.#isOpen(item));
      button.onclick = () => {
        this.#opened.set(key, !this.#isOpen(item));
        this.#draw();
      };
    });
  }

  #draw() {
    const items = this.#chosenItems();
    this.#drawHead();
    const shown = this.#showAll || isPrinting() ? items : items.slice(0, ROWS_AT_FIRST);
    if (this.#nesting) this.#drawNested(this.#nesting, shown);
    else fillRows(this.#body, this.#columns, shown);
    fillRows(this.#foot, this.#columns, this.#totals);
    this.node.hidden = this.#items.length + this.#totals.length === 0;
    this.#filter.hidden = this.#items.length <= ROWS_AT_FIRST && !this.#filter.value;
    this.#more.hidden = items.length <= ROWS_AT_FIRST;
    setText(this.#more, this.#showAll ? "Show fewer" : `Show all ${formatCount(items.length)}`);
  }
}

/**
 * @template Data, Item
 * @param {string} title
 * @param {(data: Data) => Item[] | undefined} itemsOf
 * @param {Column<NoInfer<Item>>[]} columns
 * @returns {Widget<Data>}
 */
export function tableWidget(title, itemsOf, columns) {
  const table = new Table(title, columns);
  return { node: table.node, update: (data) => table.show(itemsOf(data) ?? []) };
}
