// What a click, a tap or a key means, on every page.

const DOUBLE_TAP_MS = 350;
const DOUBLE_TAP_PIXELS = 24;

/**
 * The second half of a double click or tap does nothing, unless the button `.repeats`.
 * By then the page has moved on, so it would act on something that the user has not seen.
 */
export function oneClickOneAction() {
  let first = null;
  addEventListener("click", (event) => {
    if (!event.detail) return; // from a key
    const isNear = first && Math.hypot(event.clientX - first.clientX, event.clientY - first.clientY) < DOUBLE_TAP_PIXELS;
    if (isNear && (event.detail > 1 || event.timeStamp - first.timeStamp < DOUBLE_TAP_MS)) {
      event.preventDefault();
      event.stopPropagation();
      return;
    }
    const pressed = event.target.closest("a, button");
    first = pressed && !pressed.matches(".repeats") ? event : null;
    pressed?.blur(); // or Enter would press it again
  }, true);
}

/** Listen for the keys in `keys()`, which names them as "x", "Enter", "Ctrl+z" or "Shift+z". */
export function listenForKeys(keys, signal) {
  addEventListener("keydown", (event) => {
    if (event.target.closest("input, select, textarea, dialog, details[open].menu") || event.altKey) return;
    // Enter and Space press the button that the Tab key has reached.
    if ((event.key === "Enter" || event.key === " ") && event.target.closest("a, button, summary")) return;
    const isLetter = /^\p{L}$/u.test(event.key);
    const name = `${event.ctrlKey || event.metaKey ? "Ctrl+" : ""}${isLetter && event.shiftKey ? "Shift+" : ""}${isLetter ? event.key.toLowerCase() : event.key}`;
    const handler = keys()[name];
    if (!handler) return;
    event.preventDefault();
    if (!event.repeat || name.startsWith("Arrow")) handler(event); // a held key must not judge a whole row
  }, { signal });
}
