// A sortable table that is refreshed in place, so that focus and scrolling stay where they are.
import { card, el, fitChildren, setText } from "./dom.js";
import { formatCount } from "./format.js";

/**
 * @template Item
 * @typedef {object} Column
 * @property {string} title
 * @property {(item: Item) => string | number | null | undefined} value what it sorts by
 * @property {import("./format.js").Format} [format] makes it a column of figures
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
  return column.format ? Number(x ?? -1) - Number(y ?? -1) : naturalOrder.compare(`${x}`, `${y}`);
}

/**
 * @template Item
 * @param {HTMLElement} body
 * @param {Column<Item>[]} columns
 * @param {Item[]} items
 */
function fillRows(body, columns, items) {
  fitChildren(body, items.length, () => el("tr")).forEach((row, i) => {
    fitChildren(row, columns.length, () => el("td")).forEach((cell, j) => {
      const { value, format, style, tone } = columns[j];
      const content = value(items[i]);
      setText(cell, format ? format(/** @type {number} */ (content)) : `${content ?? ""}`);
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
  /** @type {Column<Item> | null} */
  #sortedBy = null;
  #descending = false;
  #showAll = false;
  /** @type {Nesting<Item> | null} */
  #nesting = null;
  /** @type {Map<string, boolean>} what the reader has opened or closed */
  #opened = new Map();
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
    this.#columns = columns;
    this.setColumns(columns);
  }

  /** @param {Column<Item>[]} columns */
  setColumns(columns) {
    this.#columns = columns;
    this.#sortedBy = null;
    this.#head.replaceChildren(...columns.map((column) => this.#heading(column)));
    this.#draw();
  }

  /**
   * From the next `show` on, rows open to show their parts.
   * @param {Nesting<Item>} nesting
   */
  nest(nesting) {
    this.#nesting = nesting;
  }

  /**
   * A table with no items is hidden.
   * @param {Item[]} items
   * @param {Item[]} totals
   */
  show(items, totals = []) {
    this.#items = items;
    this.#totals = totals;
    this.#draw();
  }

  /** @param {Column<Item>} column */
  #heading(column) {
    const button = el("button", {}, column.title);
    const cell = el("th", { scope: "col", class: column.format ? "figure" : "" }, button);
    button.addEventListener("click", () => {
      this.#descending = this.#sortedBy === column ? !this.#descending : Boolean(column.format);
      this.#sortedBy = column;
      for (const other of this.#head.children) other.ariaSort = null;
      cell.ariaSort = this.#descending ? "descending" : "ascending";
      this.#draw();
    });
    return cell;
  }

  #chosenItems() {
    const wanted = this.#filter.value.trim().toLowerCase();
    const texts = this.#columns.filter((column) => !column.format);
    const items = this.#items.filter(
      (item) =>
        !wanted || texts.some(({ value }) => `${value(item)}`.toLowerCase().includes(wanted)),
    );
    return this.#sorted(items);
  }

  /** @param {Item[]} items */
  #sorted(items) {
    const column = this.#sortedBy;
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
    const shown = this.#showAll ? items : items.slice(0, ROWS_AT_FIRST);
    if (this.#nesting) this.#drawNested(this.#nesting, shown);
    else fillRows(this.#body, this.#columns, shown);
    fillRows(this.#foot, this.#columns, this.#totals);
    this.node.hidden = this.#items.length === 0;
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
