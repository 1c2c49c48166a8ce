// The spectrum and the beam pattern over azimuth.

import { svg } from "./dom.js";
import { classOf, spread } from "./drawing.js";
import { clamp, fixed, multiples, scale, wrap } from "./numbers.js";

const MARGIN = { left: 36, right: 14, top: 42, bottom: 22 };
const LABEL_PX = { whole: 70, id: 28 };

export function overAzimuth(radar, frame, { width, height }) {
  const view = radar.config.field_of_view.azimuth_deg;
  const spectrum = frame?.full_spectrum_db ?? frame?.spectrum_db ?? [];
  const range = [-50, 10 * Math.ceil(Math.max(5, ...spectrum) / 10 + 0.2)];
  const [across, down] = [[MARGIN.left, width - MARGIN.right], [height - MARGIN.bottom, MARGIN.top]];
  const x = (azimuth) => clamp(scale(view, across)(azimuth), across);
  const y = (level) => scale(range, down)(clamp(level, range));
  const curve = (levels) => levels.map((level, i) => `${x(radar.azimuths_deg[i]).toFixed(1)} ${y(level).toFixed(1)}`).join("L");

  const shapes = multiples(20, range).flatMap((level) => [
    svg("line", { class: "grid", x1: across[0], x2: across[1], y1: y(level), y2: y(level) }),
    svg("text", { x: 16, y: y(level) }, String(level)),
  ]);
  const step = [1, 2, 5, 10, 30, 45, 90].find((each) => x(view[0] + each) - across[0] > 45) ?? 90;
  shapes.push(...multiples(step, view).map((azimuth) => svg("text", { x: x(azimuth), y: height - 8 }, `${azimuth}°`)));
  if (spectrum.length) shapes.push(svg("path", { class: "spectrum", d: `M${across[0]} ${down[0]}L${curve(spectrum)}V${down[0]}Z` }));
  if (frame?.pattern_db) shapes.push(svg("path", { class: "pattern", d: `M${curve(frame.pattern_db)}` }));

  const sources = (frame?.row.sources ?? []).toSorted((a, b) => a.azimuth_deg - b.azimuth_deg);
  for (const source of sources) {
    const at = x(source.azimuth_deg);
    shapes.push(svg("line", { class: classOf(source), x1: at, x2: at, y1: MARGIN.top - 18, y2: down[0] }));
  }
  return {
    shapes: [...shapes, ...labels(sources, x, width)],
    place: (source) => [x(wrap(source.azimuth_deg, view)), MARGIN.top - 9],
    direction: (px) => [scale(across, view)(clamp(px, across))],
  };
}

/** Each is led aside until it has room. In a crowd there are ids alone, or none. */
function labels(all, x, width) {
  const roomy = all.length * LABEL_PX.whole <= width;
  const [gap, sources] = roomy ? [LABEL_PX.whole, all] : [LABEL_PX.id, all.filter(({ id }) => id)];
  if (sources.length * gap > width) return [];
  const places = spread(sources.map((source) => x(source.azimuth_deg)), gap, [gap / 2, width - gap / 2]);
  return sources.flatMap((source, i) => {
    const words = [source.id && `#${source.id}`, roomy && `${fixed(source.azimuth_deg, 1)}°${source.doubtful ? "?" : ""}`];
    return [
      svg("path", { class: `leader ${source.colour}`, d: `M${places[i]} 14L${x(source.azimuth_deg)} ${MARGIN.top - 18}` }),
      svg("text", { class: `label ${source.colour}`, x: places[i], y: 6 }, words.filter(Boolean).join(" ")),
    ];
  });
}
