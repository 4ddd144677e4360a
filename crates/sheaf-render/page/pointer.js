// What the pointer does in the picture.

import { coalesced, command, steer } from "#api";
import { part, press } from "#dom";

/**
 * @import { Box, Pair } from "#api"
 * @import { Inspector } from "#inspector"
 * @import { Lamps } from "#lights"
 * @import { Overlay } from "#overlay"
 * @import { Picture } from "#picture"
 * @typedef {{ picture: Picture, overlay: Overlay, lamps: Lamps, inspector: Inspector }} Parts
 * @typedef {{ move: (pixels: Pair, place: Pair) => void, end?: () => void, click?: () => void }} Gesture
 */

/** The window's pixels that a click may slip by. */
const SLIP = 3;

const isLive = () => !document.body.classList.contains("file");
const rest = () => ({ orbit: /** @type {Pair} */ ([0, 0]), pan: /** @type {Pair} */ ([0, 0]), closer: 1 });

/** The camera's move that is yet to be sent. */
let pending = rest();
let tool = "orbit";

const navigate = coalesced(() => {
  const move = pending;
  pending = rest();
  return command("navigate", move);
});

/** @type {(parts: Parts, start: Pair) => Gesture} */
function sketchRegion({ picture, overlay }, start) {
  /** @type {(place: Pair, pick: (...edges: number[]) => number, axis: 0 | 1) => number} */
  const edge = (place, pick, axis) =>
    Math.min(Math.max(Math.round(pick(start[axis], place[axis])), 0), picture.size[axis]);
  return {
    move(_, place) {
      overlay.sketch = [
        edge(place, Math.min, 0),
        edge(place, Math.min, 1),
        edge(place, Math.max, 0),
        edge(place, Math.max, 1),
      ];
      overlay.draw();
    },
    end() {
      steer("region", { region: overlay.sketch });
      overlay.sketch = null;
    },
  };
}

/** What the drag that starts with an `event` is to do. @type {(parts: Parts, event: PointerEvent) => Gesture} */
function begin(parts, event) {
  const { picture, lamps, inspector } = parts;
  const [start, lamp] = [
    picture.locate(event),
    event.target instanceof SVGElement ? event.target.dataset.lamp : undefined,
  ];
  if (event.target === part("divider")) return { move: (_, [x]) => picture.divide(x / picture.size[0]) };
  if (!isLive() || event.altKey) return { move: (pixels) => picture.shift(pixels) };
  if (lamp !== undefined) {
    lamps.choose(lamp);
    return { move: (pixels) => lamps.drag(pixels) };
  }
  const pixel = event.button === 0 && picture.pixel(start);
  const click = () => pixel && (lamps.isAiming ? lamps.aim(pixel) : inspector.inspect(pixel));
  const own = event.button !== 0 || event.shiftKey ? "pan" : event.ctrlKey || event.metaKey ? "region" : tool;
  if (own === "region") return { ...sketchRegion(parts, start), click };
  const key = own === "pan" ? "pan" : "orbit";
  const move = (/** @type {Pair} */ [x, y]) => {
    pending[key] = [pending[key][0] + x, pending[key][1] + y];
    navigate();
  };
  return { move, click };
}

/** @param {Parts} parts */
export function listen(parts) {
  const [stage, { picture }, tools] = [part("stage"), parts, part("tools").querySelectorAll("button")];
  for (const button of tools) {
    button.onclick = () => {
      tool = button.dataset.tool ?? tool;
      for (const other of tools) press(other, other === button);
    };
  }
  /** @type {{ gesture: Gesture, last: PointerEvent, hasMoved: boolean } | null} */
  let drag = null;
  stage.onpointerdown = (event) => {
    drag = { gesture: begin(parts, event), last: event, hasMoved: false };
    stage.setPointerCapture(event.pointerId);
  };
  stage.onpointermove = (event) => {
    if (!drag) return picture.hover(picture.pixel(picture.locate(event)));
    const [x, y] = [event.clientX - drag.last.clientX, event.clientY - drag.last.clientY];
    if (!drag.hasMoved && Math.hypot(x, y) <= SLIP) return;
    Object.assign(drag, { last: event, hasMoved: true });
    drag.gesture.move([x / picture.scale, y / picture.scale], picture.locate(event));
  };
  stage.onpointerup = stage.onpointercancel = () => {
    (drag?.hasMoved ? drag.gesture.end : drag?.gesture.click)?.();
    drag = null;
  };
  stage.onpointerleave = () => picture.hover(null);
  stage.oncontextmenu = (event) => event.preventDefault();
  stage.onwheel = (event) => {
    event.preventDefault();
    const factor = Math.exp(-0.0015 * event.deltaY);
    if (!isLive() || event.altKey || event.ctrlKey) return picture.magnify(factor, picture.locate(event));
    pending.closer *= factor;
    navigate();
  };
}
