// Reads an OpenAPI document without Graft, and prints cases for its tools: node openapi-cases.mjs DOCUMENT TOOLS.json
// They are the vendor's examples of requests, a seeded sample of inputs, and the sample's document for Prism.

import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, resolve } from "node:path";

/** @typedef {Record<string, any>} Json */

const require = createRequire(`${process.env.GRAFT_TEST_PEERS}/npm/openapi/`);
const yaml = require("js-yaml");
// The usual schema would turn dates into objects.
const YAML = new yaml.Schema({ include: [yaml.CORE_SCHEMA], implicit: [require("js-yaml/lib/js-yaml/type/merge")] });
const SAMPLE = 20;
const [first, toolsFile] = process.argv.slice(2);
const files = new Map();
const root = read(first);
const tools = JSON.parse(readFileSync(toolsFile, "utf8"));

/** A file, with the full path in each of its references. @param {string} file @returns {Json} */
function read(file) {
  if (!files.has(file)) {
    const text = readFileSync(file, "utf8");
    const json = file.endsWith(".json") ? text : JSON.stringify(yaml.load(text, { json: true, schema: YAML }));
    const inFull = (/** @type {string} */ to) => (to.startsWith("#") ? file + to : resolve(dirname(file), to));
    files.set(file, JSON.parse(json, (key, value) => (key === "$ref" && typeof value === "string" ? inFull(value) : value)));
  }
  return files.get(file);
}

/** @param {any} node @returns {any} */
function follow(node) {
  if (typeof node?.$ref !== "string") return node;
  const [file, pointer = ""] = node.$ref.split("#");
  const steps = pointer.split("/").slice(1).map((step) => decodeURIComponent(step).replaceAll("~1", "/").replaceAll("~0", "~"));
  return follow(steps.reduce((outer, step) => outer[step], read(file)));
}

/** A tool's operation, with its parameters and the body in the format that the tool sends. @param {Json} tool */
function describe(tool) {
  const item = follow(root.paths[tool.path]);
  const operation = follow(item[tool.method.toLowerCase()]);
  const listed = [...(item.parameters ?? []), ...(operation.parameters ?? [])].map(follow);
  const all = [...new Map(listed.map((it) => [`${it.in} ${it.name}`, it])).values()];
  // The connection supplies these.
  const declared = all.filter((it) => it.name !== "Authorization" && !(it.name === "token" && /^Authentication/.test(it.description)));
  const fields = tool.inputSchema.properties;
  const fieldOf = (/** @type {Json} */ { name, in: place }) =>
    Object.keys(fields).find((field) => fields[field].description?.startsWith(`The ${place.replace("Data", "")} parameter \`${name}\``)) ??
    name.split(/\W+/).filter(Boolean).join("_");
  const parameters = declared.filter((it) => it.in !== "body" && fieldOf(it) in fields).map((it) => ({ ...it, field: fieldOf(it) }));
  const content = follow(operation.requestBody)?.content ?? {};
  const rank = (/** @type {string} */ type) => [/^application\/json/, /json/, /urlencoded/, /form-data/, /./].findIndex((it) => it.test(type));
  const [type] = Object.keys(content).sort((a, b) => rank(a) - rank(b));
  const body = tool.method === "GET" ? undefined : (content[type] ?? declared.find((it) => it.in === "body"));
  const own = Object.keys(fields).filter((name) => parameters.every((it) => it.field !== name));
  const isWhole = own.join() === "body" && (!merged(body?.schema).properties?.body || "body" in (fields.body.properties ?? {}));
  // A form's fields are named as parameters are.
  const spread = (/** @type {Json} */ value) =>
    Object.fromEntries(Object.entries(value).map(([name, inner]) => [name in fields ? name : fieldOf({ name, in: "form" }), inner]));
  return { operation, declared, parameters, body, isWhole, spread, type, fields };
}

/** @param {Json | undefined} owner @returns {any[]} */
function examplesOf(owner) {
  const named = Object.values(follow(owner?.examples) ?? {}).map((example) => follow(example)?.value);
  return [owner?.example, owner?.schema?.example, ...named].filter((example) => example != null);
}

/** @param {Json} tool */
function examples(tool) {
  const { parameters, body, isWhole, spread, fields } = describe(tool);
  const { operation } = tool;
  const found = [];
  for (const { field, ...parameter } of parameters) {
    // An example of a structure may show the text that is sent, which is no input.
    const isStructure = /array|object/.test(JSON.stringify([fields[field].type, fields[field].anyOf?.map((it) => it.type)]));
    const values = examplesOf(parameter).filter((value) => isStructure === (typeof value === "object"));
    found.push(...values.map((value) => ({ operation, field, value })));
  }
  for (const value of examplesOf(body).map(opened).filter((it) => typeof it === "object" && Object.keys(it).length > 0)) {
    // A file is given in Graft's own form.
    const uploads = Object.keys(fields).filter((name) => /"base64"/.test(JSON.stringify(fields[name])) && !isWhole);
    const lacks = [...parameters.map((it) => it.field), ...uploads];
    const rest = Object.fromEntries(Object.entries(value).filter(([name]) => !uploads.includes(name)));
    found.push(isWhole ? { operation, field: "body", value } : { operation, lacks, value: Array.isArray(value) ? value : spread(rest) });
  }
  return found;
}

/** Some documents write an example as JSON in a text. @param {any} example */
function opened(example) {
  try {
    return typeof example === "string" ? (JSON.parse(example) ?? example) : example;
  } catch {
    return example;
  }
}

/** A schema with its `allOf` and its first alternative taken in. @param {any} node @returns {Json} */
function merged(node, depth = 0) {
  const { allOf = [], oneOf, anyOf, ...own } = follow(node) ?? {};
  const alternative = (oneOf ?? anyOf)?.find((it) => follow(it).type !== "null");
  const parts = depth > 8 ? [] : [...allOf, ...(alternative ? [alternative] : [])].map((part) => merged(part, depth + 1));
  return [...parts, own].reduce((sum, part) => {
    const properties = { ...sum.properties };
    for (const [name, it] of Object.entries(part.properties ?? {})) properties[name] = name in properties ? { allOf: [properties[name], it] } : it;
    const required = [...(sum.required ?? []), ...(Array.isArray(part.required) ? part.required : [])];
    return { ...sum, ...part, required, ...(Object.keys(properties).length ? { properties } : {}) };
  }, {});
}

const TEXTS = {
  "date-time": "2024-01-02T03:04:05Z",
  date: "2024-01-02",
  uri: "https://example.com/a",
  url: "https://example.com/a",
  uuid: "123e4567-e89b-42d3-a456-426614174000",
  uuid4: "123e4567-e89b-42d3-a456-426614174000",
  email: "a@example.com",
  byte: "YWJj",
};

/** The least value that the vendor's schema takes. With `more`, an object has its optional plain fields too.
 * @param {any} node @returns {any} */
function madeUp(node, more = false) {
  const schema = merged(node);
  const type = [schema.type].flat().find((it) => it !== "null") ?? (schema.properties ? "object" : "string");
  if ("const" in schema && !schema.enum) return schema.const;
  if (schema.enum?.length) return schema.enum.find((it) => it !== "" && it !== null) ?? schema.enum[0];
  if (type === "file" || schema.format === "binary" || schema.contentMediaType) return { filename: "a.txt", text: "abc" };
  // Prism reads a single value in a query as no list.
  const length = Math.max(schema.minItems ?? 0, schema.uniqueItems ? 1 : Math.min(2, schema.maxItems ?? 2));
  if (type === "array") return Array.from({ length }, () => madeUp(schema.items));
  if (type === "boolean") return true;
  if (type === "integer" || type === "number") return Math.min(Math.max(1, Math.ceil(schema.minimum ?? 1)), schema.maximum ?? Infinity);
  if (type !== "object") return TEXTS[schema.format] ?? "a b1".padEnd(schema.minLength ?? 0, "c").slice(0, schema.maxLength);
  const properties = schema.properties ?? {};
  const isPlain = (/** @type {string} */ name) => ["string", "integer", "boolean"].includes(merged(properties[name]).type);
  const names = [...schema.required, ...Object.keys(properties).filter((name) => more && isPlain(name))];
  return Object.fromEntries(names.filter((name) => !merged(properties[name]).readOnly).map((name) => [name, madeUp(properties[name])]));
}

/** Every parameter, and the body. @param {Json} tool */
function input(tool) {
  const { parameters, body, isWhole, spread, fields } = describe(tool);
  // Prism cannot read a list of objects in a query.
  const readable = parameters.filter((it) => it.required || merged(merged(it.schema).items).type !== "object");
  const values = Object.fromEntries(readable.map((it) => [it.field, madeUp(it.schema ?? Object.values(it.content ?? {})[0]?.schema ?? it)]));
  for (const [, name] of tool.path.matchAll(/\{(\w+)\}/g)) values[`${name}_in_path` in fields ? `${name}_in_path` : name] ??= "abc";
  if (!body) return values;
  if (isWhole && fields.body.properties?.base64) return { ...values, body: { text: "abc" } };
  const made = body.schema ? madeUp(body.schema, true) : {};
  return { ...values, ...(isWhole ? { body: made } : spread(made)) };
}

const schemas = {};
const hoisted = new Map();
const LEFT_OUT = /^(x-|examples?$|description$|discriminator$|pattern$|default$|\$recursive)/;

/** A part of a request for Prism. Made-up values cannot follow a `pattern`, nor tell overlapping alternatives apart.
 * @param {any} node @returns {any} */
function copy(node, inSchema = false, hasNames = false) {
  if (Array.isArray(node)) return node.map((item) => copy(item, inSchema));
  if (typeof node !== "object" || node === null) return node;
  if (typeof node.$ref === "string") {
    if (!inSchema || hasNames) return copy(follow(node), inSchema, hasNames);
    if (!hoisted.has(node.$ref)) {
      const name = `S${hoisted.size}`;
      hoisted.set(node.$ref, name);
      schemas[name] = copy(follow(node), true);
    }
    return { $ref: `${root.swagger ? "#/definitions" : "#/components/schemas"}/${hoisted.get(node.$ref)}` };
  }
  const kept = Object.entries(node).filter(([key]) => hasNames || !LEFT_OUT.test(key));
  const keyword = (/** @type {string} */ key) => (key === "oneOf" && !hasNames ? "anyOf" : key);
  return Object.fromEntries(kept.map(([key, value]) => [keyword(key), copy(value, inSchema || key === "schema", !hasNames && key === "properties")]));
}

/** The sample's operations under `/base`, with their requests as they are and one empty reply. @param {Json[]} sample */
function forPrism(sample) {
  const paths = {};
  for (const tool of sample) {
    const { operation, declared } = describe(tool);
    const request = { parameters: declared, requestBody: operation.requestBody, consumes: operation.consumes ?? root.consumes };
    const copied = copy(request);
    // Prism makes up an empty object for each structure that a form has an encoding for, even if none was sent.
    const sent = input(tool);
    for (const { encoding = {} } of Object.values(copied.requestBody?.content ?? {})) {
      for (const name of Object.keys(encoding).filter((it) => !(it in sent))) delete encoding[name];
    }
    (paths[`/base${tool.path.split(/[?#]/)[0]}`] ??= {})[tool.method.toLowerCase()] = { ...copied, responses: { 204: { description: "Valid" } } };
  }
  const version = root.swagger ? { swagger: "2.0", definitions: schemas } : { openapi: root.openapi, components: { schemas } };
  return { ...version, info: { title: "Sample", version: "1" }, paths };
}

const order = (/** @type {Json} */ tool) => createHash("sha256").update(`1 ${tool.method} ${tool.path}`).digest("hex");
// Prism does not read `text/json` as JSON.
const sample = tools.filter((it) => !it.isOnOtherHost && describe(it).type !== "text/json").sort((a, b) => (order(a) < order(b) ? -1 : 1)).slice(0, SAMPLE);
const inputs = sample.map((tool) => ({ operation: tool.operation, input: input(tool) }));
console.log(JSON.stringify({ examples: tools.flatMap(examples), sample: inputs, document: forPrism(sample) }));
