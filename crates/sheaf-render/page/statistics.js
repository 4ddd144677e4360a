// The statistics of a render, whose keys docs/statistics.md has.

import { bars, convergence } from "#charts";
import { html, part, press } from "#dom";
import { bytes, count, percent, seconds } from "#format";
import { Table } from "#table";

/**
 * @import { Pair } from "#api"
 * @import { Row } from "#table"
 * @typedef {{ load: number, render: number }} Phases
 * @typedef {{ total_spp: number, relative_variance?: number | null }} Iteration
 * @typedef {{
 *   resolution?: Pair, spp?: number, spp_done?: number, cpu_seconds?: Phases, wall_seconds?: Phases,
 *   mean_relative_variance?: number | null, simd_use?: number | null, stages?: Record<string, number>,
 *   rays?: Record<string, number>, memory?: Record<string, number>, engine: { iterations?: Iteration[] },
 * } & { [name in (typeof TABLES)[number]]?: Row[] }} Report Earlier releases lack some of these.
 */

const TABLES = /** @type {const} */ ([
  "objects",
  "materials",
  "textures",
  "lights",
  "nodes",
  "culling",
  "faults",
  "diagnostics",
]);
/** The keys of `memory` that are not parts of it. */
const WHOLES = ["total", "resident", "peak_resident"];

/** @type {(amounts: Record<string, number> | undefined) => number} */
const sum = (amounts = {}) => Object.values(amounts).reduce((sum, amount) => sum + amount, 0);

/** @type {(report: Report) => HTMLElement[]} */
function figures({
  resolution,
  spp,
  spp_done,
  cpu_seconds,
  wall_seconds,
  rays,
  memory,
  mean_relative_variance,
  simd_use,
}) {
  const all = {
    Pixels: resolution?.join(" × "),
    Samples: spp && `${count(spp_done ?? 0)} of ${count(spp)}`,
    Loading: wall_seconds && seconds(wall_seconds.load),
    Rendering: wall_seconds && seconds(wall_seconds.render),
    "CPU time": cpu_seconds && seconds(sum(cpu_seconds)),
    Rays: rays && sum(rays).toLocaleString("en", { notation: "compact", maximumFractionDigits: 1 }),
    "Peak memory": memory?.peak_resident && bytes(memory.peak_resident),
    "Relative error": mean_relative_variance && percent(Math.sqrt(mean_relative_variance)),
    "SIMD use": simd_use && percent(simd_use),
  };
  return Object.entries(all).flatMap(([name, text]) =>
    text
      ? [html("div", {}, html("span", { class: "faint" }, name), html("b", { class: "number" }, text))]
      : [],
  );
}

export class Statistics {
  #table = new Table();
  /** @type {(typeof TABLES)[number]} */
  #chosen = "objects";

  /** @param {Report} report */
  show(report) {
    const { stages = {}, memory = {}, wall_seconds, engine } = report;
    part("figures").replaceChildren(...figures(report));
    part("time-chart").replaceChildren(
      ...bars([...Object.entries(stages), ["loading", wall_seconds?.load ?? 0]], seconds),
    );
    part("memory-chart").replaceChildren(
      ...bars(
        Object.entries(memory).filter(([key]) => !WHOLES.includes(key)),
        bytes,
      ),
    );
    /** @type {(iteration: Iteration) => Pair[]} */
    const point = ({ total_spp, relative_variance }) =>
      relative_variance ? [[total_spp, 100 * Math.sqrt(relative_variance)]] : [];
    part("convergence-chart").replaceChildren(convergence(engine.iterations?.flatMap(point) ?? []));
    this.#choose(report, this.#chosen);
  }

  /** @type {(report: Report, chosen: (typeof TABLES)[number]) => void} */
  #choose(report, chosen) {
    const button = (/** @type {typeof chosen} */ name) => {
      const own = html(
        "button",
        {},
        name === "diagnostics" ? "Warnings" : name.charAt(0).toUpperCase() + name.slice(1),
      );
      own.onclick = () => this.#choose(report, name);
      press(own, name === chosen);
      return own;
    };
    part("tables").replaceChildren(
      ...TABLES.filter((name) => name === chosen || report[name]?.length).map(button),
    );
    this.#table.show(report[chosen] ?? [], chosen !== this.#chosen);
    this.#chosen = chosen;
  }
}
