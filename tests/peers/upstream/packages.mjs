// Loads the packages of the npm set whose folder is the script's first argument.

import { createRequire } from "node:module";
import { join } from "node:path";
import process from "node:process";
import { pathToFileURL } from "node:url";

const require = createRequire(join(process.argv[2], "package.json"));

/** @param {string} name */
export function load(name) {
  return import(pathToFileURL(require.resolve(name)).href);
}
