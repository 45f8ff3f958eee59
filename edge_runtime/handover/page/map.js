// The track and the towers on a canvas, in metres east and north of the first point.

const tones = getComputedStyle(document.documentElement);
const colours = Object.fromEntries([...data.coverage, "track", "ink", "soft"].map((name) => [name, tones.getPropertyValue(`--${name}`)]));

// Corners, whether it is filled, and its size: each status differs in shape too, for grey print and colour-blind eyes.
const SHAPES = {
  defects: [3, true, 9], defect_nearby: [3, false, 8], partly_judged: [4, true, 7], not_judged: [4, false, 6.5],
  no_defect: [20, true, 5.5], not_seen: [20, false, 4.5], finding: [20, true, 3], photo: [20, true, 2],
};

function drawSymbol(pen, name, x, y, shrink = 1) {
  const [corners, filled, radius] = SHAPES[name];
  const colour = colours[{ finding: "defects", photo: "track" }[name] ?? name];
  pen.beginPath();
  for (let i = 0; i < corners; i++) {
    const turn = (2 * Math.PI * i) / corners;
    pen.lineTo(x + shrink * radius * Math.sin(turn), y - shrink * radius * Math.cos(turn));
  }
  pen.closePath();
  Object.assign(pen, { fillStyle: filled ? colour : "#fff", strokeStyle: filled ? "#fff" : colour, lineWidth: filled ? 0.8 : 2 * shrink });
  pen.fill();
  if (shrink === 1 || !filled) pen.stroke();
}

const symbolImages = {};
function symbol(name) {
  if (!symbolImages[name]) {
    const canvas = el("canvas", { width: 60, height: 60 });
    const pen = canvas.getContext("2d");
    pen.scale(3, 3);
    if (name === "track") Object.assign(pen, { fillStyle: colours.track }).fillRect(0, 9, 20, 2);
    else drawSymbol(pen, name, 10, 11);
    symbolImages[name] = canvas.toDataURL();
  }
  return el("img", { className: "symbol", alt: "", src: symbolImages[name] });
}

function startMap(onTower, onDefect) {
  const defects = data.assets.filter((asset) => asset.faults.length && asset.position);
  const origin = data.track[0]?.[0] ?? defects[0]?.position ?? data.towers[0]?.position;
  if (!origin) {
    byId("chart").hidden = true;
    byId("map-note").textContent = "There is no map: the input carries no positions.";
    return;
  }
  const METRES = 111195; // to a degree
  const project = ([lat, lon]) => [
    (((lon - origin[1] + 540) % 360) - 180) * METRES * Math.cos((origin[0] * Math.PI) / 180), (lat - origin[0]) * METRES];
  const legs = data.track.map((leg) => leg.map(project));
  const towers = data.towers.map((tower, index) => ({ ...tower, index, at: project(tower.position) }));
  towers.sort((a, b) => data.coverage.indexOf(a.status) - data.coverage.indexOf(b.status));
  const findings = defects.map((asset) => ({ asset, at: project(asset.position), to: towerOf(asset) && project(towerOf(asset).position) }));
  const flown = [...legs.flat(), ...findings.map((f) => f.at), ...towers.filter((t) => t.status !== "not_seen").map((t) => t.at)];
  const everything = [...flown, ...towers.map((tower) => tower.at)];

  const canvas = byId("chart").querySelector("canvas");
  const pen = canvas.getContext("2d");
  let width, height, centre, scale; // CSS pixels; metres; pixels to a metre
  const onCanvas = ([east, north]) => [width / 2 + (east - centre[0]) * scale, height / 2 - (north - centre[1]) * scale];
  const inSight = ([x, y]) => x > -20 && x < width + 20 && y > -20 && y < height + 20;

  const bounds = (points) => [0, 1].map((axis) =>
    points.reduce(([low, high], p) => [Math.min(low, p[axis]), Math.max(high, p[axis])], [Infinity, -Infinity]));
  const span = (points) => Math.max(...bounds(points).map(([low, high]) => high - low));

  function fit(points) {
    const [[west, east], [south, north]] = bounds(points);
    centre = [(west + east) / 2, (south + north) / 2];
    scale = Math.min((0.82 * width) / Math.max(east - west, 100), (0.74 * height) / Math.max(north - south, 100));
    draw();
  }

  function draw() {
    const sharpness = Math.max(devicePixelRatio, 2); // also for print
    Object.assign(canvas, { width: width * sharpness, height: height * sharpness });
    pen.scale(sharpness, sharpness);
    Object.assign(pen, { font: `12px ${tones.fontFamily}`, lineJoin: "round", textBaseline: "middle" });
    const visible = towers.filter((tower) => inSight(onCanvas(tower.at)));
    const shrink = visible.length > 150 ? 0.55 : 1;
    lines(legs.filter((leg) => leg.length > 1), colours.track, 1.6);
    lines(findings.filter((f) => f.to).map((f) => [f.at, f.to]), "#c6282866", 1);
    for (const leg of legs) if (leg.length === 1) drawSymbol(pen, "photo", ...onCanvas(leg[0]), shrink);
    for (const { at } of findings) drawSymbol(pen, "finding", ...onCanvas(at), shrink);
    for (const tower of [...visible].reverse()) drawSymbol(pen, tower.status, ...onCanvas(tower.at), shrink);
    labels(visible);
    scaleAndNorth();
  }

  function lines(paths, strokeStyle, lineWidth) {
    pen.beginPath();
    for (const path of paths) path.forEach((point, i) => pen[i ? "lineTo" : "moveTo"](...onCanvas(point)));
    Object.assign(pen, { strokeStyle, lineWidth }).stroke();
  }

  function text(content, x, y) {
    Object.assign(pen, { strokeStyle: "#fff", lineWidth: 3, fillStyle: colours.ink }).strokeText(content, x, y);
    pen.fillText(content, x, y);
  }

  /** The gravest towers are named first; a name that would cover another is left out. */
  function labels(visible) {
    const taken = [];
    pen.textAlign = "center";
    for (const tower of visible.slice(0, 600)) {
      const name = tower.name.length > 24 ? `${tower.name.slice(0, 23)}…` : tower.name;
      const [x, y] = onCanvas(tower.at);
      const half = pen.measureText(name).width / 2 + 6;
      if (taken.some((other) => Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < 18)) continue;
      taken.push({ x, y, half });
      text(name, x, y - 18);
    }
  }

  function scaleAndNorth() {
    const most = 140 / scale;
    const unit = 10 ** Math.floor(Math.log10(most));
    const metres = [5, 2, 1].find((step) => step * unit <= most) * unit;
    pen.textAlign = "center";
    text(metres < 1000 ? `${metres} m` : `${metres / 1000} km`, 16 + (metres * scale) / 2, height - 28);
    text("N", width - 26, 48);
    pen.fill(new Path2D(`M${width - 26} 14 l7 24 l-7 -6 l-7 6 z`));
    Object.assign(pen, { strokeStyle: colours.ink, lineWidth: 1.5 });
    pen.stroke(new Path2D(`M16 ${height - 22} v6 h${metres * scale} v-6`));
  }

  function zoom(factor, x = width / 2, y = height / 2) {
    const next = Math.min(Math.max(scale * factor, 1e-5), 40);
    const change = 1 / scale - 1 / next;
    [centre, scale] = [[centre[0] + (x - width / 2) * change, centre[1] - (y - height / 2) * change], next];
    draw();
  }

  function under({ offsetX, offsetY }) {
    let [best, least] = [null, 12];
    for (const item of [...towers, ...findings]) {
      const [x, y] = onCanvas(item.at);
      const distance = Math.hypot(x - offsetX, y - offsetY);
      if (distance < least) [best, least] = [item, distance];
    }
    return best;
  }

  let drag = null;
  canvas.onpointerdown = ({ clientX, clientY }) => (drag = { clientX, clientY, centre, moved: false });
  canvas.onpointermove = (event) => {
    if (drag && event.buttons) {
      const [dx, dy] = [event.clientX - drag.clientX, event.clientY - drag.clientY];
      if (!(drag.moved ||= Math.hypot(dx, dy) > 4)) return;
      canvas.setPointerCapture(event.pointerId);
      centre = [drag.centre[0] - dx / scale, drag.centre[1] + dy / scale];
      return draw();
    }
    const item = under(event);
    canvas.title = !item ? "" : item.asset ? `Asset ${item.asset.asset}: ${finding(item.asset)}` : `${item.name}: ${words(item.status)}`;
    canvas.style.cursor = item ? "pointer" : "";
  };
  canvas.onclick = (event) => {
    const item = !drag?.moved && under(event);
    if (item) item.asset ? onDefect(defects, item.asset) : onTower(item.index);
  };
  canvas.ondblclick = (event) => zoom(2, event.offsetX, event.offsetY);
  canvas.onwheel = (event) => {
    if (!event.ctrlKey) return; // the wheel alone scrolls the page
    event.preventDefault();
    zoom(event.deltaY < 0 ? 1.25 : 0.8, event.offsetX, event.offsetY);
  };
  byId("zoom-in").onclick = () => zoom(2);
  byId("zoom-out").onclick = () => zoom(0.5);
  Object.assign(byId("fit-flight"), { onclick: () => fit(flown), hidden: !flown.length });
  Object.assign(byId("fit-all"), { onclick: () => fit(everything), hidden: !towers.length });

  const keys = [
    ...data.coverage.filter((status) => towers.some((tower) => tower.status === status)).map((status) => [status, words(status)]),
    legs.some((leg) => leg.length > 1) && ["track", "Flight track"],
    legs.some((leg) => leg.length === 1) && ["photo", "Photo"],
    findings.length > 0 && ["finding", "Defect seen from here"],
  ];
  byId("legend").append(...present(keys).map(([name, label]) => el("span", {}, symbol(name), label)));

  function resize(newWidth) {
    scale *= newWidth / width;
    [width, height] = [newWidth, (newWidth * canvas.clientHeight) / canvas.clientWidth];
    draw();
  }
  [width, height] = [canvas.clientWidth || 1150, canvas.clientHeight || 480];
  // The towers that were missed belong in the first view, unless the flight would be lost among them.
  fit(flown.length && span(everything) > 3 * span(flown) ? flown : everything);
  addEventListener("beforeprint", () => resize(700)); // the width of paper, so that names stay legible
  for (const event of ["resize", "afterprint"]) addEventListener(event, () => canvas.clientWidth && resize(canvas.clientWidth));
}
