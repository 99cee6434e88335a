// https://w3c.github.io/FileAPI/

import { group, native, utf8, viewOf, wellFormed } from "./host.js";
import { join, Pieces } from "./pieces.js";

/** A blob's own bytes, not a copy. @type {(blob: Blob) => import("./pieces.js").Source} */
export let bytesIn;

export class Blob {
  /** @type {import("./pieces.js").Source} */
  #bytes;
  #type;

  static {
    bytesIn = (blob) => blob.#bytes;
  }

  /** @param {Iterable<unknown>} [parts] @param {BlobPropertyBag} [options] */
  constructor(parts = [], options) {
    if (typeof parts !== "object" || !parts?.[Symbol.iterator]) throw new TypeError("A Blob is made from a list of parts");
    const sourceOf = (/** @type {unknown} */ part) => (part instanceof Pieces ? part : (viewOf(part) ?? utf8(part)));
    this.#bytes = join(Array.from(parts, (part) => (part instanceof Blob ? part.#bytes : sourceOf(part))));
    const type = `${options?.type ?? ""}`;
    this.#type = /^[ -~]*$/.test(type) ? type.toLowerCase() : "";
  }

  get size() {
    return this.#bytes.length;
  }

  get type() {
    return this.#type;
  }

  /** @param {number} [start] @param {number} [end] @param {string} [type] */
  slice(start, end, type) {
    return new Blob([this.#bytes.subarray(start, end)], { type });
  }

  async bytes() {
    return this.#bytes instanceof Pieces ? group("files").load(this.#bytes) : this.#bytes.slice();
  }

  async arrayBuffer() {
    return (await this.bytes()).buffer;
  }

  async text() {
    return native.decode(this.#bytes instanceof Pieces ? await this.bytes() : this.#bytes, "utf-8");
  }

  stream() {
    return this.#bytes instanceof Pieces ? group("files").streamOf(this.#bytes) : group("streams").streamOf(this.#bytes.slice());
  }

  get [Symbol.toStringTag]() {
    return "Blob";
  }
}

export class File extends Blob {
  #name;
  #lastModified;

  /** @param {Iterable<unknown>} parts @param {string} name @param {FilePropertyBag} [options] */
  constructor(parts, name, options) {
    if (arguments.length < 2) throw new TypeError("A File needs its parts and a name");
    super(parts, options);
    this.#name = wellFormed(name);
    this.#lastModified = Number(options?.lastModified ?? Date.now());
  }

  get name() {
    return this.#name;
  }

  get lastModified() {
    return this.#lastModified;
  }

  get [Symbol.toStringTag]() {
    return "File";
  }
}
