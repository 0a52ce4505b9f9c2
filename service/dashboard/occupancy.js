// The map of modules: a barrel is unrolled, with z across and azimuth up, and a disk is seen along the beam.

import {begin, colour, short, trace, whole} from "./charts.js";

const SHADES = [[38, 42, 98], [44, 92, 158], [40, 150, 168], [106, 204, 152], [226, 242, 178]];
const RING_CM = 0.5, LEAST_RING = 6; // modules this close in z, or in r on a disk, should see alike
const LEAST_EXPECTED = 15; // hits; with fewer, a module may be empty by chance
const MOST_NAMED = 12, MOST_CIRCLED = 30;

function shade(share) {
  const at = Math.max(0, Math.min(share, 0.999)) * (SHADES.length - 1), below = Math.floor(at);
  return `rgb(${SHADES[below].map((part, k) => Math.round(part + (at - below) * (SHADES[below + 1][k] - part)))})`;
}

function median(numbers) {
  return numbers.sort((a, b) => a - b)[numbers.length >> 1] ?? 0;
}

function outline({centre, u, v, onDisk}) {
  const middle = Math.atan2(centre[1], centre[0]);
  return [[-1, -1], [1, -1], [1, 1], [-1, 1]].map(([a, b]) => {
    const [x, y, z] = [0, 1, 2].map(k => centre[k] + a * u[k] + b * v[k]), turn = Math.atan2(y, x) - middle;
    return onDisk ? [x, y] : [z, middle + Math.atan2(Math.sin(turn), Math.cos(turn))];
  });
}

function ringsOf(modules) {
  const along = ({centre, onDisk}) => onDisk ? Math.hypot(centre[0], centre[1]) : centre[2], rings = [];
  for (const module of [...modules].sort((a, b) => along(a) - along(b))) {
    const ring = rings.at(-1);
    if (ring && (ring.length < LEAST_RING || along(module) - along(ring[0]) < RING_CM)) ring.push(module);
    else rings.push([module]);
  }
  return rings;
}

// Gives each module its hits, and a verdict from those of its ring.
function judge(layer, counts) {
  const usual = modules => median(modules.map(module => module.hits).filter(Boolean));
  for (const module of layer.modules) module.hits = counts.modules[module.place] ?? 0;
  const otherwise = usual(layer.modules) || counts.hits / Math.max(counts.modules.length, 1);
  for (const ring of layer.rings) {
    const firing = ring.filter(module => module.hits).length;
    const expected = firing >= LEAST_RING / 2 ? usual(ring) : otherwise;
    for (const module of ring)
      module.verdict = module.masked ? "masked"
        : expected >= LEAST_EXPECTED && module.hits <= expected / 20 ? "dead"
        : module.hits > 3 * expected + 6 * Math.sqrt(expected) + 10 ? "noisy" : "";
  }
}

function drawLayer(layer, shadeOf) {
  const {pen, width, height} = begin(layer.canvas), [low, high] = layer.bounds;
  const place = ([x, y]) => [1 + (x - low[0]) / (high[0] - low[0]) * (width - 2),
                             1 + (high[1] - y) / (high[1] - low[1]) * (height - 2)];
  const paint = verdict => colour(verdict === "dead" ? "error" : verdict);
  const marked = layer.modules.filter(module => module.verdict), suspects = marked.filter(module => !module.masked);
  for (const module of [...layer.modules.filter(module => !module.verdict), ...marked]) {
    const corners = module.outline.map(place);
    module.spot = [0, 1].map(k => (corners[0][k] + corners[2][k]) / 2);
    pen.fillStyle = module.verdict ? paint(module.verdict) : shadeOf(module.hits);
    trace(pen, corners);
    pen.fill();
  }
  // A module may be smaller than a pixel of the screen.
  for (const module of layer.modules.length > 1000 && suspects.length <= MOST_CIRCLED ? suspects : []) {
    pen.strokeStyle = paint(module.verdict);
    pen.beginPath();
    pen.arc(...module.spot, 4, 0, 2 * Math.PI);
    pen.stroke();
  }
}

function makeLayer(modules) {
  const figure = document.createElement("figure"), caption = document.createElement("figcaption");
  const canvas = document.createElement("canvas"), {onDisk, layer} = modules[0];
  figure.className = onDisk ? "disk" : "barrel";
  caption.textContent = `${layer} · ${figure.className}`;
  figure.append(caption, canvas);
  canvas.onmousemove = ({offsetX, offsetY}) => {
    const distance = ({spot}) => Math.hypot(spot[0] - offsetX, spot[1] - offsetY);
    const nearest = modules.reduce((best, module) => distance(module) < distance(best) ? module : best);
    canvas.title = `module ${nearest.number}: ${whole(nearest.hits)} hits ${nearest.verdict}`;
  };
  const corners = modules.flatMap(module => module.outline = outline(module));
  const bounds = [Math.min, Math.max].map(pick => corners.reduce((a, b) => [pick(a[0], b[0]), pick(a[1], b[1])]));
  return {figure, canvas, modules, bounds, rings: ringsOf(modules)};
}

export function makeLayers(holder, modules) {
  const groups = [];
  for (const module of modules) (groups[module.layer] ??= []).push(module);
  const layers = groups.filter(Boolean).map(makeLayer);
  holder.replaceChildren(...layers.map(layer => layer.figure));
  return layers;
}

function nameSuspects(modules) {
  return ["dead", "noisy", "masked"].map(verdict => {
    const numbers = modules.filter(module => module.verdict === verdict).map(module => module.number);
    const named = numbers.slice(0, MOST_NAMED).join(", ") + (numbers.length > MOST_NAMED ? ", …" : "");
    return `${whole(numbers.length)} ${verdict}${named && verdict !== "masked" ? ` (${named})` : ""}`;
  }).join(" · ");
}

// Returns the texts that go with the map.
export function drawOccupancy(layers, scale, counts) {
  for (const layer of layers) judge(layer, counts);
  const modules = layers.flatMap(layer => layer.modules);
  const usual = modules.filter(module => module.hits && !module.verdict).map(module => module.hits);
  const least = usual.reduce((a, b) => Math.min(a, b), usual[0] ?? 1);
  const most = usual.reduce((a, b) => Math.max(a, b), 2 * least), empty = colour("line");
  for (const layer of layers)
    drawLayer(layer, hits => hits ? shade(Math.log(hits / least) / Math.log(most / least)) : empty);
  const {pen, width, height} = begin(scale);
  for (let x = 0; x < width; x++) {
    pen.fillStyle = shade(x / width);
    pen.fillRect(x, 0, 1, height);
  }
  const perEvent = hits => short(counts.events ? hits / counts.events : 0);
  return {"scale-low": perEvent(least), "scale-high": `${perEvent(most)} hits an event`, suspects: nameSuspects(modules),
          "occupancy-note": `${whole(modules.length)} modules, ${whole(counts.events)} sampled events`};
}
