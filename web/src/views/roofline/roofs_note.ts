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
      return "The device is not known, so a GPU's roofs are assumed; name it with --hardware, where host is this machine's CPU.";
    case "unknown":
      return "The device's roofs are unknown; name it with --hardware.";
  }
}

// Where the run's own roofs come from.
export function roofsNote({ backends }: Summary): string {
  return [...new Set(backends.filter(({ count }) => count > 0).map(({ roofs }) => sentenceFor(roofs)))].join(
    " ",
  );
}
