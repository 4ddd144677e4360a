// The light mixer, and the fields that move and aim a light.

import { coalesced, command, steer } from "#api";
import { find, html, isSame, notify, offer, part, press } from "#dom";

/**
 * @import { Lamp, Pair, Status } from "#api"
 * @import { Overlay } from "#overlay"
 * @import { Picture } from "#picture"
 */

/** The stops that a slider reaches each way. At its lower end, the light is out. */
const STOPS = 5;

export class Mixer {
  /** The categories as the shot has them. @type {Status["categories"]} */
  #shot = [];
  /** @type {Map<string, number>} */
  #gains = new Map();
  /** The category that is shown alone. @type {string | null} */
  #solo = null;
  #picture;

  /** @param {Picture} picture */
  constructor(picture) {
    this.#picture = picture;
    const saved = (/** @type {unknown} */ answer) => {
      const { saved, files } = /** @type {{ saved: string, files: string[] }} */ (answer);
      notify(`Saved ${saved}. To render it, give Sheaf these files: ${files.join(", ")}`);
    };
    part("save").onclick = () => command("save", { gains: [...this.#gains.values()] }).then(saved, notify);
    /** @type {[Status["categories"], Status["categories"]]} */
    const [shot, gains] = JSON.parse(sessionStorage.getItem(location.href) ?? "[[], []]");
    [this.#shot, this.#gains] = [shot, new Map(gains)];
  }

  /** A slider stays where it is, unless the shot has changed its gain. @param {Status} status */
  update({ categories }) {
    part("mixer-section").hidden = categories.length === 0;
    if (categories.length === 0 || (part("mixer").hasChildNodes() && isSame(categories, this.#shot))) return;
    const earlier = new Map(this.#shot);
    this.#gains = new Map(
      categories.map(([name, gain]) => [
        name,
        earlier.get(name) === gain ? (this.#gains.get(name) ?? gain) : gain,
      ]),
    );
    [this.#shot, this.#solo] = [categories, null];
    part("mixer").replaceChildren(...[...this.#gains].map(([name, gain]) => this.#fader(name, gain)));
    this.#apply();
  }

  /** The tab keeps the mix, in case the page is loaded again. */
  #apply() {
    sessionStorage.setItem(location.href, JSON.stringify([this.#shot, [...this.#gains]]));
    this.#picture.look.gains = [...this.#gains].map(([name, gain]) =>
      (this.#solo ?? name) === name ? gain : 0,
    );
    for (const button of part("mixer").querySelectorAll("button")) press(button, button.value === this.#solo);
  }

  /** @type {(name: string, gain: number) => HTMLElement} */
  #fader(name, gain) {
    const slider = html("input", {
      type: "range",
      min: -STOPS,
      max: STOPS,
      step: 0.05,
      "aria-label": `Stops of ${name}`,
    });
    const field = html("input", { type: "number", min: 0, step: "any", "aria-label": `Gain of ${name}` });
    const solo = html("button", { value: name, title: "Show it alone", "aria-label": `Solo ${name}` }, "S");
    const show = (/** @type {number} */ gain) => {
      slider.valueAsNumber = Math.max(Math.log2(gain), -STOPS);
      if (document.activeElement !== field) field.value = String(Number(gain.toPrecision(3)));
    };
    const set = (/** @type {number | undefined} */ gain) => {
      if (gain === undefined || !(gain >= 0)) return;
      this.#gains.set(name, gain);
      show(gain);
      this.#apply();
      this.#picture.refresh();
    };
    slider.oninput = () => set(slider.valueAsNumber > -STOPS ? 2 ** slider.valueAsNumber : 0);
    slider.ondblclick = () => set(1);
    field.oninput = () => set(field.valueAsNumber);
    field.onblur = () => set(this.#gains.get(name));
    solo.onclick = () => {
      this.#solo = this.#solo === name ? null : name;
      set(this.#gains.get(name));
    };
    show(gain);
    return html(
      "div",
      { class: "fader" },
      html("span", { class: "name", title: name }, name),
      slider,
      field,
      solo,
    );
  }
}

export class Lamps {
  /** The next click in the picture aims the chosen light. */
  isAiming = false;
  /** @type {Lamp[]} */
  #lamps = [];
  /** What has been dragged and not yet sent. @type {Pair} */
  #drag = [0, 0];
  #select = find("lamp", HTMLSelectElement);
  #overlay;

  #send = coalesced(() => {
    const drag = this.#drag;
    this.#drag = [0, 0];
    return command("light", { name: this.#select.value, change: { drag } });
  });

  /** @param {Overlay} overlay */
  constructor(overlay) {
    this.#overlay = overlay;
    this.#select.oninput = () => this.choose(this.#select.value);
  }

  /** @param {Status} status */
  update({ lamps }) {
    part("lamp-section").hidden = lamps.length === 0;
    if (isSame(lamps, this.#lamps)) return;
    this.#lamps = lamps;
    offer(this.#select, ["", ...lamps.map((lamp) => lamp.name)], (name) => name || "Choose…");
    if (!part("lamp-fields").querySelector("input:focus")) this.choose(this.#select.value);
  }

  /** @param {string} name */
  choose(name) {
    const lamp = this.#lamps.find((lamp) => lamp.name === name);
    this.#select.value = this.#overlay.lamp = name;
    this.isAiming = false;
    const aim = html("button", { id: "aim" }, "Aim with a click");
    aim.onclick = () => press(aim, (this.isAiming = !this.isAiming));
    const fields = lamp ? [...this.#fields(lamp, "position"), ...this.#fields(lamp, "direction")] : [];
    const undo = html("button", { title: "Put it where the files have it" }, "Undo its moves");
    undo.onclick = () => steer("light", { name, change: "undo" });
    const buttons = html("div", { class: "joined" }, lamp?.position && lamp.direction ? aim : "", undo);
    part("lamp-fields").replaceChildren(...fields, lamp ? buttons : "");
    this.#overlay.draw();
  }

  /** @param {Pair} pixels */
  drag([x, y]) {
    this.#drag = [this.#drag[0] + x, this.#drag[1] + y];
    this.#send();
  }

  /** @param {Pair} aim */
  aim(aim) {
    steer("light", { name: this.#select.value, change: { aim } });
    this.choose(this.#select.value);
  }

  /** @type {(lamp: Lamp, key: "position" | "direction") => HTMLElement[]} */
  #fields(lamp, key) {
    const field = (/** @type {number} */ value, /** @type {number} */ axis) =>
      html("input", {
        type: "number",
        step: 0.1,
        value: Number(value.toFixed(3)),
        "aria-label": `${key} ${"xyz".charAt(axis)}`,
      });
    const fields = lamp[key]?.map(field) ?? [];
    const row = html("div", { class: "fields" }, html("span", { class: "faint" }, key), ...fields);
    row.onchange = () => {
      const vector = fields.map((field) => field.valueAsNumber);
      if (vector.every(Number.isFinite)) steer("light", { name: lamp.name, change: { [key]: vector } });
    };
    return fields.length ? [row] : [];
  }
}
