// Fetches what the daemon serves under /view. view.h and history.h give the layouts.

const VERTEX_BINS = 80;

async function get(name) {
  const response = await fetch(`view/${name}`, {signal: AbortSignal.timeout(5000)});
  if (!response.ok) throw new Error(`${name}: ${response.status}`);
  return response;
}

async function words(name) {
  const bytes = await (await get(name)).arrayBuffer();
  return [new Uint32Array(bytes), new Float32Array(bytes)];
}

function rows(array, width) {
  return Array.from({length: array.length / width}, (_, i) => array.subarray(i * width, (i + 1) * width));
}

export async function fetchStats() {
  return (await get("stats")).json();
}

export async function fetchHistory() {
  const [, floats] = await words("history");
  return rows(floats, 8).map(([ok, degraded, error, , , p50, p99]) => ({ok, degraded, error, p50, p99}));
}

export async function fetchModules() {
  const [wholes, floats] = await words("modules"), facts = rows(wholes, 13);
  return rows(floats, 13).map((row, place) => {
    const [number, layer, onDisk, masked] = facts[place];
    return {place, number, layer, onDisk, masked, centre: row.subarray(4), u: row.subarray(7), v: row.subarray(10)};
  });
}

export async function fetchCounts() {
  const [wholes, floats] = await words("counts");
  return {reach: floats[0], events: wholes[1], hits: wholes[2], vertices: wholes.subarray(3, 3 + VERTEX_BINS),
          modules: wholes.subarray(3 + VERTEX_BINS)};
}

export async function fetchPicture() {
  const [wholes, floats] = await words("picture");
  const [, , run, lumisection, allHits, allTracks, allVertices, hitCount, trackCount, vertexCount] = wholes;
  const tracksAt = 10 + 3 * hitCount, verticesAt = floats.length - vertexCount;
  const trackWords = (verticesAt - tracksAt) / trackCount || 1;
  const tracks = rows(floats.subarray(tracksAt, verticesAt), trackWords).map(row => {
    const [pt, tip, phi, zip, length] = row;
    return {pt, start: [tip * Math.sin(phi), -tip * Math.cos(phi), zip], hits: rows(row.subarray(5, 5 + 3 * length), 3)};
  });
  return {name: `${run}:${lumisection}:${new BigUint64Array(wholes.buffer, 0, 1)[0]}`, allHits, allTracks, allVertices,
          hits: rows(floats.subarray(10, tracksAt), 3), tracks, vertices: floats.subarray(verticesAt)};
}
