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

/**
 * Show a list, touching only what has changed, so that the focus and a half-made click stay.
 * An item's element is built again only when its `key` differs.
 */
export function list(element, items, build, key = JSON.stringify) {
  const old = new Map([...element.children].map((child) => [child.listKey, child]));
  const children = items.map((item) => old.get(key(item)) ?? Object.assign(build(item), { listKey: key(item) }));
  for (const child of new Set(element.children).difference(new Set(children))) child.remove();
  children.forEach((child, at) => element.children[at] === child || element.insertBefore(child, element.children[at] ?? null));
  return element;
}

/** The farm or the list of counts, whichever was open last. */
export const startPage = () => sessionStorage.start ?? "#/";
export const number = (value) => value.toLocaleString("en");
export const percent = (share) => `${Math.round(share * 100)}%`;
/** Never rounded up, so that a share below its target never reads as the target. */
export const exactPercent = (share) => `${Math.floor(share * 1000 + 1e-6) / 10}%`;
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const dot = (colour) => h("i.dot", { style: { "--c": colour } });
export const field = (label, input) => h("label.field", {}, h("span.note", {}, label), input);

export function clock(seconds) {
  const tenths = Math.round(seconds * 10);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

/** A button that shows the key which does the same. */
export function action(label, key, onclick, properties = {}) {
  return h("button", { type: "button", onclick, ...properties }, h("span", {}, label), key && h("kbd", {}, key));
}

/** Change an action's label. Without one, it is hidden. */
export function relabel(button, label, properties = {}) {
  if (label) button.firstChild.textContent = label;
  return Object.assign(button, { hidden: !label }, properties);
}

export function sharesBar(stages) {
  const parts = stages.filter((stage) => stage.count);
  return h("div.shares", {}, parts.map((stage) => h("i", { style: { "--c": stage.colour, flex: stage.count } })));
}

export function meter(share) {
  return h("progress", share === null ? {} : { value: share });
}

let toastTimer;
/** Say what has happened. It takes no clicks, unless it has a `button` to offer. */
export function toast(message, { bad = false, button = null } = {}) {
  const box = fill(document.getElementById("toast"), h("span", {}, message), button);
  box.className = bad ? "shown failed" : "shown";
  box.onclick = () => { box.className = ""; };
  clearTimeout(toastTimer);
  toastTimer = setTimeout(box.onclick, bad || button ? 12_000 : 3000);
}
