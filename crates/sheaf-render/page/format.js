// Numbers, as people read them.

/** @type {(value: number) => string} */
export const count = (value) => value.toLocaleString("en", { maximumFractionDigits: 1 });

/** @type {(share: number) => string} */
export const percent = (share) => `${(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`;

/** @type {(key: string) => string} */
export const words = (key) => key.replaceAll("_", " ");

/** @type {(value: number) => string} */
export function bytes(value) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(value, 1)) / 10));
  return `${count(value / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @type {(value: number) => string} */
export function seconds(value) {
  if (value >= 3600) return `${count(value / 3600)} h`;
  if (value >= 120) return `${count(value / 60)} min`;
  return value >= 1 ? `${count(value)} s` : `${count(1000 * value)} ms`;
}

/** JSON has null for what is not a finite number. @type {(values: (number | null)[]) => string} */
export const triple = (values) =>
  values.map((value) => (value === null ? "not finite" : String(Number(value.toPrecision(4))))).join("  ");
