#include "base/units.h"

#include <fmt/core.h>

#include <array>
#include <cmath>

namespace oplens {
namespace {

template <std::size_t Count>
std::string scaled(double value, double step, const std::array<const char*, Count>& units,
                   const char* suffix = "") {
  std::size_t unit = 0;
  while (unit + 1 < Count && std::abs(value) >= step - 0.5) {
    value /= step;
    ++unit;
  }
  const std::string digits =
      unit == 0 && value == std::round(value) ? fmt::format("{:.0f}", value) : format_number(value);
  return fmt::format("{} {}{}", digits, units[unit], suffix);
}

}  // namespace

std::string format_number(double value) {
  const double size = std::abs(value);
  if (size >= 99.95 && size < 1e18) {
    return (value < 0 ? "-" : "") + format_count(static_cast<std::uint64_t>(std::llround(size)));
  }
  if (size == 0 || size >= 1e18 || size < 0.0995) {
    return fmt::format("{:.2g}", value);
  }
  return fmt::format("{:.{}f}", value, size >= 9.995 ? 1 : 2);
}

std::string format_count(std::uint64_t count) {
  std::string digits = std::to_string(count);
  for (std::size_t at = digits.size(); at > 3; at -= 3) {
    digits.insert(at - 3, 1, ',');
  }
  return digits;
}

std::string format_time(double nanoseconds) {
  return scaled(nanoseconds, 1000, std::array{"ns", "µs", "ms", "s"});
}

std::string format_share(double share) {
  if (share > 0 && share < 0.0005) {
    return "<0.1%";
  }
  return fmt::format("{:.{}f}%", share * 100, share >= 0.9995 ? 0 : 1);
}

std::string format_size(double bytes) {
  return scaled(bytes, 1024, std::array{"B", "KiB", "MiB", "GiB", "TiB"});
}

std::string format_scaled(double value, const char* unit) {
  return scaled(value, 1000, std::array{"", "k", "M", "G", "T", "P"}, unit);
}

std::string format_energy(double joules) {
  return joules == 0 ? "0 J" : scaled(joules * 1e9, 1000, std::array{"nJ", "µJ", "mJ", "J", "kJ", "MJ"});
}

std::string counted(std::uint64_t count, const char* noun, const char* plural) {
  if (count != 1 && plural != nullptr) {
    return fmt::format("{} {}", format_count(count), plural);
  }
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

}  // namespace oplens
