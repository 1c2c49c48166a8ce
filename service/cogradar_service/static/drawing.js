// What the pictures share: labels that keep apart, and shading with its scale in dB.

import { colour, svg } from "./dom.js";
import { clamp, fixed } from "./numbers.js";

export const DIAMOND = "M0-9L8 0L0 9L-8 0Z";
export const smallDiamond = (x, y) => svg("path", { class: "truth", d: DIAMOND, transform: `translate(${x} ${y}) scale(.55)` });
export const classOf = (source) => `${source.role} ${source.colour}${source.doubtful ? " doubtful" : ""}`;

/** A circle round a source, edged so that it shows on dark shading. */
export const ring = (mark, r) => ["edge", classOf(mark)].map((kind) => svg("circle", { class: kind, cx: mark.x, cy: mark.y, r }));

/** Places at least `gap` apart within `limits`, each near the one that it is given. `places` rise. */
export function spread(places, gap, [low, high]) {
  const groups = [];
  for (const place of places) {
    let group = { total: place, count: 1 };
    for (;;) {
      const half = ((group.count - 1) * gap) / 2;
      group.first = clamp(group.total / group.count, [low + half, high - half]) - half;
      const before = groups.at(-1);
      if (!before || before.first + before.count * gap <= group.first) break;
      groups.pop();
      group = { total: before.total + group.total, count: before.count + group.count };
    }
    groups.push(group);
  }
  return groups.flatMap(({ first, count }) => Array.from({ length: count }, (_, i) => first + i * gap));
}

/** Ids beside their marks, each on the first side that is free. One that has no room is left out. */
export function idLabels(marks, reach) {
  const taken = marks.map(({ x, y }) => [x, y]);
  return marks.filter(({ id }) => id).flatMap(({ id, colour, x, y }) => {
    const sides = [[1.2, 0], [-1.2, 0], [0, -1], [0, 1]].map(([dx, dy]) => [x + reach * dx, y + reach * dy]);
    const place = sides.find(([px, py]) => taken.every(([tx, ty]) => Math.abs(px - tx) > 18 || Math.abs(py - ty) > 12));
    if (!place) return [];
    taken.push(place);
    return [svg("text", { class: `label halo ${colour}`, x: place[0], y: place[1] }, `#${id}`)];
  });
}

/** Sizes a canvas to its box, which clears it. */
export function cleared(canvas, { width, height }) {
  [canvas.width, canvas.height] = [Math.round(width), Math.round(height)];
  return canvas.getContext("2d");
}

/** Paints `levelAt(x, y)` over a box, from clear at `range[0]` dB to the whole colour at `range[1]`. */
export function shade(context, box, tint, [low, high], levelAt) {
  const [left, top, width, height] = box.map(Math.round);
  if (width < 1 || height < 1) return;
  const image = new ImageData(width, height);
  const [red, green, blue] = [1, 3, 5].map((start) => parseInt(colour(tint).slice(start, start + 2), 16));
  for (let y = 0, at = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      image.data[at++] = red;
      image.data[at++] = green;
      image.data[at++] = blue;
      image.data[at++] = (255 * (levelAt(left + x + 0.5, top + y + 0.5) - low)) / (high - low);
    }
  }
  context.putImageData(image, left, top);
}

/** A bar of the shading, with its two ends in dB. */
export function shadeScale(context, [left, top, width], tint, [low, high]) {
  shade(context, [left, top, width, 8], tint, [0, width], (x) => x - left);
  return [
    svg("rect", { class: "grid", x: left, y: top, width, height: 8 }),
    svg("text", { class: "scale end", x: left - 4, y: top + 4 }, fixed(low, 0)),
    svg("text", { class: "scale start", x: left + width + 4, y: top + 4 }, `${fixed(high, 0)} dB`),
  ];
}
