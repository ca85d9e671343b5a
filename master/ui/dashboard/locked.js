// The page that asks for the token. After a reload the tab still has it, and goes straight on.
import { swapSavedToken, takeLinkToken } from "./token.js";

const refused = takeLinkToken() !== null;
const saved = swapSavedToken(null);

if (refused) document.getElementById("wrong")?.removeAttribute("hidden");
else if (saved) location.replace(`?${new URLSearchParams({ token: saved })}${location.hash}`);
