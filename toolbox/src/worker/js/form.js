// `FormData`, and its bodies in both directions (RFC 7578).

import { concat, group, native, utf8, wellFormed } from "./host.js";
import { join } from "./pieces.js";

/** @import { Bytes } from "./host.js" */
/** @typedef {[string, string | import("./blob.js").File]} Entry */

const { Blob, File, bytesIn } = group("blob");

export class FormData {
  /** @type {Entry[]} */
  #entries = [];

  /** @param {string} name @param {unknown} value @param {string} [filename] */
  append(name, value, filename) {
    this.#entries.push(toEntry(name, value, filename));
  }

  /** @param {string} name @param {unknown} value @param {string} [filename] */
  set(name, value, filename) {
    const entry = toEntry(name, value, filename);
    const at = this.#entries.findIndex(([key]) => key === entry[0]);
    this.delete(name);
    this.#entries.splice(at < 0 ? this.#entries.length : at, 0, entry);
  }

  /** @param {string} name */
  delete(name) {
    this.#entries = this.#entries.filter(([key]) => key !== wellFormed(name));
  }

  /** @param {string} name */
  get(name) {
    return this.getAll(name)[0] ?? null;
  }

  /** @param {string} name */
  getAll(name) {
    return this.#entries.filter(([key]) => key === wellFormed(name)).map((entry) => entry[1]);
  }

  /** @param {string} name */
  has(name) {
    return this.get(name) !== null;
  }

  /** @param {(value: Entry[1], name: string, form: FormData) => void} visit @param {unknown} [self] */
  forEach(visit, self) {
    for (const [name, value] of this.entries()) visit.call(self, value, name, this);
  }

  /** @returns {Generator<Entry>} */
  *entries() {
    for (let at = 0; at < this.#entries.length; at++) yield [...this.#entries[at]];
  }

  keys() {
    return this.entries().map((entry) => entry[0]);
  }

  values() {
    return this.entries().map((entry) => entry[1]);
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  get [Symbol.toStringTag]() {
    return "FormData";
  }
}

/** The body and its content type. @param {FormData} form @returns {[import("./pieces.js").Source, string]} */
export function encodeForm(form) {
  const boundary = `----GraftFormBoundary${native.random(12).toHex()}`;
  const withCrlf = (/** @type {string} */ text) => text.replace(/\r\n?|\n/g, "\r\n");
  const quoted = (/** @type {string} */ text) => `"${text.replace(/[\r\n"]/g, encodeURIComponent)}"`;
  const chunks = [];
  for (const [name, value] of form) {
    const start = `--${boundary}\r\nContent-Disposition: form-data; name=${quoted(withCrlf(name))}`;
    if (typeof value === "string") {
      chunks.push(utf8(`${start}\r\n\r\n${withCrlf(value)}\r\n`));
    } else {
      const type = value.type || "application/octet-stream";
      const head = `${start}; filename=${quoted(value.name)}\r\nContent-Type: ${type}\r\n\r\n`;
      chunks.push(utf8(head), bytesIn(value), utf8("\r\n"));
    }
  }
  chunks.push(utf8(`--${boundary}--\r\n`));
  return [join(chunks), `multipart/form-data; boundary=${boundary}`];
}

/** @param {Bytes} bytes @param {string} type */
export function parseForm(bytes, type) {
  const form = new FormData();
  const boundary = /^multipart\/form-data\s*;/i.test(type) && parameter(type, "boundary");
  if (boundary) {
    for (const part of partsOf(bytes, boundary)) appendPart(form, part);
  } else if (/^application\/x-www-form-urlencoded\b/i.test(type)) {
    const params = new (group("url").URLSearchParams)(native.decode(bytes, "utf-8"));
    for (const [name, value] of params) form.append(name, value);
  } else {
    throw new TypeError(`A body of type "${type}" is not a form`);
  }
  return form;
}

/** @param {unknown} name @param {unknown} value @param {string} [filename] @returns {Entry} */
function toEntry(name, value, filename) {
  if (!(value instanceof Blob)) {
    if (filename !== undefined) throw new TypeError("Only a Blob can have a file name: wrap the value in new Blob([value])");
    return [wellFormed(name), wellFormed(value)];
  }
  if (value instanceof File && filename === undefined) return [wellFormed(name), value];
  return [wellFormed(name), new File([value], filename ?? "blob", value)];
}

/** @param {Bytes} body @param {string} boundary */
function* partsOf(body, boundary) {
  // A delimiter starts with a line break, which the first one may lack.
  const bytes = concat([utf8("\r\n"), body]);
  const delimiter = utf8(`\r\n--${boundary}`);
  for (let at = find(bytes, delimiter, 0); ; ) {
    const start = at + delimiter.length;
    if (bytes[start] === 0x2d && bytes[start + 1] === 0x2d) return;
    at = find(bytes, delimiter, start);
    yield bytes.subarray(start, at);
  }
}

/** @param {FormData} form @param {Bytes} part */
function appendPart(form, part) {
  const split = find(part, utf8("\r\n\r\n"), 0);
  const head = native.decode(part.subarray(0, split), "utf-8");
  const body = part.subarray(split + 4);
  const disposition = /^content-disposition:(.*)/im.exec(head)?.[1] ?? "";
  const type = /^content-type:(.*)/im.exec(head)?.[1].trim() ?? "text/plain";
  const [name, filename] = ["name", "filename"].map((key) =>
    parameter(disposition, key)?.replace(/%0A|%0D|%22/g, decodeURIComponent),
  );
  if (name === undefined) throw new TypeError("A part of the form has no name");
  const text = () => native.decode(body, parameter(type, "charset") ?? "utf-8");
  form.append(name, filename === undefined ? text() : new File([body], filename, { type }));
}

/** @param {string} header @param {string} name */
function parameter(header, name) {
  for (const [, key, quoted, bare] of header.matchAll(/;\s*([\w*-]+)=(?:"([^"]*)"|([^;\s]*))/g)) {
    if (key.toLowerCase() === name) return quoted ?? bare;
  }
  return undefined;
}

/** @param {Bytes} bytes @param {Bytes} wanted @param {number} from */
function find(bytes, wanted, from) {
  for (let at = bytes.indexOf(wanted[0], from); at >= 0; at = bytes.indexOf(wanted[0], at + 1)) {
    if (wanted.every((byte, offset) => bytes[at + offset] === byte)) return at;
  }
  throw new TypeError("The multipart body is cut short or malformed");
}
