// Bars, and a plot with two logarithmic axes.

import { html, svg } from "#dom";
import { count, words } from "#format";

/** @import { Pair } from "#api" */

/** The most bars. The last then stands for all that are left. */
const BARS = 8;
const [WIDTH, HEIGHT, LEFT, BOTTOM, PAD] = [400, 170, 48, 22, 10];

/**
 * The cells of a grid with a bar for each of some `amounts` that is above zero, the longest first.
 * @param {[string, number][]} amounts
 * @param {(amount: number) => string} format
 * @returns {HTMLElement[]}
 */
export function bars(amounts, format) {
  const rows = amounts.filter(([, amount]) => amount > 0).sort((a, b) => b[1] - a[1]);
  if (rows.length > BARS)
    rows.push(["the rest", rows.splice(BARS - 1).reduce((sum, [, amount]) => sum + amount, 0)]);
  const most = Math.max(...rows.map(([, amount]) => amount));
  return rows.flatMap(([name, amount]) => [
    html("span", { class: "faint" }, words(name)),
    html("div", { class: "bar", style: `width: ${(100 * amount) / most}%` }),
    html("span", { class: "number" }, format(amount)),
  ]);
}

/**
 * Whole powers of a `base` that span some `values`, no more than six; and where a value lies, from 0 to 1.
 * @param {number[]} values
 * @param {number} base
 * @returns {[number[], (value: number) => number]}
 */
function axis(values, base) {
  const power = (/** @type {number} */ value) => Math.log2(value) / Math.log2(base);
  const low = Math.floor(power(Math.min(...values)));
  const span = Math.max(Math.ceil(power(Math.max(...values))) - low, 1);
  const ticks = Array.from({ length: span + 1 }, (_, at) => base ** (low + at)).filter(
    (_, at) => at % Math.ceil(span / 5) === 0,
  );
  return [ticks, (value) => (power(value) - low) / span];
}

/**
 * A line through some `points`: samples a pixel, and an error in per cent.
 * @param {Pair[]} points
 * @returns {Element}
 */
export function convergence(points) {
  if (points.length === 0) return html("p", { class: "faint" }, "There is no estimate of the error yet.");
  const [[columns, across], [rows, up]] = [
    axis(
      points.map(([x]) => x),
      2,
    ),
    axis(
      points.map(([, y]) => y),
      2,
    ),
  ];
  const x = (/** @type {number} */ value) => LEFT + across(value) * (WIDTH - LEFT - 2 * PAD);
  const y = (/** @type {number} */ value) => HEIGHT - BOTTOM - up(value) * (HEIGHT - BOTTOM - PAD);
  const share = (/** @type {number} */ value) => `${Number(value.toPrecision(3))}%`;
  return svg(
    "svg",
    { class: "plot", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img" },
    ...rows.flatMap((row) => [
      svg("line", { x1: LEFT, x2: WIDTH - 2 * PAD, y1: y(row), y2: y(row) }),
      svg("text", { x: LEFT - 8, y: y(row) + 4, "text-anchor": "end" }, share(row)),
    ]),
    ...columns.map((column) =>
      svg("text", { x: x(column), y: HEIGHT - 4, "text-anchor": "middle" }, count(column)),
    ),
    svg("polyline", { points: points.map(([spp, error]) => `${x(spp)},${y(error)}`).join(" ") }),
    ...points.map(([spp, error]) =>
      svg("circle", { cx: x(spp), cy: y(error), r: 3 }, svg("title", {}, `${share(error)} at ${spp}`)),
    ),
  );
}
