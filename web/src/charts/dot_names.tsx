// Names beside the dots of a scatter plot, covering no dot and no other name.
import type { VNode } from "preact";
import { textWidth } from "./frame";

export const nameSize = 11;

export interface Circle {
  x: number;
  y: number;
  radius: number;
}

interface Name {
  text: string;
  // Where a text of that width may start, the best place first.
  places: (width: number) => [x: number, y: number][];
}

type Box = [left: number, top: number, right: number, bottom: number];

// Each goes in its first free place between `left` and `right`, or is left out.
export function dotNames(names: Name[], dots: Circle[], left: number, right: number): VNode[] {
  const taken = dots.map(({ x, y, radius }): Box => [x - radius, y - radius, x + radius, y + radius]);
  const isFree = ([a, b, c, d]: Box): boolean =>
    a > left && c < right && taken.every(([e, f, g, h]) => c < e || g < a || d < f || h < b);
  return names.flatMap(({ text, places }, at) => {
    const width = textWidth(text, nameSize);
    const box = places(width)
      .map(([x, y]): Box => [x, y - 6, x + width, y + 6])
      .find(isFree);
    if (!box) {
      return [];
    }
    taken.push(box);
    return (
      <text key={at} class="small halo inert" x={box[0]} y={box[1] + 6}>
        {text}
      </text>
    );
  });
}
