// Three strips over time: direction, levels, and which elements were on.

import { colour, wrap } from "./dom.js";
import uPlot from "./vendor/uplot/uPlot.esm.js";

export class Timeline {
  constructor(node) {
    this.node = node;
    this.rows = this.truths = [];
    this.plots = [
      this.strip("Azimuth (°)", 130, () => this.azimuthRange(), (paint) => this.paintDirections(paint)),
      this.strip("dB", 85, () => this.levelRange(), (paint) => this.paintLevels(paint)),
      this.strip("Element", 135, () => [-0.5, 1.12 * (this.radar?.positions.length ?? 1)], (paint) => this.paintElements(paint), true),
    ];
  }

  draw(radar, rows, truths) {
    Object.assign(this, { radar, rows, truths });
    const times = rows.length > 1 ? [rows[0].time_s, rows.at(-1).time_s] : [0, 1];
    for (const plot of this.plots) {
      if (plot.width !== this.node.clientWidth) plot.setSize({ width: this.node.clientWidth, height: plot.height });
      plot.setData([times, [0, 0]]);
    }
  }

  strip(label, height, range, paintAll, last = false) {
    const axis = { stroke: () => colour("dim"), grid: { stroke: () => colour("line"), width: 1 }, ticks: { show: false }, font: "11px system-ui" };
    const seconds = (_, ticks) => ticks.map((tick) => (last ? `${tick} s` : ""));
    const options = {
      width: 600, height, padding: [8, 14, 0, 0], legend: { show: false }, cursor: { show: false },
      scales: { x: { time: false }, y: { range } },
      axes: [{ ...axis, size: last ? 26 : 8, values: seconds }, { ...axis, label, labelFont: axis.font, labelSize: 16, size: 46, space: 24 }],
      series: [{}, { paths: () => null, points: { show: false } }],
      hooks: { draw: [(plot) => this.paint(plot, paintAll)] },
    };
    return new uPlot(options, [[0, 1], [0, 0]], this.node);
  }

  /** Each scan is a thin column, so sources may come and go and need no series of their own. */
  paint(plot, paintAll) {
    const { ctx, bbox } = plot;
    const column = Math.max(bbox.width / Math.max(this.rows.length - 1, 1), 1);
    const tints = {};
    ctx.save();
    ctx.beginPath();
    ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
    ctx.clip();
    paintAll((name, alpha, time, low, high = low) => {
      const [top, bottom] = [high, low].map((value) => plot.valToPos(value, "y", true));
      const thickness = Math.max(bottom - top, 2 * devicePixelRatio);
      [ctx.fillStyle, ctx.globalAlpha] = [(tints[name] ??= colour(name)), alpha];
      ctx.fillRect(plot.valToPos(time, "x", true) - column / 2, (top + bottom - thickness) / 2, column + 0.3, thickness);
    });
    ctx.restore();
  }

  azimuthRange() {
    const answered = this.rows.filter((row) => row.status === "ok").flatMap((row) => row.targets);
    const ends = answered.flatMap(([azimuth, std]) => [azimuth - 2 * Math.min(std, 5), azimuth + 2 * Math.min(std, 5)]);
    return padded([...ends, ...this.rows.flatMap((row) => row.interferers)], 0.1, [0, 360]);
  }

  levelRange() {
    return padded(this.rows.flatMap((row) => (row.sinr_db === null ? [] : [row.sinr_db, row.targets[0]?.[3] ?? 0])), 2, [0, 20]);
  }

  paintDirections(paint) {
    for (const { time_s, status, targets, interferers } of this.rows) {
      for (const azimuth of interferers) paint("interferer", 0.9, time_s, azimuth);
      for (const [azimuth, std] of targets) {
        if (status === "ok") paint("target", 0.3, time_s, azimuth - 2 * std, azimuth + 2 * std);
        paint("target", status === "ok" ? 1 : 0.25, time_s, azimuth);
      }
    }
    for (const { time_s, sources } of this.truths) {
      for (const source of sources) paint("ink", 1, time_s, wrap(source.azimuth_deg, this.radar.config.field_of_view.azimuth_deg));
    }
  }

  paintLevels(paint) {
    for (const { time_s, targets, sinr_db } of this.rows) {
      if (targets.length) paint("target", 1, time_s, targets[0][3]);
      if (sinr_db !== null) paint("pattern", 1, time_s, sinr_db);
    }
  }

  paintElements(paint) {
    const size = this.radar?.positions.length;
    for (const { time_s, scan, elements, reason } of this.rows) {
      if (scan === "full") paint("spectrum", 0.45, time_s, -1, size - 0.5);
      else for (const element of elements) paint("target", scan === "sweep" ? 0.4 : 1, time_s, element - 0.4, element + 0.4);
      if (reason === "reselect") paint("switch", 1, time_s, size, 1.12 * size);
    }
  }
}

function padded(values, least, otherwise) {
  if (!values.length) return otherwise;
  const [low, high] = values.reduce(([min, max], value) => [Math.min(min, value), Math.max(max, value)], [Infinity, -Infinity]);
  const margin = Math.max(0.1 * (high - low), least);
  return [low - margin, high + margin];
}
