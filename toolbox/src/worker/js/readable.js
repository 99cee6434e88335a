// https://streams.spec.whatwg.org/#rs. A byte stream is an ordinary one here: there is no BYOB reader.

/** @import { WritableStream } from "./writable.js" */
/** @typedef {{done: boolean, value: any}} Read */

/** @returns {PromiseWithResolvers<any>} */
export function deferred() {
  return Promise.withResolvers();
}

/** A queue of chunks, with the remaining capacity that its queuing strategy allows. */
export class Queue {
  /** @type {{chunk: any, size: number}[]} */
  #items = [];
  #measure;

  /** @param {QueuingStrategy | undefined} strategy @param {number} usualMark */
  constructor(strategy, usualMark) {
    this.room = Number(strategy?.highWaterMark ?? usualMark);
    if (!(this.room >= 0)) throw new RangeError("A high-water mark is a number from 0");
    this.#measure = strategy?.size ?? (() => 1);
  }

  get length() {
    return this.#items.length;
  }

  /** @param {unknown} chunk */
  push(chunk) {
    const size = Number(this.#measure(chunk));
    if (!(size >= 0 && size < Infinity)) throw new RangeError("A chunk's size is a finite number from 0");
    this.#items.push({ chunk, size });
    this.room -= size;
  }

  shift() {
    const [{ chunk, size }] = this.#items.splice(0, 1);
    this.room += size;
    return chunk;
  }
}

/** The state that a stream, its controller and its reader share. */
class Inner {
  /** @type {"readable" | "closed" | "errored"} */
  state = "readable";
  locked = false;
  disturbed = false;
  closed = deferred();
  /** @type {PromiseWithResolvers<Read>[]} */
  reads = [];
  #closing = false;
  /** Also true until `start` has finished. */
  #pulling = true;
  #pullAgain = true;
  #source;
  #queue;
  #controller;

  /** @param {any} source @param {QueuingStrategy | undefined} strategy */
  constructor(source, strategy) {
    this.#source = source;
    this.#queue = new Queue(strategy, source.type === "bytes" ? 0 : 1);
    const room = () => (this.state === "readable" ? this.#queue.room : this.state === "closed" ? 0 : null);
    this.#controller = {
      byobRequest: null,
      enqueue: (/** @type {unknown} */ chunk) => this.#enqueue(chunk),
      close: () => this.#close(),
      error: (/** @type {unknown} */ error) => this.#fail(error),
      get desiredSize() {
        return room();
      },
    };
    this.#pullAfter(source.start?.(this.#controller));
  }

  /** @returns {Promise<Read>} */
  read() {
    this.disturbed = true;
    if (this.state !== "readable") return this.closed.promise.then(() => ({ value: undefined, done: true }));
    const read = deferred();
    if (this.#queue.length > 0) read.resolve({ value: this.#queue.shift(), done: false });
    else this.reads.push(read);
    if (this.#closing && this.#queue.length === 0) this.#finish();
    this.#pull();
    return read.promise;
  }

  /** @param {unknown} reason */
  async cancel(reason) {
    this.disturbed = true;
    if (this.state !== "readable") return this.closed.promise;
    this.#finish();
    await this.#source.cancel?.(reason);
  }

  /** @param {unknown} chunk */
  #enqueue(chunk) {
    this.#checkOpen();
    const read = this.reads.shift();
    if (read) read.resolve({ value: chunk, done: false });
    else this.#queue.push(chunk);
    this.#pull();
  }

  #close() {
    this.#checkOpen();
    this.#closing = true;
    if (this.#queue.length === 0) this.#finish();
  }

  #checkOpen() {
    if (this.#closing || this.state !== "readable") throw new TypeError("The stream is closed");
  }

  #finish() {
    this.state = "closed";
    this.closed.resolve(undefined);
    for (const read of this.reads.splice(0)) read.resolve({ value: undefined, done: true });
  }

  /** @param {unknown} error */
  #fail(error) {
    if (this.state !== "readable") return;
    this.state = "errored";
    this.closed.reject(error);
    for (const read of this.reads.splice(0)) read.reject(error);
  }

  #pull() {
    if (this.state !== "readable" || this.#closing || (this.reads.length === 0 && this.#queue.room <= 0)) return;
    this.#pullAgain = this.#pulling;
    if (this.#pulling) return;
    this.#pulling = true;
    this.#pullAfter(Promise.try(() => this.#source.pull?.(this.#controller)));
  }

  /** @param {unknown} work */
  #pullAfter(work) {
    const resume = () => {
      this.#pulling = false;
      if (this.#pullAgain) this.#pull();
    };
    Promise.resolve(work).then(resume, (error) => this.#fail(error));
  }
}

class Reader {
  /** @type {Inner | undefined} */
  #inner;
  #closed = deferred();

  /** @param {Inner} inner */
  constructor(inner) {
    if (inner.locked) throw new TypeError("The stream is locked to a reader");
    inner.locked = true;
    inner.closed.promise.then(this.#closed.resolve, this.#closed.reject);
    this.#inner = inner;
  }

  get closed() {
    return this.#closed.promise;
  }

  read() {
    return this.#inner?.read() ?? Promise.reject(released());
  }

  /** @param {unknown} [reason] */
  cancel(reason) {
    return this.#inner?.cancel(reason) ?? Promise.reject(released());
  }

  releaseLock() {
    if (!this.#inner) return;
    for (const waiting of [this.#closed, ...this.#inner.reads.splice(0)]) waiting.reject(released());
    this.#inner.locked = false;
    this.#inner = undefined;
  }
}

export function released() {
  return new TypeError("The lock on the stream was released");
}

/** Whether it has been read from or cancelled. @type {(stream: ReadableStream) => boolean} */
export let isDisturbed;

export class ReadableStream {
  #inner;

  static {
    isDisturbed = (stream) => stream.#inner.disturbed;
  }

  /** @param {UnderlyingDefaultSource} [source] @param {QueuingStrategy} [strategy] */
  constructor(source = {}, strategy) {
    this.#inner = new Inner(source, strategy);
  }

  /** @param {any} iterable */
  static from(iterable) {
    const iterator = iterable[Symbol.asyncIterator]?.() ?? iterable[Symbol.iterator]();
    /** @type {UnderlyingDefaultSource} */
    const source = {
      async pull(controller) {
        const { done, value } = await iterator.next();
        if (done) controller.close();
        else controller.enqueue(await value);
      },
      cancel: (reason) => iterator.return?.(reason),
    };
    return new ReadableStream(source, { highWaterMark: 0 });
  }

  get locked() {
    return this.#inner.locked;
  }

  /** @param {{mode?: string}} [options] */
  getReader(options) {
    if (options?.mode !== undefined) throw new TypeError("The sandbox has only the default reader");
    return new Reader(this.#inner);
  }

  /** @param {unknown} [reason] */
  async cancel(reason) {
    if (this.locked) throw new TypeError("The stream is locked to a reader");
    await this.#inner.cancel(reason);
  }

  /** @param {{preventCancel?: boolean}} [options] */
  values(options) {
    const reader = this.getReader();
    let isOver = false;
    const end = () => {
      isOver = true;
      reader.releaseLock();
    };
    return {
      async next() {
        if (isOver) return { value: undefined, done: true };
        const read = await reader.read().catch((error) => {
          end();
          throw error;
        });
        if (read.done) end();
        return read;
      },
      async return(/** @type {unknown} */ value) {
        const cancelled = isOver || options?.preventCancel || reader.cancel(value);
        end();
        await cancelled;
        return { value, done: true };
      },
      [Symbol.asyncIterator]() {
        return this;
      },
    };
  }

  [Symbol.asyncIterator]() {
    return this.values();
  }

  /** @returns {ReadableStream[]} */
  tee() {
    const reader = this.getReader();
    /** The branches that are not cancelled. @type {Set<ReadableStreamDefaultController>} */
    const open = new Set();
    /** @type {unknown[]} */
    const reasons = [];
    /** @type {Promise<void> | undefined} */
    let reading;
    /** @param {Read} read */
    const share = ({ done, value }) => {
      reading = undefined;
      for (const controller of open) {
        if (done) controller.close();
        else controller.enqueue(value);
      }
      if (done) open.clear();
    };
    reader.closed.catch((error) => open.forEach((controller) => controller.error(error)));
    return [0, 1].map((side) => {
      /** @type {ReadableStreamDefaultController} */
      let mine;
      return new ReadableStream({
        start: (controller) => void open.add((mine = controller)),
        pull: () => (reading ??= reader.read().then(share)),
        async cancel(reason) {
          reasons[side] = reason;
          if (open.delete(mine) && open.size === 0) await reader.cancel(reasons);
        },
      });
    });
  }

  /** @param {{readable: ReadableStream, writable: WritableStream}} pair @param {StreamPipeOptions} [options] */
  pipeThrough({ readable, writable }, options) {
    if (this.locked || writable.locked) throw new TypeError("The stream is locked");
    // An error reaches the caller through `readable`.
    this.pipeTo(writable, options).catch(() => {});
    return readable;
  }

  /** @param {WritableStream} destination @param {StreamPipeOptions} [options] */
  async pipeTo(destination, { preventAbort, preventCancel, preventClose, signal } = {}) {
    if (destination.locked) throw new TypeError("The stream is locked to a writer");
    const reader = this.getReader();
    const writer = destination.getWriter();
    const stop = deferred();
    const onAbort = () => stop.reject(signal?.reason);
    signal?.addEventListener("abort", onAbort);
    writer.closed.catch(stop.reject);
    reader.closed.catch(stop.reject);
    try {
      if (signal?.aborted) throw signal.reason;
      await Promise.race([stop.promise, pump(reader, writer)]);
      if (!preventClose) await writer.close();
    } catch (error) {
      await Promise.allSettled([preventCancel || reader.cancel(error), preventAbort || writer.abort(error)]);
      throw error;
    } finally {
      signal?.removeEventListener("abort", onAbort);
      reader.releaseLock();
      writer.releaseLock();
    }
  }

  get [Symbol.toStringTag]() {
    return "ReadableStream";
  }
}

/** @param {Reader} reader @param {ReturnType<WritableStream["getWriter"]>} writer */
async function pump(reader, writer) {
  for (let read = await reader.read(); !read.done; read = await reader.read()) await writer.write(read.value);
}
