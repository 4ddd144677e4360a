// Talks to the server. Its types are those of `sheaf_render::live`.

import { notify } from "#dom";

/**
 * @typedef {[number, number]} Pair
 * @typedef {[number, number, number]} Triple
 * @typedef {[number, number, number, number]} Box
 * @typedef {{ name: string, position: Triple | null, direction: Triple | null }} Lamp
 * @typedef {{ layer: string, exposure: number, view: string, denoise: boolean, gains: number[], snapshot?: boolean }} Look
 * @typedef {{
 *   revision: number, generation: number, title: string, is_live: boolean, size: Pair, layers: string[],
 *   views: string[], categories: [string, number][], lamps: Lamp[], spp: Pair, frame: number | null,
 *   frames: Pair | null, region: Box | null, projection: number[], error: string | null, warnings: string[],
 *   denoised_spp: number | null,
 * }} Status
 */

const token = new URLSearchParams(location.search).get("token") ?? "";

/**
 * Gets a `route`, or posts a `body` to it.
 * @param {string} route
 * @param {unknown} body
 * @param {Record<string, string>} query
 * @returns {Promise<Response>}
 */
export async function request(route, body = undefined, query = {}) {
  const post = {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(
    `/${route}?${new URLSearchParams({ token, ...query })}`,
    body === undefined ? {} : post,
  ).catch(() => null);
  if (!response?.ok) throw new Error((await response?.text()) ?? "Sheaf does not answer.");
  return response;
}

/** @type {(name: string, fields?: object) => Promise<unknown>} */
export const command = async (name, fields = {}) =>
  (await request("command", { command: name, ...fields })).json();

/** A command whose answer shows in the picture. @type {(name: string, fields?: object) => void} */
export const steer = (name, fields = {}) => void command(name, fields).catch(notify);

/**
 * A function that starts some `work`; or, while that is under way, has it done once more afterwards.
 * @param {() => Promise<unknown>} work
 * @returns {() => void}
 */
export function coalesced(work) {
  let [isBusy, isDue] = [false, false];
  const run = async () => {
    for (isBusy = true; isDue;) {
      isDue = false;
      await work().catch(notify);
    }
    isBusy = false;
  };
  return () => {
    isDue = true;
    if (!isBusy) void run();
  };
}

/**
 * Calls a `listener` with each new status, until the server has gone.
 * @param {(status: Status) => void} listener
 */
export async function follow(listener) {
  /** @type {Record<string, string>} */
  let query = {};
  for (;;) {
    /** @type {Status | null} */
    const status = await request("status", undefined, query).then(
      (response) => response.json(),
      () => null,
    );
    if (!status) return;
    query = { after: String(status.revision) };
    listener(status);
  }
}
