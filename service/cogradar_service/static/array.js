// The array from above, with a ray towards each source.

import { radians, svg } from "./dom.js";

export function drawArray(node, radar, decision) {
  const { width, height } = node.getBoundingClientRect();
  const points = onPaper(radar.positions);
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const [spanX, spanY] = [xs, ys].map((values) => Math.max(...values) - Math.min(...values));
  const scale = Math.min((width - 50) / (spanX || 1e-9), (height - 50) / (spanY || 1e-9));
  const x = (value) => width / 2 + scale * (value - Math.min(...xs) - spanX / 2);
  const y = (value) => height / 2 - scale * (value - Math.min(...ys) - spanY / 2);
  const radius = Math.max(2, Math.min(11, 0.42 * scale * usualGap(points)));

  const reach = Math.min(width, height) / 2 - 4;
  const rays = ["target", "interferer"].flatMap((role) =>
    (decision?.[`${role}s`] ?? []).map((source) => {
      const [azimuth, length] = [radians(source.azimuth_deg), reach * Math.cos(radians(source.elevation_deg))];
      const [x2, y2] = [width / 2 + length * Math.cos(azimuth), height / 2 - length * Math.sin(azimuth)];
      return svg("line", { class: role, x1: width / 2, y1: height / 2, x2, y2 });
    }),
  );
  const elements = points.flatMap(([px, py], element) => {
    const dead = decision?.dead_elements.includes(element);
    const state = dead ? "dead" : decision?.elements.includes(element) ? "on" : "off";
    const label = dead ? "✕" : radius >= 7 ? String(element) : "";
    return [
      svg("circle", { class: state, cx: x(px), cy: y(py), r: radius }, svg("title", {}, `Element ${element}: ${state}`)),
      svg("text", { class: state, x: x(px), y: y(py) }, label),
    ];
  });
  node.replaceChildren(...rays, ...elements);
}

/** Height slants up the page, or stacked elements would hide each other. */
const onPaper = (positions) => positions.map(([x, y, z]) => [x + 0.15 * z, y + 0.35 * z]);

function usualGap(points) {
  const nearest = points.slice(0, 32).map(([x, y], own) =>
    Math.min(...points.filter((_, other) => other !== own).map(([px, py]) => Math.hypot(px - x, py - y))),
  );
  return nearest.sort((a, b) => a - b)[nearest.length >> 1];
}
