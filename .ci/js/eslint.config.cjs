// CommonJS, because only `require` looks in NODE_PATH, where .ci/lint-js has the linters.

const js = require("@eslint/js");
const globals = require("globals");

const using = (files, names) => ({ files, languageOptions: { globals: names } });

module.exports = [
  { ignores: ["target/", ".peers/"] },
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "always", { null: "ignore" }], "no-var": "error", "prefer-const": "error" } },
  // Beyond the language, the engine has only these: the rest is what these files define.
  using(["toolbox/src/worker/js/**"], { DOMException: "readonly", performance: "readonly" }),
  using(["toolbox/src/packages/js/**", "proxy/recipes/tools/**"], globals["shared-node-browser"]),
  using(["toolbox/src/sandbox/script.js"], globals["shared-node-browser"]),
  using(["console/assets/**"], globals.browser),
  // A test script may hand a function to a browser.
  using(["tests/**"], { ...globals.node, ...globals.browser }),
];
