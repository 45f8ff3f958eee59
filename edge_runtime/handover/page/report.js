// The sections of the page, and the filters that narrow them.

for (const asset of data.assets) {
  asset.faults ??= [];
  asset.marks ??= [];
}
const defects = data.assets.filter((asset) => asset.faults.length);
const strings = data.assets.filter((asset) => asset.state);
const statuses = tally(data.towers, (tower) => tower.status);
const stateTone = (asset) => (asset.faults.length ? "defects" : { intact: "no_defect", unknown: "not_judged" }[asset.state] ?? "not_seen");

function tile(number, caption, parts, ...remarks) {
  const shown = parts.filter(([, n]) => n);
  const share = ([, n, tone]) => {
    const bar = el("i", { tone });
    bar.style.flexGrow = n;
    return bar;
  };
  return el("div", { className: "tile" },
    el("p", {}, el("strong", {}, number), caption),
    el("div", { className: "shares" }, ...shown.map(share)),
    el("ul", {}, ...shown.map(([name, n, tone]) => el("li", {}, dot(tone), name, el("b", {}, numbers.format(n))))),
    el("p", { className: "aside" }, ...remarks));
}

function showOverview() {
  byId("about").textContent = data.about.join("  ·  ");
  byId("warnings").append(...data.warnings.map((text) => el("li", {}, text)));
  const levels = tally(defects, (asset) => asset.severity);
  const states = tally(strings, stateTone);
  const reviewed = defects.filter((asset) => asset.review && asset.review.status !== "reopened").length;
  const others = data.assets.filter((asset) => !asset.state && asset.kind !== "no_object").length;
  const groups = new Set(defects.map((asset) => asset.group)).size;
  const seen = data.towers.length - (statuses.get("not_seen") ?? 0);
  byId("tiles").append(
    tile(numbers.format(defects.length), defects.length === 1 ? "defect finding" : "defect findings",
      data.levels.map((level) => [level[0].toUpperCase() + level.slice(1), levels.get(level), levelTone(level)]),
      groups < defects.length && `In ${count(groups, "group")} by tower and fault. `,
      defects.length > 0 && `${reviewed ? numbers.format(reviewed) : "None"} reviewed by a person.`),
    tile(numbers.format(strings.length), strings.length === 1 ? "insulator" : "insulators",
      [["With a defect", "defects"], [words("unknown"), "not_judged"], [words("intact"), "no_defect"]].map(([name, tone]) => [name, states.get(tone), tone]),
      "Each photo or pass counts its own. ", others > 0 && `Also ${count(others, "fitting")}, not judged.`),
    data.towers.length
      ? tile(numbers.format(seen), `of ${count(data.towers.length, "tower")} seen`, data.coverage.map((status) => [words(status), statuses.get(status), status]))
      : tile("No", "tower list", [], "With one, this report ties each finding to its tower and shows which towers were missed."));
}

const showDefects = paged(byId("defect-list"), 40, defectCards);
const showAssets = paged(byId("asset-list"), 25, (shown, all) => shown.length > 0 && table(
  ["#Asset", "Finding", "Severity", "Tower", "#Confidence", "Review", "Seen in"],
  shown.map((asset) => [
    link(asset.asset, () => viewer.open(all, asset, false)),
    [dot(stateTone(asset)), link(finding(asset), () => viewer.open(all, asset, false))],
    asset.severity && chip(asset.severity), towerOf(asset) && named(towerOf(asset).name),
    asset.score && (asset.review?.status ?? "confirmed") === "confirmed" && percent(asset.score),
    asset.review && words(asset.review.status), named(view(asset)),
  ])), 0);
const showDismissed = paged(byId("dismissed-list"), 10, (shown, all) => table(
  ["#Asset", "The model said", "The review says", "Tower", "By", "Comment"],
  shown.map((asset) => [
    link(asset.asset, () => viewer.open(all, asset, false)), asset.machine.map(words).join(", "), finding(asset),
    towerOf(asset) && named(towerOf(asset).name), [named(asset.review.by), `, ${asset.review.at}`], asset.review.comment,
  ])));

const form = byId("filters");
const FILTERS = {
  severity: (asset, level) => asset.severity === level,
  kind: (asset, kind) => asset.kind === kind || asset.faults.includes(kind),
  tower: (asset, tower) => (tower === "none" ? !towerOf(asset) : asset.tower === +tower || asset.near?.includes(+tower)),
  review: (asset, status) => (asset.review?.status ?? "not_reviewed") === status,
  text: (asset, text) => {
    asset.text ??= [asset.asset, finding(asset), towerOf(asset)?.name, asset.source, asset.review?.by, asset.review?.comment].join("\n").toLowerCase();
    return asset.text.includes(text.trim().toLowerCase());
  },
};

function filter() {
  const fields = Object.keys(FILTERS).map((name) => form.elements[name]);
  for (const field of fields) field.classList.toggle("set", field.value !== "");
  const set = fields.filter((field) => field.value !== "").map((field) => [FILTERS[field.name], field.value, field.selectedOptions?.[0].text ?? `“${field.value}”`]);
  const kept = data.assets.filter((asset) => set.every(([test, value]) => test(asset, value)));
  const found = kept.filter((asset) => asset.faults.length);
  const part = (n, all, noun) => `${numbers.format(n)} of ${count(all, noun)}, filtered by: ${set.map(([, , name]) => name).join("; ")}.`;
  form.querySelector("[type=reset]").disabled = !set.length;
  byId("defect-count").textContent = set.length ? part(found.length, defects.length, "finding")
    : defects.length ? `${count(defects.length, "finding")}, the gravest first.`
    : `None was found in the ${count(strings.filter((asset) => asset.state === "intact").length, "insulator")} that could be judged.`;
  byId("asset-count").textContent = set.length ? part(kept.length, data.assets.length, "asset") : `${count(kept.length, "asset")}. Choose one to see its picture.`;
  showDefects(found);
  const dismissed = kept.filter((asset) => asset.dismissed);
  byId("dismissed").hidden = !dismissed.length;
  showDismissed(dismissed);
  showAssets(kept.sort((a, b) => a.asset - b.asset));
}

function startFilters() {
  const offer = (name, all, choices) => {
    const select = form.elements[name];
    for (const [value, text] of [["", all], ...choices]) select.append(new Option(text, value));
    select.hidden = !choices.length;
  };
  const used = (key) => [...new Set(data.assets.flatMap(key))].map((name) => [name, words(name)]);
  offer("severity", "Any severity", data.levels.map((level) => [level, level]));
  offer("kind", "Any finding", used((asset) => [asset.kind, ...asset.faults]));
  const towers = data.towers.flatMap((tower, i) => (tower.status === "not_seen" ? [] : [[i, tower.name]]));
  offer("tower", "Any tower", data.towers.length ? [["none", "No tower"], ...towers] : []);
  offer("review", "Any review", data.assets.some((asset) => asset.review) ? used((asset) => asset.review?.status ?? "not_reviewed") : []);
  form.oninput = filter;
  form.onsubmit = (event) => event.preventDefault();
  form.onreset = () => setTimeout(filter); // the fields change after this event
  filter();
}

function chooseTower(index) {
  const { status } = data.towers[index];
  if (status === "not_seen") return;
  form.reset();
  form.elements.tower.value = index;
  filter();
  byId(status.startsWith("defect") ? "defects" : "assets").scrollIntoView();
}

function showCoverage() {
  if (!data.towers.length) {
    byId("coverage-note").textContent = "There is no tower list, so this report cannot say which towers were missed.";
    return;
  }
  const show = paged(byId("tower-list"), 25, (shown) => table(
    ["Tower", "Result", "Severity", "#Defects", "#Not judged", "#Intact", "Remark"],
    shown.map((tower) => [
      tower.status === "not_seen" ? named(tower.name) : link(named(tower.name), () => chooseTower(tower.index)),
      [symbol(tower.status), words(tower.status)], tower.severity && chip(tower.severity),
      ...tower.counts, tower.remark,
    ])), 2000); // a list may hold the whole network
  const towers = data.towers.map((tower, index) => ({ ...tower, index }));
  towers.sort((a, b) => data.coverage.indexOf(a.status) - data.coverage.indexOf(b.status));
  const choices = [["All", towers], ...data.coverage.map((status) => [words(status), towers.filter((tower) => tower.status === status)])];
  const buttons = choices.filter(([, some]) => some.length).map(([name, some]) => {
    const onclick = ({ currentTarget }) => {
      for (const button of buttons) button.setAttribute("aria-pressed", button === currentTarget);
      show(some);
    };
    return el("button", { onclick }, `${name} (${numbers.format(some.length)})`);
  });
  byId("coverage-choice").append(...buttons);
  buttons[0].click();
}

function showRun() {
  for (const { title, headings, rows } of data.notices) {
    const holder = el("div");
    byId("notices").append(el("h3", {}, `${title} (${numbers.format(rows.length)})`), holder);
    paged(holder, 10, (shown) => table(headings, shown), 500)(rows);
  }
  byId("speed").append(table(["What was timed", "#FPS", "Machine"], data.speed));
  byId("facts").append(...terms(data.facts));
}

showOverview();
startFilters();
showCoverage();
showRun();
startMap(chooseTower, (assets, asset) => viewer.open(assets, asset));
byId("print").onclick = () => print();
