// Exports the readable and writable streams, and defines `TransformStream`. https://streams.spec.whatwg.org/#ts

import { deferred, ReadableStream } from "./readable.js";
import { WritableStream } from "./writable.js";

export { isDisturbed } from "./readable.js";
export { ReadableStream, WritableStream };

export class TransformStream {
  /** @param {Transformer} [transformer] @param {QueuingStrategy} [writing] @param {QueuingStrategy} [reading] */
  constructor(transformer = {}, writing, reading) {
    /** @type {ReadableStreamDefaultController} */
    let output;
    /** @type {WritableStreamDefaultController} */
    let input;
    /** This promise is pending until the reader asks for a chunk. */
    let wanted = deferred();
    let isWanted = false;
    const want = () => {
      isWanted = true;
      wanted.resolve(undefined);
    };
    const stopInput = (/** @type {unknown} */ error) => {
      input.error(error);
      want();
    };
    /** @type {TransformStreamDefaultController} */
    const controller = {
      get desiredSize() {
        return output.desiredSize;
      },
      enqueue(chunk) {
        // This is reset before the chunk is queued, because queuing it may trigger the next pull at once.
        if (isWanted && (output.desiredSize ?? 0) <= 1) {
          isWanted = false;
          wanted = deferred();
        }
        output.enqueue(chunk);
      },
      error(error) {
        output.error(error);
        stopInput(error);
      },
      terminate() {
        output.close();
        stopInput(new TypeError("The stream was terminated"));
      },
    };
    const guarded = (/** @type {() => unknown} */ step) =>
      Promise.try(step).catch((error) => {
        controller.error(error);
        throw error;
      });
    const started = deferred();
    this.readable = new ReadableStream(
      { start: (given) => void (output = given), pull: want, cancel: stopInput },
      { highWaterMark: reading?.highWaterMark ?? 0, size: reading?.size },
    );
    this.writable = new WritableStream(
      {
        start(given) {
          input = given;
          return started.promise;
        },
        async write(chunk) {
          await wanted.promise;
          await guarded(() => (transformer.transform ? transformer.transform(chunk, controller) : controller.enqueue(chunk)));
        },
        async close() {
          await guarded(() => transformer.flush?.(controller));
          // It throws if `flush` terminated the stream, which is then closed already.
          await Promise.try(() => output.close()).catch(() => {});
        },
        abort: (reason) => output.error(reason),
      },
      writing,
    );
    started.resolve(guarded(() => transformer.start?.(controller)));
  }

  get [Symbol.toStringTag]() {
    return "TransformStream";
  }
}

export class CountQueuingStrategy {
  size = () => 1;

  /** @param {QueuingStrategyInit} init */
  constructor({ highWaterMark }) {
    this.highWaterMark = highWaterMark;
  }
}

export class ByteLengthQueuingStrategy {
  size = (/** @type {ArrayBufferView} */ chunk) => chunk.byteLength;

  /** @param {QueuingStrategyInit} init */
  constructor({ highWaterMark }) {
    this.highWaterMark = highWaterMark;
  }
}

/** A stream of one chunk. @param {Uint8Array} bytes */
export function streamOf(bytes) {
  return ReadableStream.from(bytes.length > 0 ? [bytes] : []);
}
