// What `Request` and `Response` share. https://fetch.spec.whatwg.org/#body-mixin

import { bytesOf, concat, fromJson, group, loaded, native, utf8, viewOf } from "./host.js";
import { Pieces } from "./pieces.js";

/** @import { Bytes } from "./host.js" */
/** @import { Headers } from "./headers.js" */
/** @import { Source } from "./pieces.js" */
/** @import { ReadableStream } from "./readable.js" */

/** A body's bytes. They become a stream only if someone asks for one. */
export class Content {
  #source;
  #taken = false;

  /** @param {Source | ReadableStream} source */
  constructor(source) {
    this.#source = source;
  }

  /**
   * Takes any `BodyInit`, and gives `headers` its type if they have none.
   * @param {any} body @param {Headers} headers
   */
  static from(body, headers) {
    if (body == null) return null;
    if (body instanceof Content) return body;
    const [source, type] = extract(body);
    if (type && !headers.has("content-type")) headers.append("content-type", type);
    return new Content(source);
  }

  get used() {
    return isWhole(this.#source) ? this.#taken : group("streams").isDisturbed(this.#source);
  }

  get stream() {
    if (isWhole(this.#source)) {
      this.#source = this.#source instanceof Pieces ? group("files").streamOf(this.#source) : group("streams").streamOf(this.#source);
      if (this.#taken) void this.#source.getReader().cancel();
    }
    return this.#source;
  }

  /** Reads the bytes synchronously where possible, so that a parse error has the caller in its stack. */
  take() {
    this.#checkUnused();
    this.#taken = true;
    return isWhole(this.#source) ? this.#source : (loaded.files?.takeStreamed(this.#source) ?? drain(this.#source));
  }

  /** Leaves this used, and gives its bytes to another. */
  move() {
    if (this.used) throw new TypeError("The body has already been read");
    if (!(this.#source instanceof Pieces)) return new Content(this.stream.pipeThrough(new (group("streams").TransformStream)()));
    this.#taken = true;
    return new Content(this.#source);
  }

  clone() {
    this.#checkUnused();
    if (isWhole(this.#source)) return new Content(this.#source.slice());
    const [mine, other] = this.#source.tee();
    this.#source = mine;
    return new Content(other);
  }

  #checkUnused() {
    if (this.used || (!isWhole(this.#source) && this.#source.locked)) {
      throw new TypeError("The body has already been read");
    }
  }
}

/** @param {unknown} source @returns {source is Source} */
export function isWhole(source) {
  return source instanceof Uint8Array || source instanceof Pieces;
}

/** Whether a body was read as text although some of its bytes are not valid in its charset. */
export let replacedBytes = false;

/** @param {string} contentType */
export function charsetOf(contentType) {
  return /;\s*charset\s*=\s*["']?([\w.:-]+)/i.exec(contentType)?.[1] ?? "utf-8";
}

/** @type {(body: Body) => Content | null} */
export let contentOf;

export class Body {
  #content;
  #headers;

  static {
    contentOf = (body) => body.#content;
  }

  /** @param {unknown} body @param {Headers} headers */
  constructor(body, headers) {
    this.#content = Content.from(body, headers);
    this.#headers = headers;
  }

  get headers() {
    return this.#headers;
  }

  get body() {
    return this.#content?.stream ?? null;
  }

  get bodyUsed() {
    return this.#content?.used ?? false;
  }

  bytes() {
    return this.#read((bytes) => bytes);
  }

  arrayBuffer() {
    return this.#read((bytes) => bytes.buffer);
  }

  text() {
    return this.#read((bytes) => this.#decode(bytes));
  }

  json() {
    return this.#read((bytes) => parse(this.#decode(bytes)));
  }

  async blob() {
    return new (group("blob").Blob)([(await this.#content?.take()) ?? ""], { type: this.#type });
  }

  formData() {
    return this.#read((bytes) => group("form").parseForm(bytes, this.#type));
  }

  get #type() {
    return this.#headers.get("content-type") ?? "";
  }

  /** The standard reads every body as UTF-8, which would garble a vendor that declares another charset. */
  #decode(/** @type {Bytes} */ bytes) {
    const charset = charsetOf(this.#type);
    const text = native.decodeExactly(bytes, charset);
    replacedBytes ||= text === undefined;
    return text ?? native.decode(bytes, charset);
  }

  /** @template T @param {(bytes: Bytes) => T} convert @returns {Promise<T>} */
  async #read(convert) {
    const bytes = this.#content?.take() ?? new Uint8Array(0);
    return convert(bytes instanceof Uint8Array ? bytes : await (bytes instanceof Pieces ? group("files").load(bytes) : bytes));
  }
}

/** @param {any} body @returns {[Source | ReadableStream, string?]} */
function extract(body) {
  if (typeof body !== "object") return [utf8(body), "text/plain;charset=UTF-8"];
  const bytes = viewOf(body);
  if (bytes) return [bytes.slice()];
  const { blob, form, streams, url } = loaded;
  if (url && body instanceof url.URLSearchParams) {
    return [utf8(body), "application/x-www-form-urlencoded;charset=UTF-8"];
  }
  if (form && body instanceof form.FormData) return form.encodeForm(body);
  if (blob && body instanceof blob.Blob) return [blob.bytesIn(body).slice(), body.type];
  if (streams && body instanceof streams.ReadableStream) return [body];
  if (body[Symbol.asyncIterator]) return [group("streams").ReadableStream.from(body)];
  // The standard would send the text "[object Object]" to the vendor.
  if (Array.isArray(body) || `${body}` === "[object Object]") {
    throw new TypeError("A body cannot be a plain object or an array: pass JSON.stringify(body)");
  }
  return extract(`${body}`);
}

/** @param {ReadableStream} stream */
async function drain(stream) {
  const reader = stream.getReader();
  const chunks = [];
  for (let next = await reader.read(); !next.done; next = await reader.read()) {
    chunks.push(typeof next.value === "string" ? utf8(next.value) : bytesOf(next.value));
  }
  return concat(chunks);
}

/** @param {string} text */
function parse(text) {
  try {
    return fromJson(text);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    const what = text === "" ? "is empty" : `begins ${JSON.stringify(text.slice(0, 80))}`;
    throw new SyntaxError(`The body is not JSON: it ${what}`, { cause: error });
  }
}
