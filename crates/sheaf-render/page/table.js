// A table that sorts and searches.
//
// Invariant: only the rows in view are elements, so its length does not slow the page.

import { find, html, part } from "#dom";
import { bytes, count, seconds, words } from "#format";

/** @typedef {Record<string, unknown>} Row */

/** The height of a row, as in the style sheet. */
const HEIGHT = 26;

/** @type {(key: string, value: unknown) => string} */
function format(key, value) {
  if (typeof value !== "number") return String(value ?? "");
  return (key.endsWith("bytes") ? bytes : key.endsWith("seconds") ? seconds : count)(value);
}

export class Table {
  /** Each row with its text in lower case, in order. @type {{ row: Row, text: string }[]} */
  #all = [];
  /** Those that the search finds. @type {Row[]} */
  #found = [];
  /** Each key, and whether it has numbers. @type {[string, boolean][]} */
  #columns = [];
  /** The key that it is sorted by, if any, and 1 or -1. */
  #order = { key: "", sign: 1 };

  constructor() {
    part("search").oninput = () => {
      part("table-body").scrollTop = 0;
      this.#search();
    };
    part("table-body").onscroll = () => this.#draw();
    new ResizeObserver(() => this.#draw()).observe(part("table-body"));
  }

  /** Shows some `rows`, of another table if `isOther`. @type {(rows: Row[], isOther: boolean) => void} */
  show(rows, isOther) {
    if (isOther) [this.#order, part("table-body").scrollTop] = [{ key: "", sign: 1 }, 0];
    this.#columns = Object.entries(rows[0] ?? {}).map(([key, value]) => [key, typeof value === "number"]);
    const texts = this.#columns.filter(([, isNumber]) => !isNumber).map(([key]) => key);
    this.#all = rows.map((row) => ({
      row,
      text: texts
        .map((key) => format(key, row[key]))
        .join("\n")
        .toLowerCase(),
    }));
    const width = (/** @type {[string, boolean]} */ [key, isNumber]) =>
      isNumber
        ? `${Math.max(...key.split("_").map((word) => word.length + 3), 10)}ch`
        : `minmax(0, ${["name", "message", "file"].includes(key) ? 3 : 2}fr)`;
    part("table").style.setProperty("--columns", this.#columns.map(width).join(" "));
    this.#sort();
  }

  #sort() {
    const { key, sign } = this.#order;
    if (key) {
      const entries = this.#all.map((entry) => {
        const value = entry.row[key];
        return { entry, rank: typeof value === "number" ? value : format(key, value).toLowerCase() };
      });
      this.#all = entries
        .sort((a, b) => (a.rank < b.rank ? -sign : a.rank > b.rank ? sign : 0))
        .map(({ entry }) => entry);
    }
    part("table-head").replaceChildren(...this.#columns.map((column) => this.#heading(column)));
    this.#search();
  }

  /** @type {(column: [string, boolean]) => HTMLElement} */
  #heading([key, isNumber]) {
    const sign = this.#order.key === key ? this.#order.sign : 0;
    const button = html("button", { role: "columnheader", class: isNumber ? "number" : "name" }, words(key));
    if (sign) button.ariaSort = sign > 0 ? "ascending" : "descending";
    button.onclick = () => {
      this.#order = { key, sign: -sign || (isNumber ? -1 : 1) };
      part("table-body").scrollTop = 0;
      this.#sort();
    };
    return button;
  }

  #search() {
    const terms = find("search", HTMLInputElement).value.toLowerCase().split(/\s+/).filter(Boolean);
    this.#found = this.#all
      .filter(({ text }) => terms.every((term) => text.includes(term)))
      .map(({ row }) => row);
    part("row-count").textContent = `${count(this.#found.length)} of ${count(this.#all.length)}`;
    this.#draw();
  }

  #draw() {
    const [{ scrollTop, clientHeight }, rows] = [part("table-body"), part("table-rows")];
    const first = Math.min(Math.floor(scrollTop / HEIGHT), this.#found.length);
    const cell = (/** @type {Row} */ row, /** @type {[string, boolean]} */ [key, isNumber]) =>
      html(
        "span",
        { role: "cell", class: isNumber ? "number" : "name", title: String(row[key] ?? "") },
        html("bdi", {}, format(key, row[key])),
      );
    const shown = this.#found.slice(first, first + clientHeight / HEIGHT + 2);
    rows.style.cssText = `height: ${this.#found.length * HEIGHT}px; padding-top: ${first * HEIGHT}px`;
    rows.replaceChildren(
      ...shown.map((row) =>
        html("div", { class: "row", role: "row" }, ...this.#columns.map((column) => cell(row, column))),
      ),
    );
  }
}
