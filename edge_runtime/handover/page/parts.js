"use strict";
// What every section builds with. Text enters the page only as text nodes, so names stay names.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const numbers = new Intl.NumberFormat("en");
const count = (n, noun) => `${numbers.format(n)} ${noun}${n === 1 ? "" : "s"}`;
const words = (name) =>
  Object.hasOwn(data.words, name) ? data.words[name] : name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");
const present = (items) => items.filter((item) => item || item === 0);

function el(tag, properties = {}, ...children) {
  const { tone, ...rest } = properties;
  const node = Object.assign(document.createElement(tag), rest);
  if (tone) node.style.setProperty("--tone", `var(--${tone})`);
  node.append(...present(children));
  return node;
}

function svg(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

const named = (text) => el("bdi", {}, text); // a right-to-left name must not reorder its neighbours
const link = (content, onclick) => el("button", { className: "link", onclick }, content);
const dot = (tone) => el("i", { className: "dot", tone });

function terms(pairs) {
  return present(pairs).flatMap(([name, ...value]) => [el("dt", {}, name), el("dd", {}, ...value)]);
}

/** A heading that starts with # is that of a column of numbers. */
function table(headings, rows) {
  const classes = headings.map((heading) => (heading[0] === "#" ? "number" : ""));
  const line = (tag, cells) =>
    el("tr", {}, ...cells.map((cell, i) => el(tag, { className: classes[i] }, ...[cell].flat())));
  const body = el("tbody");
  for (const row of rows) body.append(line("td", row));
  const head = el("thead", {}, line("th", headings.map((heading) => heading.replace("#", ""))));
  return el("div", { className: "sheet" }, el("table", {}, head, body));
}

/** A long list, built a part at a time; paper gets up to `printed` items. Gives the function that sets its items. */
function paged(holder, firstPart, build, printed = Infinity) {
  let items = [];
  let limit = firstPart;
  function show(shown) {
    const left = items.length - shown;
    const onclick = () => show((limit *= 3));
    const more = left > 0 && el("button", { className: "more", onclick }, `${numbers.format(left)} more…`);
    holder.replaceChildren(...present([build(items.slice(0, shown), items), more]));
  }
  const isShort = () => Math.min(items.length, printed) > limit;
  addEventListener("beforeprint", () => isShort() && show(printed));
  addEventListener("afterprint", () => isShort() && show(limit));
  return (newItems) => {
    [items, limit] = [newItems, firstPart];
    show(limit);
  };
}

function tally(items, key) {
  const counts = new Map();
  for (const item of items) counts.set(key(item), (counts.get(key(item)) ?? 0) + 1);
  return counts;
}
