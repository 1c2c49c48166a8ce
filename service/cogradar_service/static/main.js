// Holds the page's state, and ties the streams to the views.

import { drawArray } from "./array.js";
import { listRadars, setToken, Stream } from "./connection.js";
import { byId, setOptions } from "./dom.js";
import { Space } from "./space.js";
import { tell } from "./story.js";
import { Timeline } from "./timeline.js";

const KEPT_SCANS = 500;
const QUIET_MS = 1500;
const STATES = {
  live: "Live", waiting: "No scans", reconnecting: "Reconnecting…",
  disconnected: "Disconnected", empty: "Connected", locked: "Locked",
};

let name = null, watch = null, scene = null, listed = "disconnected", failures = 0;
let radar = null, frame = null, truth = null, watching = false;
let rows = [], truths = [], arrivals = [];

const control = (message) => scene?.send({ type: "control", ...message });
const space = new Space(byId("space"), (move) => control({ move }));
const timeline = new Timeline(byId("timeline"));

function choose(chosen) {
  watch?.close();
  scene?.close();
  [name, radar, truth, watching] = [chosen, null, null, false];
  watch = name && new Stream(name, "watch", onWatch, () => { watching = false; schedule(); });
  scene = name && new Stream(name, "scene", onScene);
  document.title = name ? `${name} · cogradar` : "cogradar";
}

function onWatch(message) {
  watching = true;
  if (message.type === "scans") {
    frame = { ...message, full_spectrum_db: message.full_spectrum_db ?? frame?.full_spectrum_db };
    if (message.look) radar.config.task.look = message.look;
    for (const row of message.history) {
      if (row.time_s < rows.at(-1)?.time_s) [rows, truths] = [[], []];
      rows.push(row);
    }
    rows = rows.slice(-KEPT_SCANS);
    arrivals.push({ at: performance.now(), scans: message.history.length + message.dropped });
  } else {
    [radar, frame, rows, truths, arrivals] = [message.type === "radar" ? message : null, null, [], [], []];
  }
  schedule();
}

function onScene(message) {
  if (message.type !== "truth") return;
  truth = { ...message, at: performance.now() };
  truths = [...truths.slice(-KEPT_SCANS), truth];
  schedule();
}

async function poll() {
  listed = await listRadars();
  failures = listed === "disconnected" ? failures + 1 : 0;
  if (Array.isArray(listed)) {
    // Behind a proxy the list is one replica's, so a radar that was asked for by name is added.
    const asked = new URLSearchParams(location.search).get("radar");
    if (asked && !listed.includes(asked)) listed.push(asked);
    const chosen = [name, asked].find((each) => listed.includes(each)) ?? listed[0] ?? null;
    if (chosen !== name) choose(chosen);
    setOptions(byId("radars"), listed, name);
  }
  schedule();
}

function state() {
  if (listed === "locked") return "locked";
  if (listed === "disconnected") return radar && failures < 4 ? "reconnecting" : "disconnected";
  if (!radar) return name && !watching ? "reconnecting" : "empty";
  if (!watching) return "reconnecting";
  return arrivals.length ? "live" : "waiting";
}

let scheduled = false;
function schedule() {
  if (!scheduled) requestAnimationFrame(render);
  scheduled = true;
}

function render() {
  scheduled = false;
  const now = performance.now();
  arrivals = arrivals.filter(({ at }) => now - at < QUIET_MS);
  if (now - truth?.at > QUIET_MS) truth = null;
  document.body.dataset.state = state();
  byId("connection").textContent = truth?.paused ? "Paused" : STATES[state()];
  showControls();
  if (!radar || !byId("array").clientWidth) return;
  const scans = arrivals.slice(1).reduce((total, each) => total + each.scans, 0);
  tell(radar, frame?.decision, rows, scans && (1000 * scans) / (arrivals.at(-1).at - arrivals[0].at), truth);
  drawArray(byId("array"), radar, frame?.decision);
  space.draw(radar, frame, truth);
  timeline.draw(radar, rows, truths);
}

function showControls() {
  byId("truth-key").hidden = !truth;
  byId("truth-key").textContent = truth?.controllable ? "truth: drag it" : "truth";
  byId("controls").hidden = !truth?.controllable;
  if (!truth?.controllable) return;
  if (document.activeElement !== byId("scenario")) setOptions(byId("scenario"), truth.scenarios, truth.scenario);
  const target = truth.sources.find((source) => source.role === "target");
  if (target && !byId("snr").matches(":active")) byId("snr").value = target.snr_db;
  byId("snr-value").value = `${byId("snr").value} dB`;
  byId("pause").textContent = truth.paused ? "Resume" : "Pause";
}

byId("suggestion").textContent = `cogradar simulate sweep --live --url ${location.origin}`;
byId("radars").onchange = (event) => choose(event.target.value);
byId("scenario").onchange = (event) => control({ scenario: event.target.value });
byId("snr").oninput = (event) => control({ snr_db: event.target.valueAsNumber });
byId("pause").onclick = () => control({ paused: !truth?.paused });
byId("locked").onsubmit = async (event) => {
  event.preventDefault();
  setToken(encodeURI(byId("token").value.trim()));
  await poll();
  if (listed === "locked") byId("token-hint").textContent = "The service did not accept that token.";
};
addEventListener("resize", schedule);
poll();
setInterval(poll, 1000);
