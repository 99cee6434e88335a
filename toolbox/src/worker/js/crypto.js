// Random values, digests and HMAC. A module holds no vendor key, so it has little use for more.
// https://w3c.github.io/webcrypto/

import { bytesOf, freshIds, native } from "./host.js";

/** @type {WeakMap<CryptoKey, import("./host.js").Bytes>} */
const secrets = new WeakMap();

export class CryptoKey {
  type = "secret";

  /** @param {{name: string, hash: {name: string}, length: number}} algorithm @param {boolean} extractable @param {string[]} usages */
  constructor(algorithm, extractable, usages) {
    this.algorithm = algorithm;
    this.extractable = extractable;
    this.usages = usages;
  }
}

const subtle = {
  /** @param {unknown} algorithm @param {unknown} data */
  async digest(algorithm, data) {
    return native.digest(oneOf(HASHES, algorithm), bytesOf(data), undefined).buffer;
  },

  /** @param {string} format @param {unknown} data @param {any} algorithm @param {boolean} extractable @param {string[]} usages */
  async importKey(format, data, algorithm, extractable, usages) {
    oneOf(["RAW"], format);
    const name = oneOf(["HMAC"], algorithm);
    const hash = { name: oneOf(HASHES, algorithm.hash) };
    const secret = bytesOf(data).slice();
    if (secret.length === 0) throw new DOMException("The key is empty", "DataError");
    const key = new CryptoKey({ name, hash, length: secret.length * 8 }, Boolean(extractable), [...usages]);
    secrets.set(key, secret);
    return key;
  },

  /** @param {string} format @param {CryptoKey} key */
  async exportKey(format, key) {
    oneOf(["RAW"], format);
    return secretOf(key, key.extractable, "export").slice().buffer;
  },

  /** @param {unknown} algorithm @param {CryptoKey} key @param {unknown} data */
  async sign(algorithm, key, data) {
    return hmac(algorithm, key, "sign", data).buffer;
  },

  /** @param {unknown} algorithm @param {CryptoKey} key @param {unknown} signature @param {unknown} data */
  async verify(algorithm, key, signature, data) {
    const expected = hmac(algorithm, key, "verify", data);
    const given = bytesOf(signature);
    return expected.reduce((differs, byte, at) => differs | (byte ^ given[at]), expected.length ^ given.length) === 0;
  },
};

export const crypto = {
  subtle,

  /** @param {ArrayBufferView} array */
  getRandomValues(array) {
    if (!/(Int|Uint)\d+(Clamped)?Array]$/.test(Object.prototype.toString.call(array))) {
      throw new DOMException("Only an array of integers can be filled", "TypeMismatchError");
    }
    if (array.byteLength > 65536) throw new DOMException("At most 65536 bytes at a time", "QuotaExceededError");
    bytesOf(array).set(native.random(array.byteLength));
    return array;
  },

  randomUUID() {
    const bytes = native.random(16);
    bytes[6] = (bytes[6] & 0x0f) | 0x40;
    bytes[8] = (bytes[8] & 0x3f) | 0x80;
    const id = bytes.toHex().replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
    if (freshIds.push(id) > 8) freshIds.shift();
    return id;
  },
};

const HASHES = ["SHA-1", "SHA-256", "SHA-384", "SHA-512"];

/** @param {string[]} supported @param {any} algorithm A name, or an object with one. */
function oneOf(supported, algorithm) {
  const name = `${algorithm?.name ?? algorithm}`.toUpperCase();
  if (supported.includes(name)) return name;
  throw new DOMException(`The sandbox has ${supported.join(", ")}, not ${name}`, "NotSupportedError");
}

/** @param {CryptoKey} key @param {boolean} isAllowed @param {string} use */
function secretOf(key, isAllowed, use) {
  const secret = secrets.get(key);
  if (!secret || !isAllowed) throw new DOMException(`The key does not allow ${use}`, "InvalidAccessError");
  return secret;
}

/** @param {unknown} algorithm @param {CryptoKey} key @param {string} use @param {unknown} data */
function hmac(algorithm, key, use, data) {
  oneOf(["HMAC"], algorithm);
  return native.digest(oneOf(HASHES, key.algorithm.hash), bytesOf(data), secretOf(key, key.usages.includes(use), use));
}
