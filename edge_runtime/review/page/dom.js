// Text only ever enters the page as text nodes.

export const $ = (id) => document.getElementById(id);

export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

export function button(className, act, ...children) {
  const element = make("button", className, ...children);
  element.onmousedown = (event) => event.preventDefault(); // or Enter would press it again
  element.onclick = act;
  return element;
}

export function choice(chosen, act, ...children) {
  const element = button("", act, ...children);
  element.setAttribute("aria-pressed", chosen);
  return element;
}

export function say(element, text) {
  element.hidden = !text;
  element.textContent = text ?? "";
}

export const words = (name) => name.replaceAll("_", " ");
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
