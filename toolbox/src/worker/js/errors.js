// Describes an error that ended the call, for the parent process.

import { refusals } from "./fetch.js";
import { group, loaded, QUOTE_LENGTH } from "./host.js";

/** @param {any} error */
export function describe(error) {
  const logs = loaded.console?.recentLogs() ?? "";
  try {
    const message = messageOf(error).slice(0, QUOTE_LENGTH);
    const stack = typeof error?.stack === "string" ? error.stack.slice(0, 16000) : "";
    return { message, stack, refusal: refusalBehind(error) ?? refusalQuotedIn(message), logs };
  } catch {
    return { message: "a value that cannot be shown", stack: "", logs };
  }
}

/** @param {any} error @returns {string} */
function messageOf(error) {
  if (!(error instanceof Error || error instanceof DOMException)) return group("console").show(error);
  const cause = error.cause instanceof Error && !error.message.includes(error.cause.message) && error.cause.message;
  return `${error.name}: ${error.message}${cause ? ` (${cause})` : ""}`;
}

/** SDKs keep the error that they wrap under many names: `cause`, `original`, `detail`, `raw`. @param {unknown} error */
function refusalBehind(error) {
  const seen = new Set([error]);
  for (const value of seen) {
    if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) continue;
    const refusal = refusals.find((refusal) => refusal.error === value);
    if (refusal) return refusal.id;
    for (const key of Object.getOwnPropertyNames(value)) {
      const inner = Object.getOwnPropertyDescriptor(value, key)?.value;
      if (typeof inner === "object" && seen.size < 200) seen.add(inner);
    }
  }
  return undefined;
}

/** Other wrappers keep only the text. @param {string} message */
function refusalQuotedIn(message) {
  return refusals.findLast((refusal) => refusal.message !== "" && message.includes(refusal.message))?.id;
}
