// https://streams.spec.whatwg.org/#ws

import { group } from "./host.js";
import { deferred, Queue, released } from "./readable.js";

/** The state that a stream, its controller and its writer share. */
class Inner {
  /** @type {"writable" | "closing" | "closed" | "errored"} */
  state = "writable";
  locked = false;
  closed = deferred();
  /** This promise is pending while the queue is full. */
  ready = deferred();
  #queue;
  #sink;
  #controller;
  #aborter = new (group("events").AbortController)();
  /** Settles when the sink has finished all that it was given so far. @type {Promise<unknown>} */
  #work;

  /** @param {any} sink @param {QueuingStrategy | undefined} strategy */
  constructor(sink, strategy) {
    this.#sink = sink;
    this.#queue = new Queue(strategy, 1);
    this.#controller = { signal: this.#aborter.signal, error: (/** @type {unknown} */ error) => this.#fail(error) };
    if (this.#queue.room > 0) this.ready.resolve(undefined);
    this.#work = Promise.resolve(sink.start?.(this.#controller)).catch(this.#controller.error);
  }

  get room() {
    return this.state === "errored" ? null : this.state === "closed" ? 0 : this.#queue.room;
  }

  /** @param {unknown} chunk */
  async write(chunk) {
    if (this.state !== "writable") return this.#refuse();
    const hadRoom = this.#queue.room > 0;
    this.#queue.push(chunk);
    if (hadRoom && this.#queue.room <= 0) this.ready = deferred();
    await this.#next(() => this.#sink.write?.(chunk, this.#controller));
    this.#queue.shift();
    if (this.#queue.room > 0) this.ready.resolve(undefined);
  }

  async close() {
    if (this.state !== "writable") return this.#refuse();
    this.state = "closing";
    this.ready.resolve(undefined);
    await this.#next(() => this.#sink.close?.());
    this.state = "closed";
    this.closed.resolve(undefined);
  }

  /** @param {unknown} reason */
  async abort(reason) {
    if (this.state === "closed" || this.state === "errored") return;
    this.#fail(reason);
    this.#aborter.abort(reason);
    await this.#work;
    await this.#sink.abort?.(reason);
  }

  /** The sink is given one thing at a time. @param {() => unknown} step */
  #next(step) {
    const done = this.#work.then(() => (this.state === "errored" ? this.closed.promise : step()));
    this.#work = done.catch(this.#controller.error);
    return done;
  }

  #refuse() {
    return this.state === "errored" ? this.closed.promise : Promise.reject(new TypeError("The stream is closed"));
  }

  /** @param {unknown} error */
  #fail(error) {
    if (this.state === "closed" || this.state === "errored") return;
    this.state = "errored";
    this.closed.reject(error);
    this.ready.reject(error);
    this.ready = this.closed;
  }
}

class Writer {
  /** @type {Inner | undefined} */
  #inner;

  /** @param {Inner} inner */
  constructor(inner) {
    this.#inner = unlocked(inner);
    inner.locked = true;
  }

  get desiredSize() {
    if (!this.#inner) throw released();
    return this.#inner.room;
  }

  get closed() {
    return this.#inner?.closed.promise ?? Promise.reject(released());
  }

  get ready() {
    return this.#inner?.ready.promise ?? Promise.reject(released());
  }

  /** @param {unknown} chunk */
  write(chunk) {
    return this.#inner?.write(chunk) ?? Promise.reject(released());
  }

  close() {
    return this.#inner?.close() ?? Promise.reject(released());
  }

  /** @param {unknown} [reason] */
  abort(reason) {
    return this.#inner?.abort(reason) ?? Promise.reject(released());
  }

  releaseLock() {
    if (this.#inner) this.#inner.locked = false;
    this.#inner = undefined;
  }
}

export class WritableStream {
  #inner;

  /** @param {UnderlyingSink} [sink] @param {QueuingStrategy} [strategy] */
  constructor(sink = {}, strategy) {
    this.#inner = new Inner(sink, strategy);
  }

  get locked() {
    return this.#inner.locked;
  }

  getWriter() {
    return new Writer(this.#inner);
  }

  async close() {
    await unlocked(this.#inner).close();
  }

  /** @param {unknown} [reason] */
  async abort(reason) {
    await unlocked(this.#inner).abort(reason);
  }

  get [Symbol.toStringTag]() {
    return "WritableStream";
  }
}

/** @param {Inner} inner */
function unlocked(inner) {
  if (inner.locked) throw new TypeError("The stream is locked to a writer");
  return inner;
}
