module.exports = [
  require("@eslint/js").configs.recommended,
  {
    languageOptions: { globals: require("globals").nodeBuiltin },
    rules: { "no-unused-vars": ["error", { ignoreRestSiblings: true }] },
  },
  { files: ["src/serve/web/**"], languageOptions: { globals: require("globals").browser } },
];
