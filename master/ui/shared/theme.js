// Light and dark: the system's choice, until the reader makes one.
import { el } from "./dom.js";

const systemDark = matchMedia("(prefers-color-scheme: dark)");
const themeChanges = new EventTarget();

/** @param {string | null} choice */
function applyTheme(choice) {
  document.documentElement.dataset.theme = choice ?? (systemDark.matches ? "dark" : "light");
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
    applyTheme(storedTheme(document.documentElement.dataset.theme === "dark" ? "light" : "dark"));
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

systemDark.addEventListener("change", () => applyTheme(storedTheme()));
applyTheme(storedTheme());
