import type { Backend, Summary } from "../../data/reports";

function sentenceFor({ source, device, guessed_from_size }: Backend["roofs"]): string {
  switch (source) {
    case "measured":
      return "Roofs were measured on the recording machine.";
    case "catalogue":
      return `Roofs are the ${device ?? "device"}'s published dense peaks${guessed_from_size ? "; the device is a guess from its size" : ""}.`;
    case "given":
      return device ? `Roofs are the ${device}'s, as you asked.` : "Roofs are the ones that you gave.";
    case "assumed":
      return "The device is not known, so its roofs are assumed; name it with --hardware.";
    case "unknown":
      return "The CPU's roofs are unknown.";
  }
}

// Where the run's own roofs come from.
export function roofsNote({ backends }: Summary): string {
  const used = backends.filter(({ count }) => count > 0).map(({ roofs }) => roofs);
  const sentences = [...new Set(used.map(sentenceFor))];
  // Beside a GPU, these options would stand for the GPU.
  if (used.length > 0 && used.every(({ source }) => source === "unknown")) {
    sentences.push(
      "Give --hardware host if this machine ran it, or else both --peak-gflops and --peak-gbps.",
    );
  }
  return sentences.join(" ");
}
