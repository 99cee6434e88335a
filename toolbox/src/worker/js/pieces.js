// Content of which some is in stored files. Those bytes stay with the parent, which streams them.

import { concat } from "./host.js";

/** @import { Bytes } from "./host.js" */
/** @typedef {{file: string, start: number, length: number}} Stretch */
/** @typedef {Bytes | Pieces} Source */

/** It never changes, and has the methods of a `Uint8Array` that a `Blob` needs. */
export class Pieces {
  /** @param {(Bytes | Stretch)[]} list */
  constructor(list) {
    this.list = list;
    this.length = list.reduce((length, piece) => length + piece.length, 0);
  }

  /** @param {string} file @param {number} length */
  static ofFile(file, length) {
    return new Pieces([{ file, start: 0, length }]);
  }

  slice() {
    return this;
  }

  subarray(start = 0, end = this.length) {
    const place = (/** @type {number} */ at) => (at < 0 ? this.length + at : at);
    let [from, to] = [start, end].map((at) => place(Math.trunc(at) || 0));
    const kept = [];
    for (const piece of this.list) {
      const first = Math.max(from, 0);
      const last = Math.min(to, piece.length);
      if (first < last) {
        const isBytes = piece instanceof Uint8Array;
        kept.push(isBytes ? piece.subarray(first, last) : { ...piece, start: piece.start + first, length: last - first });
      }
      from -= piece.length;
      to -= piece.length;
    }
    return new Pieces(kept);
  }
}

/** A copy of these, one after another. @param {Source[]} sources @returns {Source} */
export function join(sources) {
  if (sources.every((source) => source instanceof Uint8Array)) return concat(sources);
  return new Pieces(sources.flatMap((source) => (source instanceof Pieces ? source.list : [source.slice()])));
}

/** The form in which the parent takes a body: its own bytes, and where files go between them. @param {Source} source */
export function split(source) {
  if (source instanceof Uint8Array) return { bytes: source, files: [] };
  const chunks = [];
  const files = [];
  let at = 0;
  for (const piece of source.list) {
    if (piece instanceof Uint8Array) {
      chunks.push(piece);
      at += piece.length;
    } else {
      files.push({ ...piece, at });
    }
  }
  return { bytes: concat(chunks), files };
}
