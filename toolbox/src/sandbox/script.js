// Gives a script its `call`, and returns its value with what it logged. The server takes each fetch for one call.

const LOG_LENGTH = 2000;

/** @param {unknown} _input @param {{fetch: (path: string, init: object) => Promise<Response>}} context */
export default async function (_input, { fetch: send }) {
  /** @param {unknown} tool @param {unknown} [input] @param {unknown} [options] */
  async function call(tool, input, options) {
    // The error is made first, so that its stack has the line of the call.
    const error = new Error();
    const reply = await send("/", { method: "POST", body: JSON.stringify({ tool, input, options }) });
    const { value, headers, note, stop } = await reply.json();
    if (stop) throw Object.assign(error, stop, { message: `${tool}: ${stop.message}` });
    if (typeof value !== "object" || value === null) return value;
    for (const [name, fact] of Object.entries({ $headers: headers, $note: note })) {
      if (!Object.hasOwn(value, name)) Object.defineProperty(value, name, { value: fact });
    }
    return value;
  }

  let logs = "";
  const show = (/** @type {unknown} */ it) => (typeof it === "object" && !(it instanceof Error) ? JSON.stringify(it) : String(it));
  for (const name of /** @type {const} */ (["log", "info", "warn", "error", "debug"])) {
    const log = console[name];
    console[name] = (...values) => {
      log(...values);
      try {
        logs = `${logs}${values.map(show).join(" ")}\n`.slice(-LOG_LENGTH);
      } catch {
        logs += "[a value that JSON cannot hold]\n";
      }
    };
  }
  globalThis.fetch = () => {
    throw new TypeError("A script has no fetch. Use call(tool, input), with a tool from find_tool");
  };

  const { default: script } = await import(/** @type {string} */ ("script"));
  const value = await script(call);
  return { value, logs };
}
