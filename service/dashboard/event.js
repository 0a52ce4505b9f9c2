// The picture of one event, seen across and along the beam.

import {begin, colour, roundStep, trace} from "./charts.js";

const HARD_GEV = 1;

// `project` takes a point, and the one whose side of the beam it is drawn on, to the view's plane.
function drawView(canvas, picture, reaches, names, project) {
  const {pen, width, height} = begin(canvas);
  const scales = [(width / 2 - 4) / reaches[0], (height / 2 - 16) / reaches[1]];
  const place = (point, guide = point) => {
    const [right, up] = project(point, guide);
    return [width / 2 + right * scales[0], height / 2 - up * scales[1]];
  };
  // The more there is to draw, the fainter each is.
  const faint = (count, many) => Math.min(0.9, Math.sqrt(many / (count + 1)));
  pen.fillStyle = colour("hit");
  pen.globalAlpha = faint(picture.hits.length, 4000);
  const size = picture.hits.length < 3000 ? 1.8 : 1;
  for (const hit of picture.hits) {
    const [x, y] = place(hit);
    pen.fillRect(x - size / 2, y - size / 2, size, size);
  }
  pen.lineWidth = 0.8;
  for (const hard of [false, true]) {
    const tracks = picture.tracks.filter(track => track.pt >= HARD_GEV === hard);
    pen.strokeStyle = colour(hard ? "hard" : "accent");
    pen.globalAlpha = faint(tracks.length, 28);
    for (const track of tracks) {
      trace(pen, [track.start, ...track.hits].map(point => place(point, track.hits.at(-1))));
      pen.stroke();
    }
  }
  pen.globalAlpha = 1;
  pen.fillStyle = colour("vertex");
  for (const z of picture.vertices) {
    const [x, y] = place([0, 0, z]);
    pen.fillRect(x - 1, y - 1.5, 2, 3);
  }
  const ruler = roundStep(reaches[0] / 5);
  pen.fillStyle = colour("quiet");
  pen.fillText(names, 0, 10);
  pen.fillRect(0, height - 5, ruler * scales[0], 1);
  pen.fillText(`${ruler} cm`, ruler * scales[0] + 5, height - 1);
}

export function drawEvent(across, along, picture, modules) {
  let radius = 1, length = 1;
  for (const {centre, u, v} of modules) {
    const edge = k => Math.abs(centre[k]) + Math.abs(u[k]) + Math.abs(v[k]);
    radius = Math.max(radius, edge(0), edge(1));
    length = Math.max(length, edge(2));
  }
  drawView(across, picture, [radius, radius], "x, y", ([x, y]) => [x, y]);
  drawView(along, picture, [length, radius], "z, ±r (stretched)",
           ([x, y, z], guide) => [z, Math.hypot(x, y) * (guide[1] < 0 ? -1 : 1)]);
}
