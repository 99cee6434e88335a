// https://url.spec.whatwg.org/#api. The `url` crate does the parsing.

import { native, utf8, wellFormed } from "./host.js";

const PARTS = "origin href protocol username password host hostname port pathname search hash".split(" ");
const HREF = PARTS.indexOf("href");
const SEARCH = PARTS.indexOf("search");

/** Gives `params` the pairs of a URL's query, and the way to write it back.
 * @type {(params: URLSearchParams, query: string, changed: (query: string) => void) => void} */
let attach;

export class URLSearchParams {
  /** @type {[string, string][]} */
  #pairs = [];
  /** @type {((query: string) => void) | undefined} */
  #changed;

  static {
    attach = (params, query, changed) => {
      params.#pairs = parseQuery(query);
      params.#changed = changed;
    };
  }

  /** @param {any} [init] */
  constructor(init = "") {
    if (typeof init !== "object" || init === null) {
      this.#pairs = parseQuery(wellFormed(init ?? ""));
      return;
    }
    for (const pair of init[Symbol.iterator] ? init : Object.entries(init)) {
      if (typeof pair === "string" || pair.length !== 2) throw new TypeError("A parameter is a name and a value");
      this.#pairs.push([wellFormed(pair[0]), wellFormed(pair[1])]);
    }
  }

  get size() {
    return this.#pairs.length;
  }

  /** @param {string} name @param {string} value */
  append(name, value) {
    this.#pairs.push([wellFormed(name), wellFormed(value)]);
    this.#update(this.#pairs);
  }

  /** @param {string} name @param {string} value */
  set(name, value) {
    const isNamed = matcher(name);
    const first = this.#pairs.find(isNamed);
    if (!first) return this.append(name, value);
    first[1] = wellFormed(value);
    this.#update(this.#pairs.filter((pair) => pair === first || !isNamed(pair)));
  }

  /** @param {string} name @param {string} [value] */
  delete(name, value) {
    const matches = matcher(name, value);
    this.#update(this.#pairs.filter((pair) => !matches(pair)));
  }

  sort() {
    this.#update(this.#pairs.sort(([a], [b]) => Number(a > b) - Number(a < b)));
  }

  /** @param {[string, string][]} pairs */
  #update(pairs) {
    this.#pairs = pairs;
    this.#changed?.(this.toString());
  }

  /** @param {string} name */
  get(name) {
    return this.#pairs.find(matcher(name))?.[1] ?? null;
  }

  /** @param {string} name */
  getAll(name) {
    return this.#pairs.filter(matcher(name)).map((pair) => pair[1]);
  }

  /** @param {string} name @param {string} [value] */
  has(name, value) {
    return this.#pairs.some(matcher(name, value));
  }

  /** @param {(value: string, name: string, params: URLSearchParams) => void} visit @param {unknown} [self] */
  forEach(visit, self) {
    for (const [name, value] of this.entries()) visit.call(self, value, name, this);
  }

  *entries() {
    for (let at = 0; at < this.#pairs.length; at++) yield [...this.#pairs[at]];
  }

  keys() {
    return this.entries().map((pair) => pair[0]);
  }

  values() {
    return this.entries().map((pair) => pair[1]);
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  toString() {
    return this.#pairs.map(([name, value]) => `${formEncode(name)}=${formEncode(value)}`).join("&");
  }

  get [Symbol.toStringTag]() {
    return "URLSearchParams";
  }
}

export class URL {
  #parts;
  /** @type {URLSearchParams | undefined} */
  #params;

  static {
    PARTS.forEach((part, at) => {
      Object.defineProperty(this.prototype, part, {
        configurable: true,
        enumerable: true,
        /** @this {URL} */
        get() {
          return this.#parts[at];
        },
        set: part === "origin" ? undefined : setter(part, at),
      });
    });

    /** @param {string} part @param {number} at */
    function setter(part, at) {
      /** @this {URL} @param {unknown} value */
      return function (value) {
        if (at === HREF) this.#parts = parse(value);
        else this.#edit(part, wellFormed(value));
        if (at === HREF || at === SEARCH) this.#readParams();
      };
    }
  }

  /** @param {unknown} input @param {unknown} [base] */
  constructor(input, base) {
    this.#parts = parse(input, base);
  }

  /** @param {unknown} input @param {unknown} [base] */
  static canParse(input, base) {
    return tryParse(input, base) !== undefined;
  }

  /** @param {unknown} input @param {unknown} [base] */
  static parse(input, base) {
    return URL.canParse(input, base) ? new URL(input, base) : null;
  }

  get searchParams() {
    if (!this.#params) {
      this.#params = new URLSearchParams();
      this.#readParams();
    }
    return this.#params;
  }

  #readParams() {
    if (this.#params) attach(this.#params, this.#parts[SEARCH], (query) => this.#edit("search", query));
  }

  /** A value that does not fit is ignored. @param {string} part @param {string} value */
  #edit(part, value) {
    this.#parts = native.editUrl(this.#parts[HREF], part, value) ?? this.#parts;
  }

  toString() {
    return this.#parts[HREF];
  }

  toJSON() {
    return this.#parts[HREF];
  }

  get [Symbol.toStringTag]() {
    return "URL";
  }
}

/** @param {string} text */
export function percentDecode(text) {
  const bytes = utf8(text);
  let length = 0;
  for (let at = 0; at < bytes.length; at++) {
    const digits = bytes[at] === 0x25 ? String.fromCharCode(bytes[at + 1], bytes[at + 2]) : "";
    const isEscape = digits !== "" && /^[\da-f]{2}$/i.test(digits);
    bytes[length++] = isEscape ? parseInt(digits, 16) : bytes[at];
    if (isEscape) at += 2;
  }
  return bytes.slice(0, length);
}

/** @param {unknown} input @param {unknown} [base] */
function tryParse(input, base) {
  return native.parseUrl(wellFormed(input), base === undefined ? undefined : wellFormed(base));
}

/** @param {unknown} input @param {unknown} [base] */
function parse(input, base) {
  const parts = tryParse(input, base);
  if (!parts) throw new TypeError(`Invalid URL: ${`${input}`.slice(0, 200)}`);
  return parts;
}

/** @param {string} name @param {string} [value] @returns {(pair: [string, string]) => boolean} */
function matcher(name, value) {
  const key = wellFormed(name);
  const wanted = value === undefined ? undefined : wellFormed(value);
  return (pair) => pair[0] === key && (wanted === undefined || pair[1] === wanted);
}

/** @param {string} query @returns {[string, string][]} */
function parseQuery(query) {
  const fields = query.replace(/^\?/, "").split("&").filter(Boolean);
  return fields.map((field) => {
    const equals = field.includes("=") ? field.indexOf("=") : field.length;
    return [formDecode(field.slice(0, equals)), formDecode(field.slice(equals + 1))];
  });
}

/** @param {string} text */
function formDecode(text) {
  const spaced = text.replaceAll("+", " ");
  try {
    return decodeURIComponent(spaced);
  } catch {
    // A stray `%` stays, and bytes that are not UTF-8 become U+FFFD.
    return native.decoder("utf-8", false, true)(percentDecode(spaced), true) ?? "";
  }
}

/** @param {string} text */
function formEncode(text) {
  const escape = (/** @type {string} */ found) =>
    found === "%20" ? "+" : `%${found.charCodeAt(0).toString(16).toUpperCase()}`;
  return encodeURIComponent(text).replace(/%20|[!'()~]/g, escape);
}
