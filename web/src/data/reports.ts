// The parts of oplens's JSON reports that the dashboard reads. schemas/ describes them whole.

export type Known = number | null;
export type Bound = "memory" | "compute" | null;

export const counterNames = [
  "occupancy",
  "warp_efficiency",
  "l2_hit_rate",
  "dram_share",
  "dram_gbps",
  "grid_fill",
] as const;

export interface Stats extends Record<(typeof counterNames)[number], Known> {
  count: number;
  time_us: Known;
  share: Known;
  mean_us: Known;
  flops: Known;
  bytes: Known;
  flop_coverage: Known;
  flops_per_byte: Known;
  gflops: Known;
  gbps: Known;
  roof_share: Known;
  bound: Bound;
}

// A rate over a small part of the time would pass for the whole's.
export const wholeGflops = ({ gflops, flop_coverage }: Stats): Known =>
  (flop_coverage ?? 0) > 0.5 ? gflops : null;

export interface Row extends Stats {
  name: string;
  short_name: string;
  category: string;
}

export type GroupBy =
  "op" | "category" | "layer" | "shape" | "backend" | "tensor" | "operator" | "range" | "module";

export interface Model {
  name: string;
  type: string;
  parameters: Known;
  size_bytes: Known;
  batch_size: Known;
}

export interface Tokens {
  prompt: number;
  generated: number;
  first_token_us: Known;
  prefill_per_s: Known;
  decode_per_s: Known;
  p50_us: Known;
  p95_us: Known;
  context_used: Known;
  context_size: Known;
}

export interface Warning {
  id: string;
  count: number;
  message: string;
}

export interface Finding {
  id: string;
  evidence: string;
  action: string | null;
  saving_us: Known;
  saving_share: Known;
}

// One of a file's labelled runs, or one of a job's ranks.
export interface Part {
  name: string;
  rank: Known;
  count: number;
  time_us: Known;
  busy_us: Known;
  span_us: Known;
  gpu_utilisation: Known;
  step_p50_us: Known;
  communication: { time_us: number; exposed_us: number } | null;
  transfer_us: Known;
  waiting_us: Known;
  phases_us: Record<string, number>;
  categories_us: Record<string, number>;
  model: Model | null;
  context_length: Known;
  tokens: Tokens | null;
}

export interface PassTimes {
  name: string;
  forward_us: number;
  backward_us: number;
  ratio: Known;
}

export interface Training {
  backward_over_forward: Known;
  grows_most: string | null;
  categories: PassTimes[];
  operators: PassTimes[];
  modules: PassTimes[];
}

export interface Attention {
  softmax_us: number;
  matrix_multiply_us: number;
  fused_us: number;
  other_us: number;
  softmax_over_matrix_multiply: Known;
  from_range_totals: boolean;
}

export interface Backend {
  name: string;
  description: string;
  count: number;
  share: Known;
  roofs: {
    source: "unknown" | "measured" | "catalogue" | "given" | "assumed";
    device: string | null;
    guessed_from_size: boolean;
  };
}

export interface Phase extends Stats {
  roof_gflops: Known;
  roof_gbps: Known;
  categories: Record<string, Stats>;
  top: Row[];
}

export interface Summary {
  source: {
    format: string;
    framework: string | null;
    is_fingerprint: boolean;
    is_prediction: boolean;
    label: string | null;
    rank: Known;
    world_size: Known;
    programs: string[];
    software: Record<string, string>;
    models: Model[];
    context_length: Known;
  };
  machine: { cpu: string; logical_cpus: number; system: string } | null;
  totals: Stats & {
    copy_time_us: Known;
    span_us: Known;
    device_time_us: Known;
    host_time_us: Known;
    gpu_utilisation: Known;
  };
  tokens: Tokens | null;
  phases: Partial<Record<string, Phase>>;
  categories: Record<string, Stats>;
  latency_split: { basis: "roofline" | "category"; compute_us: number; memory_us: number; other_us: number };
  by: GroupBy;
  filter: { pattern: string } | null;
  top: Row[];
  operators: Row[];
  ranges: { name: string; count: number; host_time_us: Known; device_time_us: Known }[];
  steps: { count: number; p50_us: Known; summed_in_totals: Known } | null;
  training: Training | null;
  attention: Attention | null;
  runs: Part[];
  ranks: Part[];
  straggler: { name: string } | null;
  reported: { name: string; value: number }[];
  backends: Backend[];
  memory: {
    peak_bytes: Known;
    buffers: { peak_bytes: Known } | null;
    devices: { name: string; peak_bytes: number }[];
  };
  threads: { count: Known };
  limits: Finding[];
  findings: Finding[];
  warnings: Warning[];
}

export type Verdict = "same" | "slower" | "faster" | "inconclusive";

export interface Delta {
  name: string;
  change_us: number;
  change_pct: Known;
  a_us: number;
  b_us: number;
}

export interface Change extends Omit<Delta, "name"> {
  verdict: Verdict;
  interval_pct: [number, number] | null;
}

export type Feature = "share" | "intensity" | "occupancy" | "warp_efficiency" | "l2_hit_rate" | "dram_share";

export interface OpDelta extends Delta {
  short_name: string;
  phase: string;
  category: string;
  only_in: "a" | "b" | null;
  beyond_noise: boolean | null;
  feature_deltas: Record<Feature, Known>;
  a_names: string[];
  b_names: string[];
}

export interface Comparison extends Change {
  a: string[];
  b: string[];
  a_is_predicted: boolean;
  b_is_predicted: boolean;
  differences: { subject: string; a: string; b: string }[];
  per: string;
  time: "wall" | "work";
  noise: "unknown" | "steps" | "runs" | "pairs";
  confidence: number;
  other_time: (Change & { time: "wall" | "work" }) | null;
  series: (Change & { name: string; per: string })[];
  similarity: Known;
  unmatched: { a: number; b: number };
  divergences: OpDelta[];
  ops: OpDelta[];
  categories: Delta[];
  layers: Delta[];
  phases: Delta[];
  warnings: Warning[];
}
