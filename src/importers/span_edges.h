// Spans that a Chrome trace writes as a begin and an end, which may come in any order.
#pragma once

#include <functional>

#include "importers/json/trace_event.h"
#include "run/warnings.h"

namespace oplens {

class SpanEdges {
 public:
  // Given the span as a complete event that lacks its process and thread.
  using Visit = std::function<void(json::TraceEvent span, std::uint32_t thread)>;

  void add(const json::TraceEvent& event, Nanos time, std::uint32_t thread);
  // Once all are added. An edge without its other half gives a warning.
  void pair(const Visit& visit, Warnings& warnings);

 private:
  struct Edge {
    Nanos time;
    std::uint32_t thread;
    bool begins;
    std::string category;
    std::string name;
    std::size_t offset;
  };

  std::vector<Edge> edges_;
  std::uint32_t threads_ = 0;
};

}  // namespace oplens
