#include "analysis/compare/noise.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/statistics.h"

namespace oplens {
namespace {

constexpr std::size_t kMostStretches = 10;
constexpr double kLeastChangePercent = 1;
// With an interval inside this, no change that matters can be hiding in the noise.
constexpr double kSameWithinPercent = 5;

}  // namespace

// Satterthwaite's approximation gives the degrees of freedom.
void Estimate::add(const Estimate& other, double weight) {
  mean += weight * other.mean;
  if (!variance || !other.variance) {
    variance.reset();
    return;
  }
  const double own = *variance;
  const double more = weight * weight * *other.variance;
  const double spread = (own > 0 ? own * own / freedom : 0) + (more > 0 ? more * more / other.freedom : 0);
  variance = own + more;
  freedom = spread > 0 ? (own + more) * (own + more) / spread : std::max(freedom, other.freedom);
}

Estimate estimate_of(const std::vector<double>& samples) {
  const auto count = static_cast<double>(samples.size());
  return {.mean = std::accumulate(samples.begin(), samples.end(), 0.0) / std::max(count, 1.0),
          .variance = count > 1 ? std::optional(sample_variance(samples) / count) : std::nullopt,
          .freedom = count - 1};
}

Estimate estimate_of(const std::vector<Series::Batch>& batches) {
  std::vector<Series::Batch> stretches(batches.size() > 2 * kMostStretches ? kMostStretches : batches.size());
  Series::Batch all;
  for (std::size_t index = 0; index < batches.size(); ++index) {
    for (Series::Batch* sum : {&stretches[index * stretches.size() / batches.size()], &all}) {
      *sum = {.units = sum->units + batches[index].units, .time = sum->time + batches[index].time};
    }
  }
  std::vector<double> samples;
  std::ranges::transform(stretches, std::back_inserter(samples),
                         [](const Series::Batch& sum) { return sum.time / sum.units; });
  Estimate estimate = estimate_of(samples);
  estimate.mean = ratio(all.time, all.units).value_or(0);
  return estimate;
}

// Between the table's rows, the logarithm is nearly linear in one over the degrees of freedom.
double critical_t(double freedom) {
  constexpr std::array<std::pair<double, double>, 10> kTable{{{1, 31.821},
                                                              {2, 6.965},
                                                              {3, 4.541},
                                                              {4, 3.747},
                                                              {5, 3.365},
                                                              {7, 2.998},
                                                              {10, 2.764},
                                                              {20, 2.528},
                                                              {60, 2.390},
                                                              {1e9, 2.326}}};
  freedom = std::clamp(freedom, 1.0, 1e9);
  const auto* above = std::ranges::lower_bound(kTable.begin() + 1, kTable.end(), freedom, {},
                                               &std::pair<double, double>::first);
  const auto [low, low_t] = above[-1];
  return low_t * std::pow(above->second / low_t, (1 / low - 1 / freedom) / (1 / low - 1 / above->first));
}

std::string_view name_of(Verdict verdict) {
  constexpr std::array<std::string_view, 4> kNames{"same", "slower", "faster", "inconclusive"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

std::optional<double> Change::percent() const { return ratio(100 * difference(), a); }

// The interval is even about the ratio's logarithm, so that exchanging the sides gives the opposite verdict.
std::optional<std::pair<double, double>> Change::percent_interval() const {
  const std::optional<double> middle = percent();
  if (!middle || !margin) {
    return std::nullopt;
  }
  const double factor = std::exp(ratio(*margin * a, b).value_or(0));
  return std::pair(*middle - (100 * b / a * (1 - (1 / factor))), *middle + (100 * b / a * (factor - 1)));
}

Verdict Change::verdict() const {
  const double middle = percent().value_or(0);
  const auto [low, high] = percent_interval().value_or(std::pair(middle, middle));
  // A change of exactly the least must not be lost to rounding.
  if (std::abs(middle) >= kLeastChangePercent - 1e-9 && (low > 0 || high < 0)) {
    return middle > 0 ? Verdict::Slower : Verdict::Faster;
  }
  return low >= -kSameWithinPercent && high <= kSameWithinPercent ? Verdict::Same : Verdict::Inconclusive;
}

bool Change::is_slower_by(double limit_percent) const {
  const double middle = percent().value_or(0);
  return verdict() == Verdict::Slower &&
         percent_interval().value_or(std::pair(middle, middle)).first > limit_percent;
}

Change change_between(const Estimate& a, const Estimate& b) {
  Change change{.a = a.mean, .b = b.mean};
  Estimate both = b;
  both.add(a, ratio(b.mean, a.mean).value_or(0));
  if (both.variance && a.mean > 0) {
    change.margin = critical_t(both.freedom) * std::sqrt(*both.variance) / a.mean;
  }
  return change;
}

Change paired_change(const std::vector<double>& a, const std::vector<double>& b) {
  Change change{.a = estimate_of(a).mean, .b = estimate_of(b).mean};
  std::vector<double> residuals(a.size());
  std::ranges::transform(a, b, residuals.begin(),
                         [&](double x, double y) { return y - (ratio(change.b, change.a).value_or(0) * x); });
  if (const Estimate residual = estimate_of(residuals); residual.variance && change.a > 0) {
    change.margin = critical_t(residual.freedom) * std::sqrt(*residual.variance) / change.a;
  }
  return change;
}

}  // namespace oplens
