import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

const TYPESCRIPT = ["**/*.{ts,mts,tsx}"];
const UNUSED = ["error", { argsIgnorePattern: "^_" }];

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: { eqeqeq: ["error", "smart"], "no-unused-vars": UNUSED, "no-var": "error", "prefer-const": "error" },
  },
  ...typescript.configs.recommended.map((config) => ({ ...config, files: TYPESCRIPT })),
  { files: TYPESCRIPT, rules: { "@typescript-eslint/no-unused-vars": UNUSED } },
];
