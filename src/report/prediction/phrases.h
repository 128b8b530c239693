// What a prediction's own sections and the table of several both say of it.
#pragma once

#include "predict/prediction.h"

namespace oplens {

// "resnet18 on H100 SXM".
std::string title_of(const Prediction& prediction);
// "batch 1, input f32[1,3,224,224]".
std::string sizes_text(const Prediction& prediction);
// The interval, as "1.2 ms to 1.8 ms".
std::string likely_latency(const Prediction& prediction);
// A projection has none if much of its time has no known cost.
bool has_bottleneck(const Prediction& prediction);

}  // namespace oplens
