import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: [".venv*", "build", "site"] },
  {
    files: ["tinygrad221/**/*.js"],
    languageOptions: { globals: globals.browser },
    rules: { ...js.configs.recommended.rules, eqeqeq: "error", "prefer-const": "error" },
  },
];
