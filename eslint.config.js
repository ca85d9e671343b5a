import js from "@eslint/js";
import globals from "globals";

const markupSinks = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
  property,
  message: "Names and errors must stay text: use el() or setText().",
}));

export default [
  { ignores: ["build*/", "**/vendor/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: { ...globals.browser, uPlot: "readonly" } },
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "no-eval": "error",
      "no-restricted-properties": ["error", ...markupSinks],
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
    },
  },
];
