import { scaleLinear, scaleLog } from "d3-scale";
import type { VNode } from "preact";
import { dotNames, nameSize } from "../../charts/dot_names";
import { BottomAxis, fitted, LeftAxis, legend, Svg } from "../../charts/frame";
import { palette } from "../../colours";
import type { Candidate, Objective, Tradeoffs } from "../../data/tradeoffs";
import { round } from "../../format";
import { mark } from "../../ui/tooltip";
import { figureText, measures, standingText } from "./objectives";

const height = 430;
const mostNames = 14;
// A narrower span would hold too few of a logarithmic scale's ticks.
const leastLogarithmicSpan = 8;

// In the order that they are drawn.
const looks = [
  { kind: "excluded", name: "Excluded", colour: palette.silver, radius: 3 },
  { kind: "dominated", name: "Dominated", colour: palette.orange, radius: 4 },
  { kind: "frontier", name: "On the frontier", colour: palette.blue, radius: 6 },
  { kind: "recommended", name: "Recommended", colour: palette.vermilion, radius: 8 },
] as const;

interface Dot {
  index: number;
  row: Candidate;
  look: (typeof looks)[number];
  x: number;
  y: number;
}

interface Axis {
  objective: Objective;
  at: (value: number) => number;
  ticks: number[];
}

function logarithmicTicks(least: number, most: number, base: number, room: number): number[] {
  const multiples = base === 10 && most / least < 1000 ? [1, 2, 5] : [1];
  const ticks = [];
  for (let power = Math.floor(Math.log(least) / Math.log(base)); base ** power <= most; ++power) {
    ticks.push(...multiples.map((multiple) => multiple * base ** power));
  }
  const inside = ticks.filter((tick) => tick >= least && tick <= most);
  return inside.filter((_, at) => at % Math.ceil(inside.length / room) === 0);
}

function axisFor(objective: Objective, rows: Candidate[], range: [number, number], spacing: number): Axis {
  const { value, interval } = measures[objective];
  const values = rows.flatMap((row) => (row.is_recommended ? interval?.(row) : null) ?? [value(row) ?? 0]);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const room = Math.max(Math.abs(range[1] - range[0]) / spacing, 2);
  if (objective !== "accuracy" && least > 0 && most / least >= leastLogarithmicSpan) {
    const margin = (most / least) ** 0.06;
    const ticks = logarithmicTicks(least / margin, most * margin, objective === "memory" ? 2 : 10, room);
    return { objective, at: scaleLog([least / margin, most * margin], range), ticks };
  }
  const margin = Math.max(
    (most - least) * 0.08,
    Math.abs(most) * (objective === "accuracy" ? 1e-3 : 0.03),
    1e-12,
  );
  const [low, high] = [least >= 0 ? Math.max(least - margin, 0) : least - margin, most + margin];
  const unit = objective === "memory" ? 1024 ** Math.floor(Math.log2(high) / 10) : 1;
  const ticks = scaleLinear([low / unit, high / unit], range).ticks(Math.min(room, 6));
  return { objective, at: scaleLinear([low, high], range), ticks: ticks.map((tick) => tick * unit) };
}

// With more objectives than axes, some of the frontier lies behind these. The best in x comes first.
function edgeOf(dots: Dot[], x: Objective, y: Objective): Dot[] {
  const cost = (objective: Objective, { row }: Dot): number =>
    (measures[objective].value(row) ?? 0) * (measures[objective].isMaximised ? -1 : 1);
  let best = Infinity;
  return dots
    .filter(({ row }) => row.standing !== "excluded")
    .sort((a, b) => cost(x, a) - cost(x, b) || cost(y, a) - cost(y, b))
    .filter((dot) => cost(y, dot) < best && (best = cost(y, dot)) < Infinity);
}

function names(named: Dot[], dots: Dot[], left: number, right: number): VNode[] {
  return dotNames(
    named.slice(0, mostNames).map(({ row, x, y, look: { radius } }) => ({
      text: fitted(row.name, 240, nameSize),
      places: (width) =>
        [y - 10, y + 11, y].flatMap((level): [number, number][] => [
          [x + radius + 4, level],
          [x - radius - 4 - width, level],
        ]),
    })),
    dots.map(({ x, y, look: { radius } }) => ({ x, y, radius })),
    left,
    right,
  );
}

interface ChartProps {
  width: number;
  found: Tradeoffs;
  axes: [Objective, Objective];
  selected: number | null;
  onChoose: (index: number) => void;
}

export function ParetoChart({ width, found, axes: [across, up], selected, onChoose }: ChartProps): VNode {
  // What does not fit has figures only as if it did.
  const isDrawn = (row: Candidate): boolean =>
    row.status === "ok" && measures[across].value(row) !== null && measures[up].value(row) !== null;
  const rows = found.results.filter(isDrawn);
  if (rows.length === 0) {
    return <p class="note">No configuration runs and fits, so there is nothing to draw.</p>;
  }
  const kindOf = (row: Candidate): string => (row.is_recommended ? "recommended" : row.standing);
  const key = legend(
    looks.filter(({ kind }) => rows.some((row) => kindOf(row) === kind)).reverse(),
    width,
    84,
  );
  const [left, right, top, bottom] = [84, width - 24, key.height, height - 44];
  const x = axisFor(across, rows, [left, right], 70);
  const y = axisFor(up, rows, [bottom, top], 32);
  const place = (axis: Axis, row: Candidate): number => axis.at(measures[axis.objective].value(row) ?? 0);
  const dots = looks.flatMap((look) =>
    found.results.flatMap((row, index) =>
      isDrawn(row) && kindOf(row) === look.kind
        ? { index, row, look, x: place(x, row), y: place(y, row) }
        : [],
    ),
  );
  const edge = edgeOf(dots, across, up);
  const focus = dots.find(({ index }) => index === (selected ?? found.recommendation.index));
  const winner = dots.find(({ index }) => index === focus?.row.beaten_by);
  const likely = (axis: Axis, dot: Dot, least: number, most: number): number[] =>
    (
      measures[axis.objective].interval?.(dot.row)?.map((end) => axis.at(end)) ?? [
        place(axis, dot.row),
        place(axis, dot.row),
      ]
    ).map((end) => Math.min(Math.max(end, least), most));
  const limitOn = ({ objective, at }: Axis): number => at(found.limits[measures[objective].limit.key] ?? NaN);
  const title = (objective: Objective): string =>
    `${measures[objective].title(found.item)} (${measures[objective].isMaximised ? "higher" : "lower"} is better)`;
  const named = [focus, winner, ...edge, ...dots.filter(({ row }) => row.standing === "frontier").reverse()];
  return (
    <Svg width={width} height={height} label="Pareto frontier">
      {key.drawn}
      <LeftAxis {...y} text={(tick) => round(measures[up].text(tick))} from={left} to={right} />
      <BottomAxis {...x} text={(tick) => round(measures[across].text(tick))} from={top} to={bottom} />
      <text class="muted middle" x={(left + right) / 2} y={height - 8}>
        {title(across)}
      </text>
      <text class="muted middle" transform={`translate(9 ${(top + bottom) / 2}) rotate(-90)`}>
        {title(up)}
      </text>
      {limitOn(x) >= left && limitOn(x) <= right && (
        <path class="roof lower" d={`M${limitOn(x)} ${top}V${bottom}`} />
      )}
      {limitOn(y) >= top && limitOn(y) <= bottom && (
        <path class="roof lower" d={`M${left} ${limitOn(y)}H${right}`} />
      )}
      <path
        class="steps"
        d={edge.map((dot, at) => (at ? `H${dot.x}V${dot.y}` : `M${dot.x} ${dot.y}`)).join("")}
      />
      {focus && (
        <path
          class="likely"
          d={`M${likely(x, focus, left, right).join(` ${focus.y}H`)}M${focus.x} ${likely(y, focus, top, bottom).join("V")}`}
        />
      )}
      {focus && winner && (
        <path class="roof lower beats" d={`M${focus.x} ${focus.y}L${winner.x} ${winner.y}`} />
      )}
      {dots.map(({ index, row, look, ...dot }) => (
        <circle
          key={index}
          class={`dot ${look.kind} ${index === selected ? "selected" : ""}`}
          cx={dot.x}
          cy={dot.y}
          r={look.radius}
          fill={look.colour}
          {...mark(
            [
              row.name,
              ...[...new Set([across, up, ...found.objectives])].map(
                (objective) => `${measures[objective].title(found.item)}: ${figureText(objective, row)}`,
              ),
              standingText(row, found.recommendation.too_close.includes(index)),
            ],
            () => onChoose(index),
          )}
          // The table reaches the rest.
          tabindex={edge.some((each) => each.index === index) ? 0 : -1}
        />
      ))}
      {names(
        [...new Set(named)].filter((dot) => dot !== undefined),
        dots,
        left,
        right,
      )}
    </Svg>
  );
}
