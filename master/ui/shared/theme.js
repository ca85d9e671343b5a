// Light and dark: the system's choice, until the reader makes one. Paper is light.
import { el } from "./dom.js";
import { isPrinting, onPrintChange } from "./print.js";

const systemDark = matchMedia("(prefers-color-scheme: dark)");
const themeChanges = new EventTarget();
let chosenTheme = storedTheme();

function applyTheme() {
  const theme = chosenTheme ?? (systemDark.matches ? "dark" : "light");
  document.documentElement.dataset.theme = isPrinting() ? "light" : theme;
  themeChanges.dispatchEvent(new Event("change"));
}

/**
 * Sandboxed frames, where CI servers show reports, throw at any use of storage.
 * @param {string} [choice]
 */
function storedTheme(choice) {
  try {
    if (choice) localStorage.setItem("throng-theme", choice);
    return localStorage.getItem("throng-theme");
  } catch {
    return choice ?? null;
  }
}

export function themeButton() {
  const label = "Switch between light and dark";
  const button = el("button", { id: "theme", "aria-label": label, title: label });
  button.addEventListener("click", () => {
    chosenTheme = storedTheme(document.documentElement.dataset.theme === "dark" ? "light" : "dark");
    applyTheme();
  });
  return button;
}

/** @param {() => void} listener */
export function onThemeChange(listener) {
  themeChanges.addEventListener("change", listener);
}

/** @param {string} name of a colour in base.css */
export function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

systemDark.addEventListener("change", applyTheme);
onPrintChange(applyTheme);
applyTheme();
