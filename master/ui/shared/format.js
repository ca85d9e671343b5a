// Figures as people read them. What is unknown is a dash.

/** @typedef {(value: number | null | undefined) => string} Format */

/**
 * @param {(value: number) => string} format
 * @returns {Format}
 */
function orDash(format) {
  return (value) => (value == null ? "–" : format(value));
}

const wholeNumber = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const threeDigits = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

export const formatCount = orDash(wholeNumber.format);

export const formatNumber = orDash((value) =>
  (Math.abs(value) >= 100 ? wholeNumber : threeDigits).format(value),
);

export const formatMs = orDash((ms) =>
  ms >= 10000
    ? `${formatNumber(ms / 1000)} s`
    : `${formatNumber(ms < 0.1 ? Number(ms.toFixed(3)) : ms)} ms`,
);

export const formatPercent = orDash((percent) => `${formatCount(percent)}%`);

/** Never rounds a few failures to none, or most to all. */
export const formatShare = orDash((share) =>
  share > 0.999 && share < 1 ? ">99.9%" : `${formatNumber(share * 100)}%`,
);

export const formatBytes = orDash((bytes) => {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), units.length - 1);
  return `${formatNumber(bytes / 1000 ** power)} ${units[power]}`;
});

/** A time into the run: "0:07", "1:02:30". */
export const formatClock = orDash((seconds) => {
  const whole = Math.round(seconds);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const pad = (/** @type {number} */ part) => String(part).padStart(2, "0");
  return `${hours ? `${hours}:${pad(minutes)}` : minutes}:${pad(whole % 60)}`;
});

export const formatDuration = orDash((seconds) => {
  if (seconds < 60) return `${formatNumber(seconds)}s`;
  const whole = Math.round(seconds);
  const parts = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60, whole % 60];
  return parts.flatMap((part, i) => (part ? [`${part}${"hms"[i]}`] : [])).join(" ");
});

/** @param {string} time */
export function formatUtc(time) {
  return time.replace("T", " ").replace(/(\.\d+)?Z$/, " UTC");
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function plural(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function shareOf(part, whole) {
  return whole > 0 ? part / whole : null;
}

/** @param {{ method?: string, name: string }} request */
export function requestLabel({ method, name }) {
  return method ? `${method} ${name}` : name;
}

/**
 * @param {"rate" | "users"} of
 * @returns {Format}
 */
export function loadFormat(of) {
  return orDash((load) =>
    of === "rate"
      ? `${formatNumber(load)}/s`
      : `${formatNumber(load)} user${load === 1 ? "" : "s"}`,
  );
}

/**
 * @param {string} unit of a monitor
 * @returns {Format}
 */
export function unitFormat(unit) {
  if (unit === "ratio") return formatShare;
  const format = unit.startsWith("bytes") ? formatBytes : formatNumber;
  return orDash((value) => format(value) + (unit.endsWith("per_s") ? "/s" : ""));
}
