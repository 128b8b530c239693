#pragma once

#include "base/interner.h"
#include "importers/json/trace_event.h"

namespace oplens::json {

// The text that a string from a TraceEvent stands for, copied only if it has escapes.
inline StringId intern_unescaped(StringPool& strings, std::string_view text) {
  return text.find('\\') == std::string_view::npos ? strings.intern(text) : strings.intern(unescaped(text));
}

}  // namespace oplens::json
