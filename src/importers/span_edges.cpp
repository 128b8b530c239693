#include "importers/span_edges.h"

#include <algorithm>

namespace oplens {

void SpanEdges::add(const json::TraceEvent& event, Nanos time, std::uint32_t thread) {
  edges_.push_back(
      {time, thread, event.phase == 'B', std::string(event.category), std::string(event.name), event.offset});
  threads_ = std::max(threads_, thread + 1);
}

void SpanEdges::pair(const Visit& visit, Warnings& warnings) {
  std::ranges::stable_sort(edges_, {}, &Edge::time);
  std::vector<std::vector<const Edge*>> open(threads_);
  const auto unpaired = [&](const Edge& edge) {
    warnings.add("unpaired_event", "begin or end events without their other half were left out", 1,
                 edge.offset);
  };
  for (const Edge& edge : edges_) {
    std::vector<const Edge*>& stack = open[edge.thread];
    if (edge.begins) {
      stack.push_back(&edge);
    } else if (stack.empty()) {
      unpaired(edge);
    } else {
      const Edge& begin = *stack.back();
      stack.pop_back();
      Nanos duration = 0;
      visit({.phase = 'X',
             .category = begin.category,
             .name = begin.name,
             .start = begin.time,
             .duration = __builtin_sub_overflow(edge.time, begin.time, &duration) ? -1 : duration,
             .offset = begin.offset},
            edge.thread);
    }
  }
  for (const std::vector<const Edge*>& stack : open) {
    for (const Edge* edge : stack) {
      unpaired(*edge);
    }
  }
}

}  // namespace oplens
