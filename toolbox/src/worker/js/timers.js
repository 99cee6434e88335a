// https://html.spec.whatwg.org/multipage/timers-and-user-prompts.html#timers

import { now, timeouts, uncaught } from "./host.js";

/** @typedef {{id: number, due: number, period: number | undefined, isTimeout: boolean, run: () => void}} Timer */

/** The next one due is last. @type {Timer[]} */
const timers = [];
let lastId = 0;

/** @param {Function} callback @param {number} [delay] @param {unknown[]} values */
export function setTimeout(callback, delay, ...values) {
  return start(callback, milliseconds(delay), undefined, values, milliseconds(delay) > 0);
}

/** The timer of an `AbortSignal`, which ends only the waits that have that signal. @param {Function} abort @param {number} delay */
export function setAbortTimer(abort, delay) {
  start(abort, milliseconds(delay), undefined, []);
}

/** @param {Function} callback @param {number} [delay] @param {unknown[]} values */
export function setInterval(callback, delay, ...values) {
  return start(callback, milliseconds(delay), Math.max(milliseconds(delay), 1), values);
}

/** @param {unknown} id */
export function clearTimeout(id) {
  const wanted = Number(id);
  const at = timers.findIndex((timer) => timer.id === wanted);
  if (at >= 0) timers.splice(at, 1);
}

export { clearTimeout as clearInterval };

/** Runs one timer if one is due, and gives the milliseconds until it should be called again. */
export function runNext() {
  const timer = timers.at(-1);
  if (!timer) return Infinity;
  const time = now();
  if (timer.due > time) return timer.due - time;
  timers.pop();
  if (timer.period !== undefined) schedule({ ...timer, due: time + timer.period });
  try {
    timer.run();
  } catch (error) {
    uncaught(error);
  }
  return 0;
}

/** Whether a timer that runs only once is due that soon. @param {number} delay */
export function hasTimeoutWithin(delay) {
  const time = now() + delay;
  return timers.some((timer) => timer.period === undefined && timer.due <= time);
}

/** Whether a `setTimeout` has yet to fire. */
export function hasTimeout() {
  return timers.some((timer) => timer.isTimeout);
}

/** @param {Function} callback @param {number} delay @param {number | undefined} period @param {unknown[]} values */
function start(callback, delay, period, values, isTimeout = false) {
  if (typeof callback !== "function") throw new TypeError("A timer needs a function");
  const run = () => {
    if (isTimeout) timeouts.fired++;
    callback(...values);
  };
  schedule({ id: ++lastId, due: now() + delay, period, isTimeout, run });
  return lastId;
}

/** @param {Timer} timer */
function schedule(timer) {
  timers.splice(timers.findLastIndex((other) => other.due > timer.due) + 1, 0, timer);
}

/** @param {unknown} delay */
function milliseconds(delay) {
  return Math.max(Number(delay) | 0, 0);
}
