// The radar's state in words and figures.

import { byId, html } from "./dom.js";

const WHY_LOOK = {
  start: "it has just started",
  refresh: "the refresh is due",
  "scene changed": "the scene has changed",
  "no target": "there is no target",
  ambiguous: "the direction is ambiguous",
  "too many sources": "there are too many sources for a subarray",
  "time jumped": "time jumped",
  "track uncertain": "a track is uncertain",
  "sinr fell": "the SINR fell",
  sweep: "the sweep goes on",
};
const LISTED_EVENTS = 11;
const isLook = (row) => row.selector === "full" || row.selector === "sweep";
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export function tell(radar, decision, rows, scanRate, truth) {
  byId("story").textContent = decision ? sentence(radar, decision, rows) : "The radar is configured, and waits for its first scan.";
  byId("warnings").replaceChildren(...(decision?.warnings ?? []).map((warning) => html("li", {}, `⚠ ${warning}`)));
  const tile = (id, value, note) => byId(id).replaceChildren(decision ? value : "–", html("small", {}, decision ? note : ""));
  const [target] = decision?.targets ?? [];
  const size = radar.positions.length;
  const used = rows.reduce((total, row) => total + row.elements.length, 0) / (size * rows.length);
  const fullShare = rows.filter((row) => row.scan === "full").length / rows.length;
  const step = (median(rows.map((row) => row.step_us)) / 1000).toFixed(2);

  tile("direction", ...direction(decision));
  tile("sinr", decision?.sinr_db == null ? "–" : `${decision.sinr_db.toFixed(1)} dB`, target ? `from ${target.snr_db.toFixed(1)} dB at each element` : "");
  tile("saved", `${(100 * (1 - used)).toFixed(0)}%`, `${(100 * fullShare).toFixed(0)}% of scans are full`);
  tile("rate", `${scanRate.toFixed(0)} /s`, `scan ${decision?.seq}`);
  tile("latency", `${step} ms`, truth?.latency_ms ? `${truth.latency_ms.toFixed(2)} ms round trip` : "median, in the radar");
  byId("events").replaceChildren(...events(rows).slice(-LISTED_EVENTS).reverse().map(listItem));
}

function direction(decision) {
  if (!decision || decision.status === "no_target") return ["No target", ""];
  const [target, ...others] = decision.targets;
  if (decision.status === "ambiguous") return ["Ambiguous", `${decision.targets.length + decision.candidates.length} candidates`];
  const notes = [`±${(2 * target.azimuth_std_deg).toFixed(2)}°`];
  if (target.elevation_std_deg !== null) notes.push(`elevation ${target.elevation_deg.toFixed(1)}°`);
  if (others.length) notes.push(`and ${others.length} more`);
  return [`${target.azimuth_deg.toFixed(2)}°`, notes.join(", ")];
}

/** A routine refresh lasts one scan, too short to read, so it does not change the sentence. */
function sentence(radar, decision, rows) {
  const { task, subarray_size } = radar.config;
  const chosen = rows.slice(-5).findLast((row) => !isLook(row));
  if (!chosen) {
    const verb = decision.next.selector === "sweep" ? "Sweeping" : "Running";
    return `${verb} all ${radar.positions.length} antennas, because ${WHY_LOOK[decision.next.reason]}.`;
  }
  const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
  const sources = (list) => new Set(list.map((each) => each.source)).size;
  const aim = task.kind === "doa"
    ? `to locate ${count(sources(decision.targets), "target")}`
    : `to hear ${task.look.azimuth_deg}° past ${count(sources(decision.interferers), "interferer")}`;
  return `Running ${subarray_size} of ${radar.positions.length} antennas ${aim}. They were chosen by ${chosen.selector}.`;
}

/** Repeats of one event in a row are counted, not listed. */
function events(rows) {
  const found = [];
  for (const row of rows) {
    const switched = row.reason === "select" || row.reason === "reselect";
    if (!switched && !isLook(row)) continue;
    const look = `${row.selector === "sweep" ? "Sweep" : "Full scan"}: ${WHY_LOOK[row.reason]}`;
    const text = switched ? `Switch: ${row.selector} chose anew` : look;
    const times = found.at(-1)?.text === text ? found.pop().times + 1 : 1;
    found.push({ text, times, switched, time: row.time_s });
  }
  return found;
}

function listItem({ text, times, switched, time }) {
  const words = html("span", {}, times > 1 ? `${text} (×${times})` : text);
  return html("li", { class: switched ? "switch" : "" }, html("time", {}, `${(time % 1e5).toFixed(2)} s`), words);
}
