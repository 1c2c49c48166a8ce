// The recent scans: the radar's decisions, each joined with the simulator's truth if there is one.

import { quantitiesOf, sum, wrap } from "./numbers.js";

const KEPT_SCANS = 500;
const TRUTH_LAG_SCANS = 30;
const GATE_SIGMAS = 10;
const TRACK_COLOURS = [0, 1, 2, 3, 4, 5].map((number) => `track-${number}`);

export const isLook = (row) => row.selector === "full" || row.selector === "sweep";
export const isSwitch = (row) => row.reason === "select" || row.reason === "reselect";

/** A scan's number repeats at each pass, but not together with the nanoseconds that its step took. */
const fingerprint = ({ seq, step_us }) => `${seq} ${step_us}`;

export class History {
  rows = [];
  /** The id of the track that the tiles follow, and the index of the true target that it stands for. */
  followed = null;
  followedTruth = null;
  followedColour = "target";
  #truths = new Map();

  clear() {
    Object.assign(this, { rows: [], followed: null, followedTruth: null });
  }

  add(radar, rows) {
    const quantities = quantitiesOf(radar);
    for (const row of rows) {
      colourTracks(row.tracks, row.first ? [] : (this.rows.at(-1)?.tracks ?? []));
      row.sources = sourcesOf(row, quantities);
      this.rows.push(row);
    }
    this.rows = this.rows.slice(-KEPT_SCANS);
  }

  addTruths(scans) {
    for (const scan of scans) this.#truths.set(fingerprint(scan), scan.sources);
    for (const key of this.#truths.keys()) {
      if (this.#truths.size <= 2 * KEPT_SCANS) break;
      this.#truths.delete(key);
    }
  }

  /** The true sources of a scan, or undefined. */
  truthOf(row) {
    return (row.truth ??= this.#truths.get(fingerprint(row)));
  }

  /** The last scan whose truth has come too, since the two streams do not keep step. */
  latestWithTruth() {
    return this.rows.slice(-TRUTH_LAG_SCANS).findLast((row) => this.truthOf(row)) ?? this.rows.at(-1);
  }

  /** Stays with one track while it lives, however the targets' strengths trade places. */
  follow(row, id = this.followed) {
    const tracks = row.tracks.filter((track) => track.role === "target");
    const track = tracks.find((each) => each.id === id) ?? tracks.find((each) => each.state === "tracking") ?? tracks[0];
    if (track && track.id !== this.followed) [this.followed, this.followedTruth] = [track.id, null];
    this.followedColour = track?.colour ?? this.followedColour;
    const source = row.sources.find((each) => each.role === "target" && each.id === track?.id);
    const truth = source && this.truthOf(row)?.find((each) => each.entry === source.entry);
    if (truth) this.followedTruth = truth.index;
    return { track, source, truth };
  }

  /** [error, stated 2σ, bound] for the followed true target, whichever track it was on then. */
  errorOf(row, quantity) {
    return this.truthOf(row)?.find((each) => each.index === this.followedTruth)?.errors?.[quantity];
  }
}

/** A target's track keeps its colour for life. A new one takes the colour that is least in use. */
function colourTracks(tracks, before) {
  for (const track of tracks) {
    track.colour = track.role === "target" ? before.find(({ id, role }) => id === track.id && role === "target")?.colour : track.role;
  }
  const uses = (colour) => tracks.filter((track) => track.colour === colour).length;
  for (const track of tracks) track.colour ??= TRACK_COLOURS.reduce((best, colour) => (uses(colour) < uses(best) ? colour : best));
}

/** A decision's entries in one list, each with its role, the id of its track, and a colour. */
function sourcesOf(row, quantities) {
  const sources = ["target", "candidate", "interferer"].flatMap((role) =>
    row[`${role}s`].map((each, entry) => ({ ...each, role, entry, colour: role, doubtful: role === "candidate" || (role === "target" && row.status !== "ok") })),
  );
  const seen = row.tracks.filter((track) => track.state === "tracking");
  const pairs = sources.flatMap((source) =>
    seen.filter((track) => (track.role === "interferer") === (source.role === "interferer"))
      .map((track) => ({ source, track, distance: sigmasApart(source, track, quantities) })),
  );
  const taken = new Set();
  for (const { source, track, distance } of pairs.sort((a, b) => a.distance - b.distance)) {
    if (distance > GATE_SIGMAS || taken.has(source) || taken.has(track)) continue;
    source.id = track.id;
    source.colour = track.colour;
    taken.add(source).add(track);
  }
  return sources;
}

function sigmasApart(source, track, quantities) {
  const known = quantities.filter(({ std }) => source[std] != null && track[std] != null);
  const gap = (key) => (key === "azimuth_deg" ? wrap(source[key] - track[key], [0, 0]) : source[key] - track[key]);
  return Math.sqrt(sum(known.map(({ key, std }) => gap(key) ** 2 / (source[std] ** 2 + track[std] ** 2 + 1e-12))));
}
