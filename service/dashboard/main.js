// Keeps the page up to date. Whatever comes from the daemon goes into it as text, never as markup.

import {drawHistory, drawVertices, short, sum, whole} from "./charts.js";
import {fetchCounts, fetchHistory, fetchModules, fetchPicture, fetchStats} from "./data.js";
import {drawEvent} from "./event.js";
import {drawOccupancy, makeLayers} from "./occupancy.js";

const PERIOD_MS = 2000, MOST_ROWS = 8;
const element = id => document.getElementById(id);
const percent = (part, all) => all ? `${Number((100 * part / all).toPrecision(2))}%` : "–";
const duration = seconds => seconds < 1 ? `${short(1e3 * seconds)} ms` : seconds < 120 ? `${short(seconds)} s`
  : seconds < 7200 ? `${whole(seconds / 60)} min` : `${short(seconds / 3600)} h`;

let geometry = {}, paused = false;

function write(texts) {
  for (const [id, text] of Object.entries(texts)) element(id).textContent = text;
}

function fillTable(id, heads, rows) {
  const line = (tag, cells) => {
    const row = document.createElement("tr");
    for (const cell of cells) row.appendChild(document.createElement(tag)).textContent = cell;
    return row;
  };
  element(id).replaceChildren(line("th", rows.length ? heads : ["none"]),
                              ...rows.slice(0, MOST_ROWS).map(cells => line("td", cells)));
}

function showState(state, grade, warnings) {
  write({state, warning: warnings.join("\n")});
  element("state").className = `pill ${grade}`;
  element("warning").hidden = warnings.length === 0;
  document.body.classList.toggle("stale", state === "no answer");
}

function showHealth(stats) {
  const warnings = stats.workers.filter(({state}) => state !== "up").map(({name, state}) => `Worker ${name} is ${state}.`);
  if (!stats.healthy) warnings.push(`No event is ending. The oldest has waited ${duration(stats.oldest_event_seconds)}.`);
  if (stats.reload_error) warnings.push(`New conditions were refused, and the old ones stay: ${stats.reload_error}`);
  showState(stats.healthy ? stats.state : "stuck", !stats.healthy ? "bad" : stats.ready ? "good" : "warn", warnings);
}

function showFigures(stats) {
  const {recent, events_total: totals} = stats, rates = recent.events_per_second, rate = sum(Object.values(rates));
  write({
    identity: `run ${stats.run}, lumisection ${stats.lumisection} · conditions ${stats.conditions} · ` +
      `build ${stats.build} · up ${duration(stats.uptime_seconds)}`,
    rate: short(rate),
    "rate-note": `${short(recent.received_bytes_per_second / 1e6)} MB/s · ${whole(sum(Object.values(totals)))} in all`,
    latency: rate ? duration(recent.latency_p50_seconds) : "–",
    "latency-note": rate ? `99% within ${duration(recent.latency_p99_seconds)}` : "no recent events",
    busy: percent(recent.busy_threads, sum(Object.values(stats.worker_threads))),
    "busy-note": `${stats.workers.map(({threads, device}) => `${threads} × ${device}`).join(", ")} · ` +
      `${stats.worker_restarts_total} restarts`,
    queue: whole(stats.events_unfinished),
    "queue-note": `the oldest for ${duration(stats.oldest_event_seconds)}`,
  });
  for (const [id, status, grade] of [["degraded", "degraded", "warn"], ["errors", "error", "bad"]]) {
    write({[id]: percent(rates[status], rate), [`${id}-note`]: `${whole(totals[status])} in all`});
    element(id).className = rates[status] ? grade : "";
  }
}

function showTables(stats) {
  fillTable("failures", ["run:lumisection:event", "reason", "ago"], stats.recent_errors.map(
    error => [`${error.run}:${error.lumisection}:${error.event}`, error.reason, duration(Math.ceil(error.seconds_ago))]));
  const drops = stats.fed_drops_total;
  fillTable("feds", ["FED", "errors", "drops"], Object.entries(stats.fed_errors_total)
    .sort((a, b) => drops[b[0]] - drops[a[0]] || b[1] - a[1]).map(([fed, count]) => [fed, short(count), short(drops[fed])]));
  const events = sum(Object.values(stats.events_total));
  fillTable("stages", ["stage", "µs an event"], events ? Object.entries(stats.stage_seconds_total)
    .map(([stage, seconds]) => [stage, short(1e6 * seconds / events)]) : []);
  const counts = ["received", "ok", "degraded", "error"];
  fillTable("lumisections", ["run:lumisection", ...counts], stats.lumisections.reverse()
    .map(row => [`${row.run}:${row.lumisection}`, ...counts.map(key => whole(row[key]))]));
}

async function refresh() {
  const [stats, history, counts, picture] = await Promise.all([fetchStats(), fetchHistory(), fetchCounts(), fetchPicture()]);
  if (geometry.conditions !== stats.conditions) {
    const modules = await fetchModules();
    geometry = {conditions: stats.conditions, modules, layers: makeLayers(element("layers"), modules)};
  }
  showHealth(stats);
  showFigures(stats);
  showTables(stats);
  drawHistory(element("rates"), ["ok", "degraded", "error"].map(name => [name, history.map(row => row[name])]), true);
  const milliseconds = key => history.map(row => 1e3 * row[key] || undefined);
  drawHistory(element("latencies"), [["tail", milliseconds("p99")], ["accent", milliseconds("p50")]], false);
  drawEvent(element("across"), element("along"), picture, geometry.modules);
  write({
    ...drawOccupancy(geometry.layers, element("scale"), counts),
    "vertex-note": drawVertices(element("vertices"), counts.vertices, counts.reach),
    "event-note": picture.allHits ? `${picture.name} · ${whole(picture.allHits)} hits, ` +
      `${whole(picture.allTracks)} tracks, ${whole(picture.allVertices)} vertices` : "none yet",
  });
}

element("pause").onclick = ({target}) => {
  paused = !paused;
  target.textContent = paused ? "Resume" : "Pause";
  target.ariaPressed = paused;
};

for (;;) {
  if (!paused && !document.hidden)
    await refresh().catch(error => showState("no answer", "bad", [`The daemon does not answer (${error.message}).`]));
  await new Promise(resolve => setTimeout(resolve, PERIOD_MS));
}
