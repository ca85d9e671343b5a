// Whether the page is being printed. What CSS cannot change for paper is drawn again then.

const printChanges = new EventTarget();
let printing = false;

export function isPrinting() {
  return printing;
}

/** @param {() => void} listener is called before printing, and after it */
export function onPrintChange(listener) {
  printChanges.addEventListener("change", listener);
}

for (const type of ["beforeprint", "afterprint"]) {
  addEventListener(type, () => {
    printing = type === "beforeprint";
    printChanges.dispatchEvent(new Event("change"));
  });
}
