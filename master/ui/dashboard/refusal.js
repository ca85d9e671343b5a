// The master's refusals speak of the command line's options. On this page those are fields.

/** A quoted text, which is the user's own; or an option, perhaps in an example or with its value. */
const OPTION_IN_TEXT =
  /"[^"]*"|(as in )?(?<![\w-])(?:--([a-z][a-z-]*)|-([Hurt]))\b(?: (?:NAME|URL)\b)?/g;
const SEARCH_IN_TEXT = /(?<!")--find(?: rate| users)?\b(?![:-])/g;
/** The form has no field for this way out. */
const RAMP_UP_ADVICE = /; [^;"]*--ramp-up[^;"]*$/;
/** @type {Record<string, string | undefined>} */
const OPTION_LETTERS = { H: "host", u: "users", r: "spawn-rate", t: "run-time" };

/**
 * The first field that a message names is the one at fault.
 * @param {string} message
 * @param {(name: string, atFault: boolean) => string | null} titleOf
 */
export function inFormWords(message, titleOf) {
  let blamed = false;
  const text = message
    .replace(RAMP_UP_ADVICE, "")
    .replace(SEARCH_IN_TEXT, (_, place) => (place === 0 ? "A search" : "a search"));
  return text.replace(OPTION_IN_TEXT, (whole, example, long, letter, place) => {
    const title = titleOf((long ?? OPTION_LETTERS[letter] ?? "").replaceAll("-", "_"), !blamed);
    blamed ||= Boolean(title);
    if (!title) return whole;
    if (example) return example.trimEnd();
    return place === 0 && text[whole.length] === ":" ? title : `“${title}”`;
  });
}
