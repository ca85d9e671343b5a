// The token arrives in the link and moves to the tab's storage, which no other origin can read.
// That keeps it out of the address bar, and so out of screenshots and shared screens.

const TOKEN_KEY = "throng-token";

/** Takes the token out of the page's address. */
export function takeLinkToken() {
  const token = new URLSearchParams(location.search).get("token");
  history.replaceState(null, "", location.pathname + location.hash);
  return token;
}

/**
 * Replaces the tab's token, and returns the one that it had. Storage may be switched off.
 * @param {string | null} token
 */
export function swapSavedToken(token) {
  try {
    const saved = sessionStorage.getItem(TOKEN_KEY);
    sessionStorage.setItem(TOKEN_KEY, token ?? "");
    return saved;
  } catch {
    return null;
  }
}
