// The picture: how it is shown, where it lies in the window, its pixels' values, and the wipe against a snapshot.

import { coalesced, request } from "#api";
import { find, notify, offer, part, press } from "#dom";
import { triple } from "#format";

/** @import { Look, Pair, Status } from "#api" */

/** @type {Record<string, string>} */
const VIEWS = { shot: "As the shot", srgb: "sRGB", agx: "AgX", aces: "ACES" };
/** The bytes of a picture's header. */
const HEADER = 16;

export class Picture extends EventTarget {
  /** @type {Look} */
  look = { layer: "", exposure: 0, view: "", denoise: false, gains: [] };
  /** The frame's, in its own pixels. @type {Pair} */
  size = [0, 0];
  /** The window's pixels in one of those. It tells of a change with the event `place`. */
  scale = 1;
  /** The frame's corner in the stage, unless it is fitted. @type {Pair | null} */
  #corner = null;
  /** @type {Pair | null} */
  #hovered = null;
  #divide = 0.5;

  refresh = coalesced(async () => {
    if (this.size[0] === 0) return;
    await this.#paint("picture", this.look);
    part("waiting").hidden = true;
    this.#read();
  });

  #refreshSnapshot = coalesced(async () => {
    if (!part("kept-crop").hidden) await this.#paint("kept", { ...this.look, snapshot: true });
  });

  #read = coalesced(async () => {
    const pixel = this.#hovered;
    const snapshot = !part("kept-crop").hidden && pixel !== null && pixel[0] < this.#divide * this.size[0];
    const value = pixel && (await (await request("value", [{ ...this.look, snapshot }, pixel])).json());
    part("readout").textContent = pixel ? `${pixel.join(", ")}     ${triple(value)}` : "";
  });

  constructor() {
    super();
    const exposure = find("exposure", HTMLInputElement);
    const change = () => {
      this.#choose();
      this.refresh();
      this.#refreshSnapshot();
    };
    for (const id of ["layer", "view", "exposure"]) part(id).addEventListener("input", change);
    exposure.ondblclick = () => {
      exposure.value = "0";
      change();
    };
    part("denoise").onclick = () => {
      press(part("denoise"), (this.look.denoise = !this.look.denoise));
      this.refresh();
    };
    part("snapshot").onclick = () => request("snapshot", this.look).then(() => this.#wipe(true), notify);
    part("wipe").onclick = () => this.#wipe(part("kept-crop").hidden !== false);
    part("fit").onclick = () => this.#place(null);
    new ResizeObserver(() => this.#place(this.#corner)).observe(part("stage"));
    this.divide(0.5);
  }

  /** @param {Status} status */
  update(status) {
    offer(find("layer", HTMLSelectElement), status.layers);
    offer(
      find("view", HTMLSelectElement),
      status.views.slice(status.is_live ? 0 : 1),
      (name) => VIEWS[name] ?? name,
    );
    this.#choose();
    if (String(this.size) !== String(status.size)) {
      this.size = status.size;
      this.#place(null);
    }
    this.refresh();
  }

  /** Where in the frame an `event` is. @type {(event: MouseEvent) => Pair} */
  locate(event) {
    const { left, top } = part("frame").getBoundingClientRect();
    return [(event.clientX - left) / this.scale, (event.clientY - top) / this.scale];
  }

  /** The pixel at a place, if it is in the frame. @type {(place: Pair) => Pair | null} */
  pixel([x, y]) {
    return x >= 0 && y >= 0 && x < this.size[0] && y < this.size[1] ? [Math.floor(x), Math.floor(y)] : null;
  }

  /** @param {Pair | null} pixel */
  hover(pixel) {
    this.#hovered = pixel;
    this.#read();
  }

  /** Magnifies it about a place in the frame. @type {(factor: number, place: Pair) => void} */
  magnify(factor, [x, y]) {
    const growth = Math.min(Math.max(this.scale * factor, 0.02), 64) / this.scale - 1;
    const [left, top] = this.#shifted([-x * growth, -y * growth]);
    this.scale *= 1 + growth;
    this.#place([left, top]);
  }

  /** @param {Pair} pixels */
  shift(pixels) {
    this.#place(this.#shifted(pixels));
  }

  /** Puts the wipe's line at a `share` of the width. @type {(share: number) => void} */
  divide(share) {
    this.#divide = Math.min(Math.max(share, 0), 1);
    part("divider").style.left = `${100 * this.#divide}%`;
    part("kept-crop").style.clipPath = `inset(0 ${100 - 100 * this.#divide}% 0 0)`;
  }

  /** @type {(pixels: Pair) => Pair} */
  #shifted([x, y]) {
    const { left, top } = part("frame").style;
    return [parseFloat(left) + x * this.scale, parseFloat(top) + y * this.scale];
  }

  /** @param {Pair | null} corner */
  #place(corner) {
    const [{ clientWidth, clientHeight }, [width, height]] = [part("stage"), this.size];
    if (width === 0 || clientWidth === 0) return;
    if (!corner)
      this.scale = Math.max(Math.min((clientWidth - 32) / width, (clientHeight - 32) / height), 0.02);
    const [across, down] = [width * this.scale, height * this.scale];
    const [left, top] = corner ?? [
      Math.round((clientWidth - across) / 2),
      Math.round((clientHeight - down) / 2),
    ];
    this.#corner = corner;
    part("frame").style.cssText = `left: ${left}px; top: ${top}px; width: ${across}px; height: ${down}px`;
    part("frame").classList.toggle("shrunk", this.scale < 2);
    part("fit").textContent = `${Math.round(100 * this.scale)}%`;
    this.dispatchEvent(new Event("place"));
  }

  #choose() {
    const exposure = find("exposure", HTMLInputElement).valueAsNumber;
    const [layer, view] = [find("layer", HTMLSelectElement).value, find("view", HTMLSelectElement).value];
    Object.assign(this.look, { layer, view, exposure });
    part("stops").textContent = `${exposure < 0 ? "" : "+"}${exposure.toFixed(1)}`;
  }

  /** @param {boolean} isOn */
  #wipe(isOn) {
    find("wipe", HTMLButtonElement).disabled = false;
    press(part("wipe"), isOn);
    part("kept-crop").hidden = part("divider").hidden = !isOn;
    this.#refreshSnapshot();
  }

  /** Develops a `look` into the canvas with this `id`. @type {(id: string, look: Look) => Promise<void>} */
  async #paint(id, look) {
    const [canvas, buffer] = [
      find(id, HTMLCanvasElement),
      await (await request("picture", look)).arrayBuffer(),
    ];
    const header = new DataView(buffer);
    const [width = 0, height = 0, step = 1, generation] = [0, 4, 8, 12].map((at) =>
      header.getUint32(at, true),
    );
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    canvas.getContext("2d")?.putImageData(new ImageData(new Uint8ClampedArray(buffer, HEADER), width), 0, 0);
    // A preview's last squares reach past the frame.
    canvas.style.width = `${(100 * width * step) / this.size[0]}%`;
    canvas.style.height = `${(100 * height * step) / this.size[1]}%`;
    canvas.classList.toggle("fine", step === 1);
    Object.assign(canvas.dataset, { step, generation });
  }
}
