// What surrounds the slices: the ruler, the tracks' names, launch arrows, gauges and the selected range.
import { scaleLinear } from "d3-scale";
import { fitted } from "../../charts/frame";
import { mixed, palette } from "../../colours";
import { bytes, nanos, percent, round } from "../../format";
import { isWithin } from "../../state/selection";
import { gaugeHeight, laneHeight } from "./rows";
import { xOf, type Scene } from "./scene";
import type { Context } from "./svg_context";

// More than this hide the slices, so then only the hovered and the selected are drawn.
const mostArrows = 120;
const units = [
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
  [1, "ns"],
] as const;

function ticksOf({ window, areas }: Scene): number[] {
  return scaleLinear([window.from, window.to], [0, 1]).ticks(Math.max(areas.plotWidth / 130, 2));
}

export function paintGrid(context: Context, scene: Scene): void {
  const { areas, theme } = scene;
  context.fillStyle = theme.surface;
  context.fillRect(0, 0, areas.width, areas.height);
  context.fillStyle = theme.line;
  for (const tick of ticksOf(scene)) {
    context.fillRect(Math.round(xOf(scene, tick)), areas.top - 6, 1, areas.height);
  }
}

export function paintRuler(context: Context, scene: Scene): void {
  const { areas, theme, window } = scene;
  const ticks = ticksOf(scene);
  const [size, unit] = units.find(([each]) => window.to >= each) ?? units[3];
  const digits = Math.max(Math.ceil(-Math.log10(((ticks[1] ?? 1) - (ticks[0] ?? 0)) / size) - 1e-6), 0);
  context.font = `11px ${theme.font}`;
  context.fillStyle = theme.muted;
  for (const tick of ticks) {
    context.fillText(
      `${(tick / size).toFixed(Math.min(digits, 12))} ${unit}`,
      xOf(scene, tick) + 4,
      areas.top / 2,
    );
  }
  context.fillText(
    `${nanos(Math.round(window.to - window.from))} in view`,
    10,
    areas.top / 2,
    areas.left - 14,
  );
  context.fillStyle = theme.line;
  context.fillRect(0, areas.top - 1, areas.width, 1);
  context.fillRect(areas.left - 1, 0, 1, areas.height);
}

export function paintNames(context: Context, { areas, theme, rows, scrollTop }: Scene): void {
  for (const { track, top, lanes, startsGroup } of rows.within(
    scrollTop,
    scrollTop + areas.bottom - areas.top,
  )) {
    const y = areas.top + top - scrollTop;
    if (startsGroup) {
      context.fillStyle = theme.sunken;
      context.fillRect(0, y - 24, areas.width, 21);
      context.fillStyle = theme.text;
      context.font = `600 12px ${theme.font}`;
      context.fillText(track.group.slice(0, 200), 10, y - 13);
    }
    // A tall track keeps its name in sight.
    const nameY = Math.min(Math.max(y, areas.top), y + (lanes - 1) * laneHeight) + laneHeight / 2;
    context.font = `12px ${theme.font}`;
    context.fillStyle = theme.text;
    context.fillText(fitted(track.name, areas.left - 30), 22, nameY);
    context.fillStyle = theme.muted;
    if (track.lanes > 1) {
      context.fillText(lanes < track.lanes ? "▸" : "▾", 9, nameY);
    }
    if (lanes > 1 && lanes < track.lanes) {
      context.fillText(`${track.lanes - lanes} more levels`, 22, y + (lanes - 0.5) * laneHeight);
    }
  }
}

function arrow(context: Context, x1: number, y1: number, x2: number, y2: number): void {
  const middle = (y1 + y2) / 2;
  const back = y2 < y1 ? 5 : -5;
  context.moveTo(x1, y1);
  context.bezierCurveTo(x1, middle, x2, middle, x2, y2);
  context.moveTo(x2 - 3, y2 + back);
  context.lineTo(x2, y2);
  context.lineTo(x2 + 3, y2 + back);
}

// Returns how many it drew.
export function paintArrows(context: Context, scene: Scene): number {
  const { window, hovered, areas } = scene;
  const all: { ends: [number, number, number, number]; isSelected: boolean; isHovered: boolean }[] = [];
  const tops = new Map<number, number>();
  for (const { lane, held, y, index } of scene.lanes) {
    for (const [slice, hostLane, launched] of lane.launches) {
      const start = lane.starts[slice] ?? 0;
      const isHovered =
        (hovered?.index === index && hovered.slice === slice) ||
        (hovered?.index === hostLane && hovered.lane.starts[hovered.slice] === launched);
      if (isHovered || (scene.showsArrows && start >= window.from && start <= window.to)) {
        const top = tops.get(hostLane) ?? scene.rows.topOf(hostLane);
        tops.set(hostLane, top);
        const hostY = areas.top + top - scene.scrollTop + laneHeight / 2;
        const isSelected = isWithin(scene.selection, held.kinds[lane.kinds[slice] ?? 0]?.labels ?? {});
        all.push({
          ends: [xOf(scene, launched), hostY, xOf(scene, start), hostY > y ? y + laneHeight - 1 : y],
          isSelected,
          isHovered,
        });
      }
    }
  }
  const selected = all.filter(({ isSelected }) => isSelected);
  const faint = [all, selected].find(({ length }) => length <= mostArrows) ?? [];
  const strong = all.filter(({ isHovered }) => isHovered);
  for (const [arrows, alpha] of [
    [faint, 0.4],
    [strong, 1],
  ] as const) {
    context.beginPath();
    arrows.forEach(({ ends }) => arrow(context, ...ends));
    Object.assign(context, { strokeStyle: scene.theme.text, globalAlpha: alpha });
    context.stroke();
  }
  return new Set([...faint, ...strong]).size;
}

export function paintHovered(context: Context, scene: Scene): void {
  if (scene.hovered) {
    const { lane, slice, y } = scene.hovered;
    const start = lane.starts[slice] ?? 0;
    const left = Math.max(xOf(scene, start), -2);
    const right = Math.min(xOf(scene, start + (lane.durations[slice] ?? 0)), scene.areas.width + 2);
    context.strokeStyle = scene.theme.text;
    context.strokeRect(left - 0.5, y - 0.5, Math.max(right - left, 1) + 1, laneHeight);
  }
}

export function paintGauges(context: Context, scene: Scene): void {
  const { areas, theme, window } = scene;
  const gauges = scene.lanes[0]?.held.tile.gauges;
  scene.timeline.gauges.slice(0, areas.gauges).forEach(({ name, unit, full_scale }, at) => {
    const floor = areas.bottom + (at + 1) * gaugeHeight - 2;
    const isShare = unit === "share";
    context.fillStyle = theme.line;
    context.fillRect(0, floor + 2 - gaugeHeight, areas.width, 1);
    context.font = `12px ${theme.font}`;
    context.fillStyle = theme.text;
    context.fillText(fitted(name, areas.left - 16), 10, floor - 25);
    context.font = `11px ${theme.font}`;
    context.fillStyle = theme.muted;
    context.fillText(`0 to ${round(isShare ? percent(1) : bytes(full_scale))}`, 10, floor - 10);
    const values = gauges?.values[at];
    if (!gauges || !values) {
      return;
    }
    const perUnit = (gaugeHeight - 7) / (isShare ? 1000 : full_scale || 1);
    context.fillStyle = mixed(isShare ? palette.green : palette.pink, theme.surface, 0.4);
    const edge = (bucket: number): number =>
      Math.round(
        Math.min(Math.max(xOf(scene, gauges.start_ns + bucket * gauges.bucket_ns), areas.left), areas.width),
      );
    const end = Math.min(Math.ceil((window.to - gauges.start_ns) / gauges.bucket_ns), values.length);
    for (
      let first = Math.max(Math.floor((window.from - gauges.start_ns) / gauges.bucket_ns), 0), next;
      first < end;
      first = next
    ) {
      for (next = first + 1; next < end && values[next] === values[first];) {
        next += 1;
      }
      const height = (values[first] ?? 0) * perUnit;
      context.fillRect(edge(first), floor - height, edge(next) - edge(first), height);
    }
  });
}

export function paintRange(context: Context, scene: Scene): void {
  const { areas, range, theme } = scene;
  if (range && range.to > scene.window.from && range.from < scene.window.to) {
    const left = Math.max(xOf(scene, range.from), areas.left);
    const right = Math.min(xOf(scene, range.to), areas.width);
    Object.assign(context, { fillStyle: theme.accent, globalAlpha: 0.16 });
    context.fillRect(left, 0, right - left, areas.height);
    context.globalAlpha = 1;
    context.fillRect(left, 0, 1, areas.height);
    context.fillRect(right - 1, 0, 1, areas.height);
  }
}
