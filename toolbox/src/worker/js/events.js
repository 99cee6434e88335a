// Events, which do not bubble here, and `AbortSignal`. https://dom.spec.whatwg.org/#events

import { group, uncaught } from "./host.js";

/** @typedef {{type: string, callback: any, capture: boolean, once: boolean}} Listener */

/** @type {WeakSet<Event>} */
const stopped = new WeakSet();

export class Event {
  /** @type {EventTarget | null} */
  target = null;
  /** @type {EventTarget | null} */
  currentTarget = null;
  defaultPrevented = false;
  isTrusted = false;
  timeStamp = performance.now();

  /** @param {string} type @param {EventInit} [init] */
  constructor(type, init) {
    if (arguments.length === 0) throw new TypeError("An event needs a type");
    this.type = `${type}`;
    this.bubbles = Boolean(init?.bubbles);
    this.cancelable = Boolean(init?.cancelable);
    this.composed = Boolean(init?.composed);
  }

  preventDefault() {
    this.defaultPrevented = this.cancelable;
  }

  stopPropagation() {}

  stopImmediatePropagation() {
    stopped.add(this);
  }
}

export class CustomEvent extends Event {
  /** @param {string} type @param {CustomEventInit} [init] */
  constructor(type, init) {
    super(type, init);
    this.detail = init?.detail ?? null;
  }
}

export class EventTarget {
  /** @type {Set<Listener>} */
  #listeners = new Set();

  /** @param {string} type @param {unknown} callback @param {any} [options] */
  addEventListener(type, callback, options) {
    if (!callback || options?.signal?.aborted || this.#find(type, callback, options)) return;
    const listener = { type: `${type}`, callback, capture: captures(options), once: Boolean(options?.once) };
    this.#listeners.add(listener);
    options?.signal?.addEventListener("abort", () => this.#listeners.delete(listener));
  }

  /** @param {string} type @param {unknown} callback @param {any} [options] */
  removeEventListener(type, callback, options) {
    const listener = this.#find(type, callback, options);
    if (listener) this.#listeners.delete(listener);
  }

  /** @param {string} type @param {unknown} callback @param {any} options */
  #find(type, callback, options) {
    return [...this.#listeners].find(
      (other) => other.type === `${type}` && other.callback === callback && other.capture === captures(options),
    );
  }

  /** @param {Event} event */
  dispatchEvent(event) {
    if (!(event instanceof Event)) throw new TypeError("Only an Event can be dispatched");
    event.target = event.currentTarget = this;
    for (const listener of [...this.#listeners]) {
      if (listener.type !== event.type || !this.#listeners.has(listener) || stopped.has(event)) continue;
      if (listener.once) this.#listeners.delete(listener);
      try {
        if (typeof listener.callback === "function") listener.callback.call(this, event);
        else listener.callback.handleEvent(event);
      } catch (error) {
        uncaught(error);
      }
    }
    stopped.delete(event);
    event.currentTarget = null;
    return !event.defaultPrevented;
  }
}

/** @type {(signal: AbortSignal, reason: unknown) => void} */
let abort;

export class AbortSignal extends EventTarget {
  /** Anything but `undefined` once aborted. @type {unknown} */
  #reason;
  /** @type {((event: Event) => void) | null} */
  onabort = null;

  static {
    abort = (signal, reason = new DOMException("This operation was aborted", "AbortError")) => {
      if (signal.aborted) return;
      signal.#reason = reason;
      signal.addEventListener("abort", signal.onabort);
      signal.dispatchEvent(new Event("abort"));
    };
  }

  /** @param {unknown} [reason] */
  static abort(reason) {
    const signal = new AbortSignal();
    abort(signal, reason);
    return signal;
  }

  /** @param {number} milliseconds */
  static timeout(milliseconds) {
    const signal = new AbortSignal();
    const reason = new DOMException("The operation timed out", "TimeoutError");
    group("timers").setAbortTimer(() => abort(signal, reason), milliseconds);
    return signal;
  }

  /** @param {Iterable<AbortSignal>} signals */
  static any(signals) {
    const signal = new AbortSignal();
    for (const source of signals) {
      if (source.aborted) abort(signal, source.reason);
      else source.addEventListener("abort", () => abort(signal, source.reason));
    }
    return signal;
  }

  get aborted() {
    return this.#reason !== undefined;
  }

  get reason() {
    return this.#reason;
  }

  throwIfAborted() {
    if (this.aborted) throw this.#reason;
  }

  get [Symbol.toStringTag]() {
    return "AbortSignal";
  }
}

export class AbortController {
  #signal = new AbortSignal();

  get signal() {
    return this.#signal;
  }

  /** @param {unknown} [reason] */
  abort(reason) {
    abort(this.#signal, reason);
  }

  get [Symbol.toStringTag]() {
    return "AbortController";
  }
}

/** @param {any} options */
function captures(options) {
  return Boolean(typeof options === "object" ? options?.capture : options);
}
