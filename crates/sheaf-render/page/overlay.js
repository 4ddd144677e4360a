// What is drawn over the picture: the region, the lights and the paths.

import { find, svg } from "#dom";

/**
 * @import { Box, Lamp, Pair, Status, Triple } from "#api"
 * @import { Journey } from "#inspector"
 * @import { Picture } from "#picture"
 */

/** How far past the frame lines are drawn, in its sizes. */
const MARGIN = 0.05;
/** The length of a light's aim, in the window's pixels. */
const AIM = 46;

export class Overlay {
  /** The region, while it is being dragged. @type {Box | null} */
  sketch = null;
  /** The name of the chosen light. */
  lamp = "";
  /** @type {Journey[]} */
  paths = [];
  /** @type {Journey | undefined} */
  path = undefined;
  /** @type {Status | null} */
  #status = null;
  #picture;

  /** @param {Picture} picture */
  constructor(picture) {
    this.#picture = picture;
    picture.addEventListener("place", () => this.draw());
  }

  /** @param {Status} status */
  update(status) {
    const isNew = status.generation !== this.#status?.generation;
    this.#status = status;
    if (isNew) this.draw();
  }

  draw() {
    const region = (this.sketch ?? this.#status?.region)?.map((edge) => edge * this.#picture.scale);
    const [x = 0, y = 0, right = 0, bottom = 0] = region ?? [];
    find("overlay", SVGSVGElement).replaceChildren(
      ...(region ? [svg("rect", { class: "region", x, y, width: right - x, height: bottom - y })] : []),
      ...this.paths.map((path) =>
        this.#trace(
          path.vertices.map((vertex) => vertex.position),
          path === this.path ? "path chosen" : "path",
        ),
      ),
      ...(this.path?.vertices.slice(1).flatMap((vertex, at) => this.#vertex(vertex, at + 1)) ?? []),
      ...(this.#status?.lamps.flatMap((lamp) => this.#lamp(lamp)) ?? []),
    );
  }

  /** The column and the row of a `point`, both times the third number, which is positive in front. @type {(point: Triple) => Triple} */
  #project(point) {
    const matrix = this.#status?.projection ?? [];
    const row = (/** @type {number} */ at) =>
      [...point, 1].reduce((sum, value, column) => sum + value * (matrix[4 * column + at] ?? 0), 0);
    return [row(0), row(1), row(3)];
  }

  /** The ends of as much of a line as is in view, in the window's pixels. @type {(from: Triple, to: Triple) => Pair[]} */
  #clip(from, to) {
    const [
      a,
      b,
      {
        size: [width, height],
        scale,
      },
    ] = [this.#project(from), this.#project(to), this.#picture];
    /** @type {(point: Triple) => number[]} */
    const insides = ([x, y, w]) => [
      x / width + MARGIN * w,
      (1 + MARGIN) * w - x / width,
      y / height + MARGIN * w,
      (1 + MARGIN) * w - y / height,
    ];
    let [first, last] = [0, 1];
    const ends = insides(b);
    for (const [side, start] of insides(a).entries()) {
      const end = ends[side] ?? 0;
      if (start < 0 && end < 0) return [];
      if (start < 0) first = Math.max(first, start / (start - end));
      if (end < 0) last = Math.min(last, start / (start - end));
    }
    /** @type {(t: number) => Pair} */
    const at = (t) => {
      const w = (a[2] + t * (b[2] - a[2])) / scale;
      return [(a[0] + t * (b[0] - a[0])) / w, (a[1] + t * (b[1] - a[1])) / w];
    };
    const shown = [at(first), at(last)];
    return first <= last && shown.flat().every(Number.isFinite) ? shown : [];
  }

  /** @type {(points: Triple[], kind: string) => SVGElement} */
  #trace(points, kind) {
    // From the camera, a ray is only a point.
    const from = kind === "shadow" ? 0 : 1;
    const lines = points.slice(from + 1).map((point, at) => this.#clip(points[from + at] ?? point, point));
    return svg("path", {
      class: kind,
      d: lines.map((ends) => (ends.length ? `M${ends.join("L")}` : "")).join(""),
    });
  }

  /** @type {(vertex: Journey["vertices"][number], number: number) => SVGElement[]} */
  #vertex({ position, lights }, number) {
    const shadows = lights.flatMap((light) =>
      light.position ? [this.#trace([position, light.position], "shadow")] : [],
    );
    const dot = this.#clip(position, position).slice(0, 1);
    return [
      ...shadows,
      ...dot.flatMap(([x, y]) => [
        svg("circle", { class: "vertex", cx: x, cy: y, r: 8 }),
        svg("text", { x, y }, String(number)),
      ]),
    ];
  }

  /** One that is out of view has its handle at the frame's edge, once it is chosen. @type {(lamp: Lamp) => SVGElement[]} */
  #lamp({ name, position, direction }) {
    if (!position) return [];
    const [[x, y, w], { size, scale }, isChosen] = [
      this.#project(position),
      this.#picture,
      name === this.lamp,
    ];
    if (w <= 0 || !(isChosen || this.#picture.pixel([x / w, y / w]))) return [];
    const [cx, cy] = [
      Math.min(Math.max(x / w, 0), size[0]) * scale,
      Math.min(Math.max(y / w, 0), size[1]) * scale,
    ];
    const kind = isChosen ? "lamp chosen" : "lamp";
    const handle = svg("circle", { class: kind, cx, cy, r: 9, "data-lamp": name }, svg("title", {}, name));
    if (!direction) return [handle];
    const ahead = this.#project([
      position[0] + direction[0],
      position[1] + direction[1],
      position[2] + direction[2],
    ]);
    const [across, down] = [(ahead[0] - x) * w - x * (ahead[2] - w), (ahead[1] - y) * w - y * (ahead[2] - w)];
    const length = Math.hypot(across, down) / AIM || 1;
    return [svg("path", { class: kind, d: `M${cx},${cy}l${across / length},${down / length}` }), handle];
  }
}
