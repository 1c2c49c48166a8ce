// The followed track in figures, beside the truth and the bound.

import { byId, html } from "./dom.js";
import { counted, fixed, percent, quantile, quantitiesOf, rms, signed, twoSigma, wrap } from "./numbers.js";

const brief = (value, digits = 3) => (value < 10 ** digits ? value.toPrecision(digits) : fixed(value, 0));

export function fillTiles(radar, past, scanRate, truth) {
  const [row, quantities] = [past.latestWithTruth(), quantitiesOf(radar)];
  const followed = row ? past.follow(row) : {};
  const errorsOf = (key) => past.rows.map((each) => past.errorOf(each, key)).filter(Boolean);
  for (const id of ["elevation", "range", "speed"]) byId(id).hidden = !quantities.some((each) => each.id === id);
  for (const quantity of quantities) estimateTile(radar, quantity, row, followed, errorsOf(quantity.key));
  accuracyTile(radar, errorsOf("angle_deg"));
  byId("accuracy").hidden = !truth && !past.rows.some((each) => past.truthOf(each));

  const sinr = row?.sinr_db == null ? [] : [`${fixed(row.sinr_db, 1)} dB`, `from ${fixed(row.targets[0].snr_db, 1)} dB`, "at each element"];
  fill("sinr", radar.config.task.kind === "doa" ? "SINR, strongest target" : "SINR of the beam", ...sinr);
  const step = row && `${fixed(quantile(past.rows.map((each) => each.step_us), 0.5) / 1000, 2)} ms`;
  fill("latency", "Time for a step", step, `${fixed(scanRate, 0)} scans/s`, truth?.latency_ms ? `${fixed(truth.latency_ms, 2)} ms round trip` : "");
}

function fill(id, heading, value = "–", first = "", second = "") {
  const [term, description] = byId(id).children;
  term.textContent = heading;
  description.replaceChildren(...[value].flat(), html("small", {}, first), html("small", {}, second));
}

function estimateTile(radar, { id, name, key, std, unit, digits }, row, { track, source, truth }, errors) {
  byId(id).className = track?.colour ?? "";
  const heading = track ? `${name} ±2σ, #${track.id}` : `${name} ±2σ`;
  if (row?.status === "ambiguous") return fill(id, name, "Ambiguous", counted(row.targets.length + row.candidates.length, "candidate"));
  const estimate = source ?? track ?? row?.targets[0];
  if (!estimate) return fill(id, heading, row && "No target");
  const value = [`${fixed(estimate[key], digits)}${unit} `, html("span", {}, estimate[std] == null ? "" : twoSigma(estimate[std], digits))];
  if (estimate === track) return fill(id, heading, value, "not seen: predicted");
  if (truth?.[key] == null) return fill(id, heading, value, `${percent(estimate.confidence)} confidence`);
  const [actual, error] = key === "azimuth_deg"
    ? [wrap(truth[key], radar.config.field_of_view.azimuth_deg), wrap(estimate[key] - truth[key], [0, 0])]
    : [truth[key], estimate[key] - truth[key]];
  const [found, bound] = [0, 2].map((column) => brief(rms(errors.map((each) => each[column])), 2));
  const against = [`true ${fixed(actual, digits)}`, `error ${signed(error, digits)}`];
  if (errors.length) fill(id, heading, value, against.join(", "), `RMSE ${found}, CRB ${bound}`);
  else fill(id, heading, value, ...against.map((each) => each + unit));
}

function accuracyTile(radar, errors) {
  const heading = radar.elevations_deg.length > 1 ? "Great-circle RMSE" : "Azimuth RMSE";
  if (!errors.length) return fill("accuracy", heading);
  const bounds = errors.map(([, , bound]) => bound).filter(Number.isFinite);
  const bound = bounds.length ? `Cramér-Rao bound ${brief(rms(bounds))}°` : "too close for a bound";
  const covered = errors.filter(([error, band]) => Math.abs(error) <= band).length;
  fill("accuracy", heading, `${brief(rms(errors.map(([error]) => error)))}°`, bound, `${percent(covered / errors.length)} of ${errors.length} within 2σ`);
}
