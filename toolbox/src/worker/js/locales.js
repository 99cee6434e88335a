// Checks the locale and the options of an `Intl` call. The sandbox has little locale data, and throws for the rest.

/** The first of the locales asked for that is among `known`. @param {unknown} locales @param {string[]} known */
export function pickLocale(locales, known) {
  const wanted = [locales ?? []].flat().map(String);
  if (wanted.length === 0) return "en-US";
  const [found] = wanted.flatMap((tag) => knownAs(tag, known) ?? []);
  if (found) return found;
  throw new RangeError(`The sandbox has no data for the locale "${wanted.join(", ")}". It has ${known.join(", ")}`);
}

/** @param {string} tag @param {string[]} known */
export function knownAs(tag, known) {
  const name = tag.toLowerCase();
  const full = name === "en" || name === "default" ? "en-us" : name === "sv" ? "sv-se" : name;
  return known.find((locale) => locale.toLowerCase() === full);
}

/**
 * The options that were given. One with a value that is not listed for it throws.
 * @param {any} options @param {Record<string, unknown[]>} allowed @returns {Record<string, any>}
 */
export function readOptions(options, allowed) {
  /** @type {Record<string, unknown>} */
  const read = {};
  for (const [name, values] of Object.entries(allowed)) {
    const value = options?.[name];
    if (value === undefined) continue;
    if (!values.includes(value)) throw unsupported(`${name}: ${JSON.stringify(value)}`);
    read[name] = value;
  }
  return read;
}

/** @param {string} what */
export function unsupported(what) {
  return new RangeError(`The sandbox does not support ${what}`);
}

export const ENGLISH = ["en-US", "en-GB", "en-CA"];
