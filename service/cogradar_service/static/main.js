// Holds the page's state, and ties the streams to the views.

import { drawArray } from "./array.js";
import { list, setToken, Stream } from "./connection.js";
import { Controls } from "./controls.js";
import { byId, setOptions } from "./dom.js";
import { drawRangeDoppler } from "./doppler.js";
import { History, isLook } from "./history.js";
import { sum } from "./numbers.js";
import { drawPlan } from "./plan.js";
import { Space } from "./space.js";
import { tell } from "./story.js";
import { fillTiles } from "./tiles.js";
import { Timeline } from "./timeline.js";
import { listTracks } from "./tracks.js";

const QUIET_MS = 1500;
const FLICKER_MS = 250;
const STATES = {
  live: "Live", waiting: "No scans", reconnecting: "Reconnecting…", connecting: "Connecting",
  disconnected: "Disconnected", empty: "Connected", missing: "Connected", locked: "Locked",
};

let name = null, watch = null, scene = null, listed = "connecting", failures = 0, cards = null;
let radar = null, frame = null, fullSpectrum = null, truth = null, watching = false;
let arrivals = [], heldBack = null, stale = true, scheduled = false;

const control = (message) => scene?.send({ type: "control", ...message });
const past = new History();
const controls = new Controls(control);
const space = new Space(byId("space"), (move) => control({ move }));
const timeline = new Timeline(byId("timeline"));

const named = () => new URLSearchParams(location.search).get("radar");
const pin = (chosen) => history.replaceState(null, "", `?${new URLSearchParams({ radar: chosen })}`);

function choose(chosen) {
  watch?.close();
  scene?.close();
  [name, radar, truth, watching] = [chosen, null, null, false];
  watch = name && new Stream(name, "watch", { onMessage: onWatch, onClose: () => { watching = false; redraw(); } });
  scene = name && new Stream(name, "scene", { onMessage: onScene, onOpen: () => scene.send({ type: "recall" }) });
  document.title = name ? `${name} · cogradar` : "cogradar";
}

function onWatch(message) {
  watching = true;
  if (message.type === "scans") return onScans(message);
  radar = message.type === "radar" ? message : null;
  if (!message.continues) {
    clearTimeout(heldBack);
    [frame, fullSpectrum, arrivals] = [null, null, []];
    past.clear();
  }
  redraw();
}

/** A routine full scan is too short to read, and would make the page flicker. It is shown if no other follows soon. */
function onScans(message) {
  if (message.look) radar.config.task.look = message.look;
  fullSpectrum = message.full_spectrum_db ?? fullSpectrum;
  past.add(radar, message.history);
  arrivals.push({ at: performance.now(), scans: message.history.length + message.dropped });
  const latest = { ...message, row: past.rows.at(-1), full_spectrum_db: fullSpectrum };
  const fleeting = message.history.length > 1 && latest.row.scan === "full" && !isLook(latest.row);
  const show = () => {
    frame = latest;
    redraw();
  };
  clearTimeout(heldBack);
  if (fleeting && frame && !frame.repeated) [frame.repeated, heldBack] = [true, setTimeout(show, FLICKER_MS)];
  else show();
}

function onScene(message) {
  if (message.type !== "truth") return;
  truth = { ...message, at: performance.now() };
  past.addTruths(message.scans ?? []);
  // In real time, the next frame of scans is soon enough.
  stale ||= message.scans?.length > 0 && (message.paused || message.slowdown > 1);
  schedule();
}

/** With one radar and none named in the address, the page shows whichever there is. */
async function poll() {
  const radars = await list("radars");
  failures = radars === "disconnected" ? failures + 1 : 0;
  listed = Array.isArray(radars) ? radars.map((each) => each.name) : radars;
  if (Array.isArray(listed)) {
    const chosen = named() || (listed.includes(name) ? name : listed[0]) || null;
    if (chosen !== name) choose(chosen);
    if (listed.length > 1) pin(name);
    if (name && !Array.isArray(cards)) list("models").then(onModels);
  }
  schedule();
}

function onModels(models) {
  cards = models;
  redraw();
}

function state() {
  if (listed === "locked" || listed === "connecting") return listed;
  if (listed === "disconnected") return radar && failures < 4 ? "reconnecting" : "disconnected";
  if (!radar) return listed.includes(name) && !watching ? "connecting" : named() ? "missing" : "empty";
  if (!watching) return "reconnecting";
  return arrivals.length ? "live" : "waiting";
}

function redraw() {
  stale = true;
  schedule();
}

function schedule() {
  if (!scheduled) requestAnimationFrame(render);
  scheduled = true;
}

function render() {
  scheduled = false;
  const now = performance.now();
  arrivals = arrivals.filter(({ at }) => now - at < QUIET_MS);
  if (now - truth?.at > 2 * QUIET_MS) truth = null;
  showState(state());
  controls.show(truth, radar);
  if (!radar || !byId("story").clientWidth) return;
  if (stale) draw();
  stale = false;
  space.placeTruth(truth);
}

function showState(now) {
  const before = document.body.dataset.state;
  document.body.dataset.state = now;
  stale ||= now !== before;
  if (now === "locked" && before !== now) byId("token").focus();
  byId("connection").textContent = truth?.paused ? "Paused" : STATES[now];
  byId("missing-name").textContent = name;
  // Behind a proxy the list is one replica's, so a radar that answers is added.
  if (Array.isArray(listed)) setOptions(byId("radars"), [...new Set([...listed, ...(radar ? [name] : [])])], name);
}

function draw() {
  const scans = sum(arrivals.slice(1).map((each) => each.scans));
  const scanRate = scans && (1000 * scans) / (arrivals.at(-1).at - arrivals[0].at);
  byId("doppler-panel").hidden = byId("plan-panel").hidden = !radar.config.waveform;
  tell(radar, frame?.row, past.rows, Array.isArray(cards) ? cards : []);
  fillTiles(radar, past, scanRate, truth);
  listTracks(radar, frame?.row, past.followed, (id) => {
    past.follow(past.rows.at(-1), id);
    redraw();
  });
  drawArray(byId("array"), radar, frame?.row);
  space.draw(radar, frame);
  timeline.draw(radar, past);
  if (radar.config.waveform) {
    const sources = frame ? (past.truthOf(frame.row) ?? past.truthOf(past.latestWithTruth()) ?? []) : [];
    drawRangeDoppler(byId("doppler"), frame, sources);
    drawPlan(byId("plan"), radar, frame?.row, past.rows, sources);
  }
}

byId("suggestion").textContent = `cogradar simulate sweep --live --url ${location.origin}`;
byId("radars").onchange = (event) => {
  pin(event.target.value);
  choose(event.target.value);
  redraw();
};
byId("locked").onsubmit = async (event) => {
  event.preventDefault();
  setToken(encodeURI(byId("token").value.trim()));
  await poll();
  if (listed === "locked") byId("token-hint").textContent = "The service did not accept that token.";
};
addEventListener("resize", redraw);
matchMedia("(prefers-color-scheme: dark)").onchange = redraw;
poll();
setInterval(poll, 1000);
