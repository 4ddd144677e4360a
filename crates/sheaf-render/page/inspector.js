// The paths of a pixel, with the brightest first.

import { command } from "#api";
import { html, notify, part } from "#dom";
import { count, percent, triple, words } from "#format";

/**
 * @import { Pair, Status, Triple } from "#api"
 * @import { Overlay } from "#overlay"
 * @import { Picture } from "#picture"
 * @typedef {{ name: string, position: Triple | null, value: Triple }} Find
 * @typedef {{ position: Triple, event: string, class: string, throughput: Triple, surface: [string, string] | null, lights: Find[] }} Vertex
 * @typedef {{ sample: number, value: Triple, vertices: Vertex[] }} Journey
 * @typedef {{ pixel: Pair, value: Triple, samples: number, paths: Journey[], others: Triple, photons: Triple | null }} Inspection
 */

/** @type {(colour: Triple) => number} */
const sum = ([r, g, b]) => r + g + b;

/** A square of a colour's hue, and its numbers. @type {(colour: Triple) => (HTMLElement | string)[]} */
function tinted(colour) {
  const hue = colour.map((value) => Math.max(value, 0) / (Math.max(...colour) || 1)).join(" ");
  return [html("span", { class: "swatch", style: `background: color(srgb-linear ${hue})` }), triple(colour)];
}

/** @type {(vertex: Vertex) => HTMLElement} */
function describe({ event, class: kind, throughput, surface, lights }) {
  return html(
    "li",
    {},
    html(
      "div",
      {},
      html("b", {}, event),
      surface ? ` at ${surface[0]}` : "",
      html("span", { class: "faint" }, surface ? ` (${surface[1]})` : ""),
    ),
    html("div", { class: "faint" }, `${words(kind)}; throughput ${triple(throughput)}`),
    ...lights.map(({ name, value }) => html("div", { class: "find" }, `from ${name}: ${triple(value)}`)),
  );
}

export class Inspector {
  #picture;
  #overlay;
  /** The generation of the picture, and that of the paths. */
  #generations = { now: 0, shown: 0 };

  /**
   * @param {Picture} picture
   * @param {Overlay} overlay
   */
  constructor(picture, overlay) {
    this.#picture = picture;
    this.#overlay = overlay;
    part("forget").onclick = () => this.#show(null);
    this.#show(null);
  }

  /** @param {Pair} pixel */
  inspect(pixel) {
    const show = (/** @type {unknown} */ found) => {
      this.#generations.shown = this.#generations.now;
      this.#show(/** @type {Inspection} */ (found));
    };
    command("inspect", { pixel, gains: this.#picture.look.gains }).then(show, notify);
  }

  /** Paths stay, to be seen from other sides, but say that they are old. @param {Status} status */
  update({ generation }) {
    this.#generations.now = generation;
    part("stale").hidden = part("forget").hidden || generation === this.#generations.shown;
  }

  /** @type {(found: Inspection | null, chosen?: Journey) => void} */
  #show(found, chosen = found?.paths[0]) {
    Object.assign(this.#overlay, { paths: found?.paths ?? [], path: chosen });
    this.#overlay.draw();
    part("forget").hidden = !found;
    part("stale").hidden = !found || this.#generations.now === this.#generations.shown;
    if (!found)
      return part("inspector").replaceChildren(
        html("p", { class: "faint" }, "Click a pixel to see where its light comes from."),
      );

    const { pixel, value, samples, paths, others, photons } = found;
    const [object, material] = chosen?.vertices[1]?.surface ?? ["none", "none"];
    /** @type {[string, ...(HTMLElement | string)[]][]} */
    const facts = [
      ["Pixel", `${pixel.join(", ")}, with ${count(samples)} sample${samples === 1 ? "" : "s"}`],
      ["Object", object],
      ["Material", material],
      ["Value", ...tinted(value)],
    ];
    if (photons) facts.push(["Photons", ...tinted(photons)]);
    if (samples > paths.length) facts.push([`${count(samples - paths.length)} dimmer`, ...tinted(others)]);
    const entry = (/** @type {Journey} */ path) => {
      const share = percent(sum(path.value) / sum(value) || 0);
      const cells = [
        ...tinted(path.value),
        html("span", { class: "gap" }),
        html("span", { class: "faint" }, share),
      ];
      const button = html(
        "button",
        {
          class: "number",
          style: `--share: ${share}`,
          title: `Sample ${path.sample}`,
          "aria-expanded": path === chosen,
        },
        ...cells,
      );
      button.onclick = () => this.#show(found, path);
      return html(
        "div",
        { class: "sample" },
        button,
        path === chosen ? html("ol", {}, ...path.vertices.slice(1).map(describe)) : "",
      );
    };
    const list = html(
      "dl",
      {},
      ...facts.flatMap(([name, ...cells]) => [html("dt", {}, name), html("dd", {}, ...cells)]),
    );
    part("inspector").replaceChildren(list, ...paths.map(entry));
  }
}
