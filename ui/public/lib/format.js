// Numbers, times and sizes as text.

export const isNumeric = (type) =>
  /^(tinyint|smallint|int|bigint|float|double|decimal)\b/.test(type);

export const isTemporal = (type) => /^(date|timestamp)/.test(type);

// Works on the digits, so that nothing is rounded. The server writes large doubles as 1.5E7.
export function grouped(value) {
  const text = String(value);
  const plain = /^-?[\d.]+E\d+$/.test(text) ? String(Number(text)) : text;
  return plain.replace(/^-?\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));
}

export const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

// Rounds down, so that 100% means that nothing failed.
export function passRate({ passed, failed }) {
  const total = passed + failed;
  return total ? `${Math.floor((passed / total) * 1000) / 10}%` : "–";
}

export function duration(milliseconds) {
  const seconds = Math.floor(milliseconds / 1000);
  if (seconds < 1) return `${Math.max(milliseconds, 0)} ms`;
  if (seconds < 60) return `${(milliseconds / 1000).toFixed(1)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
}

export const took = ({ started, ended }) => (started && ended ? duration(ended - started) : "–");

// In the browser's time zone.
export const moment = (time) =>
  time
    ? new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" })
    : "–";

export function fileSize(bytes) {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const power = Math.min(Math.floor(Math.log10(bytes || 1) / 3), units.length - 1);
  return `${(bytes / 1000 ** power).toFixed(power ? 1 : 0)} ${units[power]}`;
}

// MATERIALIZED_VIEW as "Materialized view".
export const words = (name) =>
  name.charAt(0).toUpperCase() + name.slice(1).toLowerCase().replaceAll("_", " ");
