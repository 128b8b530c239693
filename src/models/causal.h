// How much of its square a causal attention computes.
#pragma once

#include <algorithm>

#include "ops/op.h"

namespace oplens {

// Each of the sequences adds `tokens` to `past` earlier ones. The nth token sees min(n, reach) keys.
inline AttendedExtent causal_extent_of(double sequences, double past, double tokens, double reach) {
  const auto pairs_up_to = [&](double count) {
    const double growing = std::min(count, reach);
    return (growing * (growing + 1) / 2) + ((count - growing) * reach);
  };
  return {.pairs = sequences * (pairs_up_to(past + tokens) - pairs_up_to(past)),
          .keys = sequences * std::min(past + tokens, tokens + reach - 1)};
}

}  // namespace oplens
