// The nodes and providers of an ONNX Runtime profile, which is a Chrome trace.
#pragma once

#include "importers/json/trace_event.h"
#include "importers/timeline/timeline.h"

namespace oplens {

class OnnxRuntimeNodes {
 public:
  struct Node {
    std::string_view type;
    std::uint32_t detail = 0;  // in the timeline
  };

  explicit OnnxRuntimeNodes(Timeline& timeline) : timeline_(timeline), run_(timeline.run) {}

  // Nothing for an event that does not time a node, such as a fence.
  std::optional<Node> read(const json::TraceEvent& event);
  // A kernel names its node's event, and belongs to the latest span of that name.
  void note_span(StringId name, std::uint32_t row) { latest_span_[name] = row; }
  [[nodiscard]] std::uint32_t latest_span(StringId name) const;
  // Names the run's format, and warns of nodes that may not have waited for their device.
  void finish();

 private:
  Timeline& timeline_;
  Run& run_;
  std::map<std::string, std::uint32_t> providers_;
  std::string key_;  // scratch
  std::unordered_map<std::string, std::uint32_t> works_;
  std::unordered_map<StringId, std::uint32_t> latest_span_;
};

}  // namespace oplens
