// Builds elements. Text is only ever set as text, never parsed as HTML.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {...(Node | string)} children
 */
export function el(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Leaves unchanged text alone, so that a selection in it survives a refresh.
 * @param {HTMLElement} node
 * @param {string} text
 */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/**
 * Adds or removes children until there are `count`.
 * @param {HTMLElement} parent
 * @param {number} count
 * @param {() => HTMLElement} make
 */
export function fitChildren(parent, count, make) {
  for (let n = parent.childElementCount; n > count; n--) parent.lastElementChild?.remove();
  for (let n = parent.childElementCount; n < count; n++) parent.append(make());
  return /** @type {HTMLElement[]} */ ([...parent.children]);
}

/**
 * @param {string} title
 * @param {HTMLElement} body
 * @param {...HTMLElement} tools
 */
export function card(title, body, ...tools) {
  const head = el("header", {}, el("h2", {}, title), ...tools);
  return el("section", { class: "card", "aria-label": title }, head, body);
}

/**
 * @template T
 * @param {string} className
 * @param {Widget<T>[]} widgets
 * @returns {Widget<T>}
 */
export function group(className, widgets) {
  return {
    node: el("div", { class: className }, ...widgets.map((widget) => widget.node)),
    update: (data, live) => widgets.forEach((widget) => widget.update(data, live)),
  };
}

/**
 * A widget for each item, made when its key is first seen and hidden while that is missing.
 * @template Data, Item
 * @param {string} className
 * @param {(data: Data, live: boolean) => Item[]} itemsOf
 * @param {(item: Item) => string} keyOf
 * @param {(item: Item) => Widget<Data>} make
 * @returns {Widget<Data>}
 */
export function widgetForEach(className, itemsOf, keyOf, make) {
  const node = el("div", { class: className });
  /** @type {Map<string, Widget<Data>>} */
  const widgets = new Map();
  return {
    node,
    update(data, live) {
      const items = new Map(itemsOf(data, live).map((item) => [keyOf(item), item]));
      for (const [key, widget] of widgets) if (!items.has(key)) widget.node.hidden = true;
      for (const [key, item] of items) {
        const widget = widgets.get(key) ?? make(item);
        if (!widgets.has(key)) node.append(widget.node);
        widgets.set(key, widget);
        widget.node.hidden = false;
        widget.update(data, live);
      }
    },
  };
}

/**
 * Makes a click on `node` ask the view around it to show something. Selecting text does not.
 * @param {HTMLElement} node
 * @param {Choice | undefined} choice
 */
export function leadTo(node, choice) {
  node.classList.toggle("leads", Boolean(choice));
  node.onclick = (event) => {
    const selecting = event.detail > 0 && getSelection()?.type === "Range";
    if (!choice || (selecting && getSelection()?.containsNode(node, true))) return;
    node.querySelector("button")?.focus({ preventScroll: true });
    node.dispatchEvent(new CustomEvent("choose", { bubbles: true, detail: choice }));
  };
}
