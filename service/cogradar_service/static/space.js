// The spectrum and the beam pattern: over azimuth, or as two sky maps. The truth can be dragged.

import { colour, radians, svg, wrap } from "./dom.js";

const MARGIN = { left: 36, right: 14, top: 30, bottom: 22 };
const clamp = (value, [low, high]) => Math.min(Math.max(value, low), high);

export class Space {
  constructor(node, onMove) {
    [this.canvas, this.svg] = node.children;
    this.drawing = svg("g", {});
    this.handles = svg("g", {});
    this.svg.append(this.drawing, this.handles);
    this.onMove = onMove;
  }

  draw(radar, frame, truth) {
    const size = this.svg.getBoundingClientRect();
    const flat = radar.elevations_deg.length === 1;
    this.canvas.hidden = flat;
    this.map = flat ? overAzimuth(radar, frame, size) : skyMaps(radar, frame, size, this.canvas);
    this.drawing.replaceChildren(...this.map.shapes);
    this.placeHandles(truth);
  }

  /** Handles outlive redraws, so that a drag or the keyboard's focus is not lost. */
  placeHandles(truth) {
    const sources = truth?.sources ?? [];
    while (this.handles.children.length > sources.length) this.handles.lastChild.remove();
    while (this.handles.children.length < sources.length) this.handles.append(this.newHandle());
    sources.forEach((source, order) => {
      const handle = this.handles.children[order];
      handle.source = truth.controllable ? source : null;
      handle.classList.toggle("movable", truth.controllable);
      handle.setAttribute("aria-label", `${source.role} at ${source.azimuth_deg.toFixed(0)}°`);
      handle.setAttribute("transform", `translate(${this.map.place(source)})`);
    });
  }

  newHandle() {
    const handle = svg("path", { class: "truth", d: "M0-9L8 0L0 9L-8 0Z", tabindex: 0 });
    const move = (direction) => handle.source && this.onMove({ index: handle.source.index, ...direction });
    handle.onpointerdown = (event) => handle.setPointerCapture(event.pointerId);
    handle.onpointermove = (event) => {
      const { left, top } = this.svg.getBoundingClientRect();
      if (handle.hasPointerCapture(event.pointerId)) move(this.map.direction(event.clientX - left, event.clientY - top));
    };
    handle.onkeydown = (event) => {
      const step = { ArrowLeft: -2, ArrowRight: 2 }[event.key];
      if (step && handle.source) move({ azimuth_deg: handle.source.azimuth_deg + step });
    };
    return handle;
  }
}

function* sourcesOf(decision) {
  for (const source of decision?.targets ?? []) yield [source, decision.status === "ok" ? "target" : "target ambiguous"];
  for (const source of decision?.candidates ?? []) yield [source, "target ambiguous"];
  for (const source of decision?.interferers ?? []) yield [source, "interferer"];
}

function overAzimuth(radar, frame, { width, height }) {
  const view = radar.config.field_of_view.azimuth_deg;
  const spectrum = frame?.full_spectrum_db ?? frame?.spectrum_db ?? [];
  const range = [-50, 10 * Math.ceil(Math.max(5, ...spectrum) / 10 + 0.2)];
  const [across, down] = [width - MARGIN.left - MARGIN.right, height - MARGIN.top - MARGIN.bottom];
  const x = (azimuth) => MARGIN.left + (across * (clamp(azimuth, view) - view[0])) / (view[1] - view[0]);
  const y = (level) => MARGIN.top + (down * (range[1] - clamp(level, range))) / (range[1] - range[0]);
  const curve = (levels) => levels.map((level, i) => `${x(radar.azimuths_deg[i]).toFixed(1)} ${y(level).toFixed(1)}`).join("L");

  const shapes = [];
  for (let level = -40; level <= range[1]; level += 20) {
    shapes.push(svg("line", { class: "grid", x1: x(view[0]), x2: x(view[1]), y1: y(level), y2: y(level) }));
    shapes.push(svg("text", { x: 16, y: y(level) }, String(level)));
  }
  const step = [1, 2, 5, 10, 30, 45, 90].find((each) => (across * each) / (view[1] - view[0]) > 45) ?? 90;
  for (let azimuth = Math.ceil(view[0] / step) * step; azimuth <= view[1]; azimuth += step) {
    shapes.push(svg("text", { x: x(azimuth), y: height - 8 }, `${azimuth}°`));
  }
  if (spectrum.length) shapes.push(svg("path", { class: "spectrum", d: `M${x(view[0])} ${y(-99)}L${curve(spectrum)}V${y(-99)}Z` }));
  if (frame?.pattern_db) shapes.push(svg("path", { class: "pattern", d: `M${curve(frame.pattern_db)}` }));
  for (const [source, role] of sourcesOf(frame?.decision)) {
    const at = x(source.azimuth_deg);
    shapes.push(svg("line", { class: role, x1: at, x2: at, y1: MARGIN.top, y2: y(-99) }));
    shapes.push(svg("text", { class: role, x: at, y: 6 }, `${source.azimuth_deg.toFixed(1)}°`));
  }
  return {
    shapes,
    place: (source) => [x(wrap(source.azimuth_deg, view)), MARGIN.top - 7],
    direction: (px) => ({ azimuth_deg: clamp(view[0] + ((px - MARGIN.left) / across) * (view[1] - view[0]), view) }),
  };
}

/** The zenith is in the middle, and the lowest elevation on the rim. */
function skyMaps(radar, frame, { width, height }, canvas) {
  const view = radar.config.field_of_view;
  const [radius, depth] = [Math.min(width / 4, height / 2) - 18, 90 - view.elevation_deg[0]];
  const centres = [width / 4, (3 * width) / 4];
  const place = ({ azimuth_deg, elevation_deg }, centre = centres[0]) => {
    const out = (radius * (90 - elevation_deg)) / depth;
    return [centre + out * Math.cos(radians(azimuth_deg)), height / 2 - out * Math.sin(radians(azimuth_deg))];
  };
  const direction = (px, py, centre = centres[0]) => ({
    azimuth_deg: wrap((Math.atan2(height / 2 - py, px - centre) * 180) / Math.PI, view.azimuth_deg),
    elevation_deg: 90 - (depth * Math.hypot(px - centre, py - height / 2)) / radius,
  });

  [canvas.width, canvas.height] = [Math.round(width), Math.round(height)];
  const image = new ImageData(canvas.width, canvas.height);
  const layers = { spectrum: frame?.full_spectrum_db ?? frame?.spectrum_db, pattern: frame?.pattern_db };
  const shapes = Object.entries(layers).flatMap(([name, levels], side) => {
    const centre = centres[side];
    if (levels) shade(image, radar, levels, colour(side ? name : "dim"), centre, radius, (px, py) => direction(px, py, centre));
    const rings = [1, 2, 3].map((third) => svg("circle", { class: "grid", cx: centre, cy: height / 2, r: (radius * third) / 3 }));
    const labels = [0, 90, 270].map((azimuth_deg) => {
      const [x, y] = place({ azimuth_deg, elevation_deg: 90 - depth * (1 + 11 / radius) }, centre);
      return svg("text", { x, y }, `${azimuth_deg}°`);
    });
    const marks = [...sourcesOf(frame?.decision)].map(([source, role]) => {
      const [cx, cy] = place(source, centre);
      return svg("circle", { class: role, cx, cy, r: 12 });
    });
    return [...rings, ...labels, ...marks];
  });
  canvas.getContext("2d").putImageData(image, 0, 0);
  const inView = (px, py) => {
    const found = direction(px, py);
    return { azimuth_deg: found.azimuth_deg, elevation_deg: clamp(found.elevation_deg, view.elevation_deg) };
  };
  return { shapes, place, direction: inView };
}

function shade(image, radar, levels, tint, centre, radius, direction) {
  const [top, columns] = [Math.max(...levels), radar.azimuths_deg.length];
  const channels = [1, 3, 5].map((start) => parseInt(tint.slice(start, start + 2), 16));
  const nearest = (value, axis) => Math.round(((value - axis[0]) / (axis.at(-1) - axis[0])) * (axis.length - 1));
  for (let py = 0; py < image.height; py++) {
    for (let px = Math.ceil(centre - radius); px < centre + radius; px++) {
      const { azimuth_deg, elevation_deg } = direction(px, py);
      const [column, row] = [nearest(azimuth_deg, radar.azimuths_deg), nearest(elevation_deg, radar.elevations_deg)];
      if (column < 0 || column >= columns || row < 0 || row >= radar.elevations_deg.length) continue;
      image.data.set([...channels, 255 * (1 - (top - levels[row * columns + column]) / 25)], 4 * (py * image.width + px));
    }
  }
}
