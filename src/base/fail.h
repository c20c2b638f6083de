#pragma once

#include <fmt/core.h>

#include <source_location>
#include <string_view>
#include <utility>

#include "spiketrace/base/error.h"

namespace spiketrace {

template <class ErrorType = ValueError, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw ErrorType(fmt::format(message, std::forward<Args>(args)...));
}

/// Reports a broken invariant of our own.
[[noreturn]] void bug(std::string_view what,
                      std::source_location where = std::source_location::current());

inline void ensure(bool holds, std::string_view invariant,
                   std::source_location where = std::source_location::current()) {
  if (!holds) bug(invariant, where);
}

}  // namespace spiketrace
