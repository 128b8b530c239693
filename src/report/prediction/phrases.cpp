#include "report/prediction/phrases.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/units.h"
#include "report/prediction/projection_sections.h"

namespace oplens {

std::string likely_latency(const Prediction& prediction) {
  return fmt::format("{} to {}", format_time(prediction.latency * prediction.interval.low),
                     format_time(prediction.latency * prediction.interval.high));
}

std::string title_of(const Prediction& prediction) {
  return prediction.setup.asked.model_name + " on " + prediction.setup.device().name;
}

std::string sizes_text(const Prediction& prediction) {
  const Setup& setup = prediction.setup;
  if (prediction.projection) {
    return recorded_sizes(setup, *prediction.projection);
  }
  const std::string text = "batch " + format_count(prediction.plan.batch);
  if (const auto& generation = setup.generation) {
    return text + fmt::format(", {} prompt and {} generated tokens, context {}",
                              format_count(generation->prompt), format_count(generation->generate),
                              format_count(generation->context));
  }
  if (setup.facts().task != Task::Graph) {
    return text + ", one pass over " + counted(prediction.plan.passes.at(0).context, "token");
  }
  const std::vector<Workload::Value>& values = prediction.plan.passes.at(0).workload.values;
  const auto input = std::ranges::find(values, Storage::Input, &Workload::Value::storage);
  return text + (input != values.end() ? ", input " + to_string(input->tensor) : "");
}

bool has_bottleneck(const Prediction& prediction) {
  return !prediction.projection || prediction.projection->is_mostly_known();
}

}  // namespace oplens
