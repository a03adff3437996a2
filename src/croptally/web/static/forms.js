// Forms that keep what was typed, read numbers as people write them, and are sent once.
import { action, h, list } from "./dom.js";

/** Keep a field's value under a name, through other pages and a reload. */
export function kept(input, name, storage = sessionStorage) {
  const property = input.type === "checkbox" ? "checked" : "value";
  const value = JSON.parse(storage.getItem(`field:${name}`));
  const isOffered = !input.options || [...input.options].some((option) => option.value === value);
  if (value !== null && isOffered) input[property] = value;
  for (const event of ["input", "change"]) {
    input.addEventListener(event, () => storage.setItem(`field:${name}`, JSON.stringify(input[property])));
  }
  return input;
}

/** A number above 0, or with `orZero` from 0, in `decimal`. A browser's own number field would take "12,5" for 125. */
export function decimalInput(unit, most, properties, orZero = false) {
  const input = h("input", { inputMode: "decimal", autocomplete: "off", ...properties });
  function read() {
    const text = input.value.normalize("NFKC").trim().replace(new RegExp(`\\s*${unit}$`, "i"), "");
    const value = /^\d*[.,]?\d*$/.test(text) ? Number(text.replace(",", ".")) : NaN;
    const problem = /^[1-9]\d{0,2}[.,]\d{3}$/.test(text) && value * 1000 <= most
      ? `${text} could mean ${value} or ${Math.round(value * 1000)}. Write ${text}0 for the first, or ${text.replace(/\D/, "")}.`
      : input.value.trim() && !((value > 0 || (orZero && value === 0)) && value <= most) && `Write a number above 0 and up to ${most}, such as 12.5 or 12,5.`;
    input.setCustomValidity(problem || "");
    return text && (value || orZero) ? value : null;
  }
  input.addEventListener("input", read);
  return Object.defineProperty(input, "decimal", { get: read });
}

/** `submit` runs when the fields are valid, and never while it is still running. */
export function form(submit, ...children) {
  let busy = false;
  const element = h("form.stack", {}, ...children);
  element.onsubmit = async (event) => {
    event.preventDefault();
    for (const input of element.elements) void input.decimal; // checks a value that was kept
    if (busy || !element.reportValidity()) return;
    busy = true;
    try { await submit(); } finally { busy = false; }
  };
  return element;
}

/** A form in a dialog. It stays open, with what was typed, until `submit` has succeeded. */
export function dialog(title, verb, submit, ...fields) {
  const problem = h("p.error", { role: "alert" });
  async function save() {
    try {
      await submit();
      element.close();
    } catch (error) {
      problem.textContent = error.message;
    }
  }
  const buttons = h("div.row.end", {}, action("Cancel", "", () => element.close()), h("button.primary", {}, verb));
  const element = h("dialog.card", { onclose: () => { problem.textContent = ""; } }, form(save, h("h2", {}, title), fields, problem, buttons));
  return element;
}

const modelName = (id) => id.replace(/^models\/|\.onnx$/g, "");

/** Offer these models. The choice stays, and so does a menu that is open. */
export function offerModels(select, models) {
  const label = ({ id, stages }) => `${modelName(id)} (${stages.join(", ")})`;
  return list(select, models, (model) => h("option", { value: model.id }, model.label ?? label(model)));
}
