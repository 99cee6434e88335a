// `Request` and the global `fetch`, which only packages need.

import { Body, contentOf } from "./body.js";
import { checkMethod, checkOptions, parseUrl, received, send } from "./fetch.js";
import { Headers } from "./headers.js";
import { group } from "./host.js";

export class Request extends Body {
  /** @type {string} */
  #url;
  #method;
  /** @type {any} */
  #signal;
  /** @type {string} */
  #redirect;

  /** @param {unknown} input @param {any} [init] */
  constructor(input, init) {
    const from = input instanceof Request ? input : undefined;
    const url = from ? from.#url : parseUrl(input);
    const method = checkMethod(init?.method ?? from?.method, init?.body ?? (from && contentOf(from)));
    const inherited = init?.body == null && from ? contentOf(from) : null;
    super(inherited ? inherited.move() : init?.body, new Headers(init?.headers ?? from?.headers));
    this.#url = url;
    this.#method = method;
    this.#signal = init?.signal === undefined && from ? from.#signal : init?.signal;
    this.#redirect = checkOptions(init) ?? from?.redirect ?? "follow";
  }

  get url() {
    return this.#url;
  }

  get method() {
    return this.#method;
  }

  get redirect() {
    return this.#redirect;
  }

  get signal() {
    return (this.#signal ??= new (group("events").AbortController)().signal);
  }

  clone() {
    return new Request(this, { body: contentOf(this)?.clone() });
  }

  get [Symbol.toStringTag]() {
    return "Request";
  }
}

/** @param {unknown} input @param {any} [init] */
export async function fetch(input, init) {
  const from = input instanceof Request ? input : undefined;
  if (/^\s*data:/i.test(from?.url ?? `${input}`)) return fetchData(new Request(input, init));
  return send(init?.method ?? from?.method, () => {
    const request = new Request(input, init);
    const { url, method, headers, redirect } = request;
    const signal = from ? request.signal : init?.signal;
    return { target: { url }, method, headers, content: contentOf(request), signal, redirect };
  });
}

/** @param {Request} request */
function fetchData({ url, signal }) {
  if (signal.aborted) throw signal.reason;
  const { type, bytes } = group("data-url").parseDataUrl(url);
  return received({ status: 200, headers: [["content-type", type]], url }, bytes);
}
