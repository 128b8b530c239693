// Turns ggml nodes into the cost model's ops.
#pragma once

#include "importers/ggml_trace/graph.h"

namespace oplens::ggml_trace {

Op op_of(const Graph& graph, std::uint32_t node);

// A product's is set by its weights, since ggml's activations are floats whatever its kernels compute in.
Arithmetic arithmetic_of(const Op& op, const Backend& backend);

Workload workload_of(const Graph& graph, const StringPool& strings);

}  // namespace oplens::ggml_trace
