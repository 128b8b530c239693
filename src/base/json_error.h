#pragma once

#include <exception>
#include <string_view>

namespace oplens {

// Its message, without the id in brackets that the JSON library starts its own with.
inline std::string_view without_json_id(const std::exception& error) {
  const std::string_view message = error.what();
  return message.starts_with("[json.exception") ? message.substr(message.find(' ') + 1) : message;
}

}  // namespace oplens
