// A module has no terminal. The end of what it logs is kept, and shown with an error that it throws.

import { QUOTE_LENGTH } from "./host.js";

let logs = "";

export function recentLogs() {
  return logs;
}

/** @param {unknown} value @returns {string} */
export function show(value) {
  if (typeof value !== "object" || value === null || value instanceof Error) return String(value);
  try {
    return JSON.stringify(value) ?? "undefined";
  } catch {
    return Object.prototype.toString.call(value);
  }
}

/** @param {unknown[]} values */
function log(...values) {
  if (typeof values[0] === "string") {
    const fill = (/** @type {string} */ mark) => (values.length > 1 ? show(values.splice(1, 1)[0]) : mark);
    values[0] = values[0].replace(/%[sdifoOj]/g, fill);
  }
  logs = `${logs}${values.map(show).join(" ")}\n`.slice(-QUOTE_LENGTH);
}

const LOGGING = "log info warn error debug trace dir dirxml table group groupCollapsed".split(" ");
const SILENT = "clear count countReset groupEnd time timeEnd timeLog".split(" ");

export const console = Object.fromEntries([
  ...LOGGING.map((name) => [name, log]),
  ...SILENT.map((name) => [name, () => {}]),
  ["assert", (/** @type {unknown[]} */ ...values) => void (values.shift() || log("Assertion failed:", ...values))],
]);
