// One asset: its pictures, its facts, and the viewer.

const percent = (score) => `${Math.min(Math.round(100 * score), 99)}%`;
const towerOf = (asset) => data.towers[asset.tower];
const towerTitle = (name) => (/^\d/.test(name) ? `Tower ${name}` : name);
const finding = (asset) => (asset.faults.length ? asset.faults : [asset.kind]).map(words).join(", ");
const levelTone = (level) => `level-${Math.min(data.levels.indexOf(level), 3)}`;
const chip = (level) => el("span", { className: "chip", tone: levelTone(level) }, level);

function view(asset) {
  if (asset.time_s === undefined) return asset.source;
  const tenths = Math.round(10 * asset.time_s);
  return `${asset.source} at ${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

/** A picture that did not fit in the file is still in the run's folder, if the file is. */
const address = (name) => byId(name)?.textContent ?? name;

function absent(name) {
  const text = name ? `Not in this file. It is ${name} in the run's folder.` : "No picture was saved.";
  return el("span", { className: "absent" }, text);
}

/** The crop with its faults marked: all of it, or the xywh part of it that is given. */
function marked(asset, part) {
  if (!asset.crop) return absent();
  const [width, height] = asset.size ?? [1000, 1000];
  const frame = svg("svg", { viewBox: (part ?? [0, 0, width, height]).join(" "), role: "img" });
  frame.setAttribute("aria-label", `Asset ${asset.asset}: ${finding(asset)}`);
  const image = svg("image", { width, height, href: address(asset.crop) });
  image.onerror = () => frame.replaceWith(absent(asset.crop));
  frame.append(image);
  for (const [x, y, w, h] of asset.marks) {
    for (const line of ["halo", "mark"]) frame.append(svg("rect", { x, y, width: w, height: h, class: line }));
  }
  return frame;
}

function closeUp(asset) {
  const [x, y, w, h] = asset.marks[0];
  const side = 1.8 * Math.max(w, h);
  const start = (middle, extent) =>
    side > extent ? (extent - side) / 2 : Math.min(Math.max(middle - side / 2, 0), extent - side);
  return marked(asset, [start(x + w / 2, asset.size[0]), start(y + h / 2, asset.size[1]), side, side]);
}

function facts(asset) {
  const { review, position } = asset;
  const tower = towerOf(asset);
  const said = { confirmed: "", reopened: ": this run found a fault that was not reviewed" }[review?.status]
    ?? `: ${finding(asset).toLowerCase()}`;
  return el("dl", {}, ...terms([
    ["Asset", `${asset.asset}, ${words(asset.label).toLowerCase()}`],
    ["Model", asset.machine ? asset.machine.map(words).join(", ") : "Not found",
      asset.score !== undefined && `, confidence ${percent(asset.score)}`],
    review
      ? ["Review", el("b", {}, words(review.status)), said,
          el("br"), named(review.by), `, ${review.at}`, review.comment && el("div", {}, el("q", {}, review.comment))]
      : asset.faults.length > 0 && ["Review", "Not reviewed"],
    tower ? ["Tower", el("b", {}, named(tower.name)), ` · ${Math.round(asset.distance_m)} m from the aircraft`]
      : asset.tower_note && ["Tower", asset.tower_note],
    position && ["Aircraft", `${position[0].toFixed(6)}, ${position[1].toFixed(6)}`,
      position[2] !== null && el("div", {}, `${Math.round(position[2])} m above take-off`)],
    ["Seen in", named(view(asset))],
  ]));
}

const viewer = {
  assets: [],
  at: 0,
  open(assets, asset, whole = true) {
    Object.assign(this, { assets, at: assets.indexOf(asset) });
    this.show(whole);
    byId("viewer").showModal();
  },
  step(by) {
    if (!this.assets[this.at + by]) return;
    this.at += by;
    this.show(this.whole);
  },
  show(whole) {
    const asset = this.assets[this.at];
    const frame = (this.whole = whole) && asset.frame;
    const picture = frame ? el("img", { src: address(frame), alt: "The whole frame" }) : marked(asset);
    if (frame) picture.onerror = () => picture.replaceWith(absent(frame));
    byId("viewer-title").textContent = `Asset ${asset.asset}: ${finding(asset)}`;
    byId("viewer-picture").replaceChildren(picture);
    byId("viewer-facts").replaceChildren(facts(asset));
    byId("see-frame").disabled = !asset.frame;
    byId("see-frame").setAttribute("aria-pressed", Boolean(frame));
    byId("see-crop").setAttribute("aria-pressed", !frame);
  },
};
byId("see-frame").onclick = () => viewer.show(true);
byId("see-crop").onclick = () => viewer.show(false);
byId("previous").onclick = () => viewer.step(-1);
byId("next").onclick = () => viewer.step(1);
byId("close").onclick = () => byId("viewer").close();
byId("viewer").addEventListener("click", ({ target }) => target === byId("viewer") && target.close());
byId("viewer").addEventListener("keydown", ({ key }) => {
  if (key === "ArrowLeft" || key === "ArrowRight") viewer.step(key === "ArrowLeft" ? -1 : 1);
});

function shot(asset, assets, className, isCloseUp = false) {
  const onclick = () => viewer.open(assets, asset, !isCloseUp);
  return el("button", { className, onclick, title: isCloseUp ? "Enlarge" : "Show the whole frame" },
    isCloseUp ? closeUp(asset) : marked(asset));
}

function findingRow(asset, assets) {
  const hasMark = asset.crop && asset.marks.length > 0;
  const details = facts(asset);
  if (asset.frame) {
    details.append(el("dt"), el("dd", { className: "screen-only" }, link("Whole frame", () => viewer.open(assets, asset))));
  }
  return el("div", { className: "finding", id: `asset-${asset.asset}` },
    shot(asset, assets, hasMark ? "shot" : "shot wide"), hasMark && shot(asset, assets, "shot", true), details);
}

function thumbnail(asset, assets) {
  return el("figure", { id: `asset-${asset.asset}` }, shot(asset, assets, "shot"),
    el("figcaption", {}, el("b", {}, `Asset ${asset.asset}`), asset.score && ` · ${percent(asset.score)}`, el("br"), named(view(asset))));
}

function groupCard(asset) {
  const tower = towerOf(asset);
  const place = tower ? towerTitle(tower.name) : data.towers.length ? "No tower" : asset.source;
  const [views, least] = [asset.group_size, asset.group_strings];
  const strings = least === views ? "Each is a different string, as they are in one picture."
    : least > 1 ? `At least ${least} are different strings; the others may be further views of those.`
    : "They may be views of one string or different strings: a position cannot tell.";
  return el("article", { tone: levelTone(asset.severity) },
    el("div", { className: "bar" }, chip(asset.severity), el("h3", {}, named(place), ` · ${words(asset.kind)}`),
      el("span", { className: "action" }, asset.action)),
    views > 1 && el("p", { className: "aside" }, `${views} findings of this fault at this tower. ${strings}`));
}

/** A group's surest finding is shown in full, and so is any that has more to say than that one. */
function defectCards(shown, all) {
  const list = el("div");
  let others;
  shown.forEach((asset, i) => {
    const leads = asset.group !== shown[i - 1]?.group;
    if (leads) list.appendChild(groupCard(asset)).append((others = el("div", { className: "others" })));
    if (leads || asset.review || asset.faults.length > 1) others.before(findingRow(asset, all));
    else others.append(thumbnail(asset, all));
  });
  return list;
}
