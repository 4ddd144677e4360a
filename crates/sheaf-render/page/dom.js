// Makes and finds elements.
//
// Invariant: text enters the page only as text nodes and attribute values, so no name can become markup.

/** @typedef {Record<string, string | number | boolean>} Attributes */

/**
 * The element with an `id`, which must be of this `kind`.
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} kind
 * @returns {T}
 */
export function find(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`the page has no ${id}`);
  return found;
}

/** @type {(id: string) => HTMLElement} */
export const part = (id) => find(id, HTMLElement);

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 * @returns {T}
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** @type {<K extends keyof HTMLElementTagNameMap>(tag: K, attributes: Attributes, ...children: (Node | string)[]) => HTMLElementTagNameMap[K]} */
export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

/** @type {(tag: keyof SVGElementTagNameMap, attributes: Attributes, ...children: (Node | string)[]) => SVGElement} */
export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @type {(button: Element, isPressed: boolean) => void} */
export const press = (button, isPressed) => button.setAttribute("aria-pressed", String(isPressed));

/** @type {(a: unknown, b: unknown) => boolean} */
export const isSame = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/**
 * Has a `select` offer these `names`, and keep its choice if it can.
 * @param {HTMLSelectElement} select
 * @param {string[]} names
 * @param {(name: string) => string} label
 */
export function offer(select, names, label = (name) => name) {
  if (
    isSame(
      [...select.options].map((option) => option.value),
      names,
    )
  )
    return;
  const chosen = select.value;
  select.replaceChildren(...names.map((value) => html("option", { value }, label(value))));
  if (names.includes(chosen)) select.value = chosen;
}

let fading = 0;

/**
 * Shows a message, or an error's, for a few seconds.
 * @param {unknown} news
 */
export function notify(news) {
  const notice = part("notice");
  notice.textContent = news instanceof Error ? news.message : String(news);
  notice.hidden = false;
  clearTimeout(fading);
  fading = setTimeout(() => (notice.hidden = true), 5000);
}
