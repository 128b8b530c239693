#include "cli/words.h"

#include <fmt/core.h>

#include <charconv>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"

namespace oplens::cli {

std::vector<std::string> listed(const std::vector<std::string>& arguments) {
  std::vector<std::string> words;
  for (const std::string& argument : arguments) {
    if (std::error_code absent; std::filesystem::exists(argument, absent) || !contains(argument, ",")) {
      words.push_back(argument);
      continue;
    }
    for (std::string_view rest = argument; !rest.empty();) {
      if (const std::string_view word = trimmed(take_until(rest, ',')); !word.empty()) {
        words.emplace_back(word);
      }
    }
  }
  return words;
}

std::int64_t whole_number(const std::string& text, const char* flag) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number < 0) {
    throw Error(fmt::format(
        "{} is '{}' but must be a whole number{}", flag, text,
        error == std::errc::result_out_of_range ? " that is far smaller" : " that is not negative"));
  }
  return number;
}

}  // namespace oplens::cli
