// Stored files: those of the input, reading them, and storing those of the result.

import { askParent } from "./fetch.js";
import { concat, group, toJson } from "./host.js";
import { Pieces, split } from "./pieces.js";

/** @import { Source } from "./pieces.js" */
/** @import { ReadableStream } from "./readable.js" */
/** @typedef {{id: string, name: string, contentType: string, size: number}} Facts */

/** A file up to this size is also in the result as base64. */
const INLINE_BYTES = 8 << 10;

const CHUNK_BYTES = 512 << 10;

/** @type {WeakMap<object, Pieces>} */
const streamed = new WeakMap();

/** `ctx.file`. @param {Facts[]} known @param {any} id */
export function inputFile(known, id) {
  const wanted = `${id?.fileId ?? id}`.trim().toLowerCase();
  const facts = known.find((file) => file.id === wanted);
  if (!facts) {
    throw new TypeError(`ctx.file takes the id of one of this agent's files that is in the input, and ${wanted.slice(0, 64)} is none. A file lasts 24 hours`);
  }
  return new (group("blob").File)([Pieces.ofFile(facts.id, facts.size)], facts.name || "file", { type: facts.contentType });
}

/** Brings the bytes into the heap. @param {Pieces} pieces */
export async function load(pieces) {
  const chunks = [];
  for (const piece of pieces.list) {
    chunks.push(piece instanceof Uint8Array ? piece : await (await askParent({ read: { ...piece, at: 0 } })).bytes());
  }
  return concat(chunks);
}

/** A stream that loads a chunk only when one is read. @param {Pieces} pieces */
export function streamOf(pieces) {
  let at = 0;
  /** @param {ReadableStreamDefaultController} controller */
  const pull = async (controller) => {
    if (at >= pieces.length) controller.close();
    else controller.enqueue(await load(pieces.subarray(at, (at += CHUNK_BYTES))));
  };
  const stream = new (group("streams").ReadableStream)({ pull }, { highWaterMark: 0 });
  streamed.set(stream, pieces);
  return stream;
}

/** Uses up a stream that nobody has read from, without loading it, if it is one of these. @param {ReadableStream} stream */
export function takeStreamed(stream) {
  const pieces = streamed.get(stream);
  if (pieces) void stream.getReader().cancel();
  return pieces;
}

/** Stores a file for the agent, and gives what stands for it. @param {Source} source @param {string} contentType */
export async function keep(source, contentType, name = "") {
  const isInline = source.length <= INLINE_BYTES;
  const { bytes, files } = split(source);
  const kept = await (await askParent({ keep: { files, name, contentType, isInline } }, bytes)).json();
  const described = kept ?? { contentType, size: source.length };
  return isInline ? { ...described, base64: (source instanceof Pieces ? await load(source) : source).toBase64() } : described;
}

/** The value's JSON, with a stored file in the place of each `Blob`. @param {unknown} value */
export async function jsonWithFiles(value) {
  const { Blob, File, bytesIn } = group("blob");
  /** @type {Map<import("./blob.js").Blob, unknown>} */
  const kept = new Map();
  const json = toJson(value, (_key, item) => (item instanceof Blob ? void kept.set(item, null) : item));
  if (kept.size === 0) return json;
  for (const blob of kept.keys()) kept.set(blob, await keep(bytesIn(blob), blob.type, blob instanceof File ? blob.name : ""));
  return toJson(value, (_key, item) => kept.get(item) ?? item);
}

/**
 * A reply's file name, from its header (RFC 6266) or else from the end of its path.
 * @param {import("./fetch.js").Response} response
 */
export function nameOf({ headers, url }) {
  const disposition = headers.get("content-disposition") ?? "";
  const extended = /;\s*filename\*\s*=\s*"?utf-8'[^']*'([^;"]+)/i.exec(disposition)?.[1];
  const plain = /;\s*filename\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^;]+))/i.exec(disposition);
  if (plain && !extended) return plain[1]?.replace(/\\(["\\])/g, "$1") ?? plain[2];
  const encoded = extended ?? /^[^?#]*\/\/[^?#]*\/([^/?#]+\.\w{1,8})(?:[?#]|$)/.exec(url)?.[1] ?? "";
  try {
    return decodeURIComponent(encoded);
  } catch {
    return encoded;
  }
}
