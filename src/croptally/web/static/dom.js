// Building the page. Every string becomes a text node, so a name is never read as markup.

/** h("button.primary", {onclick}, "Go"). `style` is an object, since the CSP forbids style text. */
export function h(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const { style = {}, ...others } = properties;
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  for (const [name, value] of Object.entries(others)) {
    if (name.includes("-")) element.setAttribute(name, value);
    else element[name] = value;
  }
  return fill(element, ...children);
}

/** Replace an element's children. Lists are flattened, and false or null is left out. */
export function fill(element, ...children) {
  const fragment = new DocumentFragment();
  for (const child of children.flat(2)) if (child || child === "") fragment.append(child);
  element.replaceChildren(fragment);
  return element;
}

export const number = (value) => value.toLocaleString("en");
export const percent = (share) => `${Math.round(share * 100)}%`;
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const dot = (colour) => h("i.dot", { style: { "--c": colour } });
export const field = (label, input) => h("label.field", {}, h("span.note", {}, label), input);

export function clock(seconds) {
  const tenths = Math.round(seconds * 10);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

/** A button that shows the key which does the same. */
export function action(label, key, onclick, properties = {}) {
  return h("button", { type: "button", onclick, ...properties }, label, key && h("kbd", {}, key));
}

export function sharesBar(stages) {
  const parts = stages.filter((stage) => stage.count);
  return h("div.shares", {}, parts.map((stage) => h("i", { style: { "--c": stage.colour, flex: stage.count } })));
}

export function meter(share) {
  return h("progress", share === null ? {} : { value: share });
}

export function modelPicker(models, chosen) {
  const options = models.map((model) =>
    h("option", { value: model.id, selected: model.id === chosen }, `${modelName(model.id)} (${model.stages.join(", ")})`));
  return h("select", {}, options);
}

export const modelName = (id) => id.replace(/^models\/|\.onnx$/g, "");

let toastTimer;
export function toast(message, { bad = false, button = null } = {}) {
  const box = fill(document.getElementById("toast"), h("span", {}, message), button);
  box.className = bad ? "shown failed" : "shown";
  box.onclick = () => { box.className = ""; };
  clearTimeout(toastTimer);
  toastTimer = setTimeout(box.onclick, bad || button ? 8000 : 2500);
}
