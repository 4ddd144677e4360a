// Puts the page together.

import { coalesced, command, follow, steer } from "#api";
import { find, html, isSame, part } from "#dom";
import { count } from "#format";
import { Inspector } from "#inspector";
import { Lamps, Mixer } from "#lights";
import { Overlay } from "#overlay";
import { Picture } from "#picture";
import { listen } from "#pointer";
import { Statistics } from "#statistics";

/**
 * @import { Status } from "#api"
 * @import { Report } from "#statistics"
 */

/** The buttons that keys press. @type {Record<string, string>} */
const KEYS = { d: "denoise", f: "fit", h: "home", r: "reload", s: "snapshot", w: "wipe", Escape: "forget" };

const statistics = new Statistics();

/** @param {string} title */
function entitle(title) {
  part("title").textContent = title;
  document.title = `${title} · Sheaf`;
}

/** @param {string | null} error */
function complain(error) {
  Object.assign(part("error"), { textContent: error, hidden: !error });
}

/** @param {"picture" | "statistics"} chosen */
function open(chosen) {
  for (const name of ["picture", "statistics"]) {
    part(`${name}-pane`).hidden = name !== chosen;
    part(`${name}-tab`).ariaSelected = String(name === chosen);
  }
}

/** Asking interrupts the render, so it waits ten times as long as an answer has taken. */
const refreshStatistics = coalesced(async () => {
  if (part("statistics-pane").hidden) return;
  const began = performance.now();
  statistics.show(JSON.parse(String(await command("statistics"))));
  await new Promise((wake) => setTimeout(wake, Math.max(1000, 10 * (performance.now() - began))));
});

/** @type {(status: Status, last: Status | undefined) => void} */
function report(status, last) {
  const {
    is_live,
    spp: [done, all],
    frame,
    frames,
    warnings,
    denoised_spp,
  } = status;
  entitle(status.title);
  complain(status.error);
  if (status.error) part("waiting").hidden = true;
  document.body.classList.toggle("file", !is_live);
  part("hint").textContent = is_live
    ? "Scroll to zoom. With Alt, scroll and drag move the picture itself."
    : "Scroll to magnify, and drag to move.";
  part("samples").textContent = all
    ? `${count(done)} of ${count(all)} samples${denoised_spp ? `, denoised at ${count(denoised_spp)}` : ""}`
    : "";
  Object.assign(part("progress"), { hidden: !all, max: all || 1, value: done });
  part("whole").hidden = !status.region;

  const time = find("time", HTMLInputElement);
  part("timeline").hidden = !frames || frames[0] === frames[1];
  if (frames) Object.assign(time, { min: Math.floor(frames[0]), max: Math.ceil(frames[1]) });
  if (frame !== null && document.activeElement !== time) time.valueAsNumber = frame;
  part("moment").textContent = String(frame);

  if (isSame(warnings, last?.warnings)) return;
  part("warning-section").hidden = warnings.length === 0;
  part("warning-count").textContent = `${count(warnings.length)} warning${warnings.length === 1 ? "" : "s"}`;
  part("warnings").replaceChildren(...warnings.slice(0, 200).map((warning) => html("li", {}, warning)));
}

async function watch() {
  const picture = new Picture();
  const overlay = new Overlay(picture);
  const [mixer, lamps, inspector] = [new Mixer(picture), new Lamps(overlay), new Inspector(picture, overlay)];
  listen({ picture, overlay, lamps, inspector });
  part("picture-tab").onclick = () => open("picture");
  part("statistics-tab").onclick = () => {
    open("statistics");
    refreshStatistics();
  };
  part("reload").onclick = () => steer("reload");
  part("home").onclick = () => steer("home");
  part("whole").onclick = () => steer("region", { region: null });
  part("time").oninput = coalesced(() =>
    command("frame", { frame: find("time", HTMLInputElement).valueAsNumber }),
  );
  document.onkeydown = ({ key, target, ctrlKey, metaKey, altKey }) => {
    const [id, isTyping] = [
      KEYS[key],
      target instanceof Element && target.matches("select, input:not([type=range])"),
    ];
    if (id && !(isTyping || ctrlKey || metaKey || altKey) && part(id).offsetParent) part(id).click();
  };

  /** @type {Status | undefined} */
  let last;
  await follow((status) => {
    const hasPicture = status.is_live || status.layers.length > 0;
    part("tabs").hidden = !hasPicture;
    part("side").hidden = !status.is_live && status.categories.length === 0;
    if (!last) open(hasPicture ? "picture" : "statistics");
    report(status, last);
    for (const own of [mixer, lamps, picture, overlay, inspector]) own.update(status);
    if (!isSame([status.generation, status.spp], [last?.generation, last?.spp])) refreshStatistics();
    last = status;
  });
  complain("Sheaf has ended. This is its last picture.");
}

/** @type {{ title: string, statistics: Report } | null} */
const embedded = JSON.parse(part("embedded").textContent ?? "null");
if (embedded) {
  entitle(embedded.title);
  open("statistics");
  statistics.show(embedded.statistics);
} else {
  void watch();
}
