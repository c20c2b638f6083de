#pragma once

#include <fmt/core.h>

#include <source_location>
#include <string>
#include <string_view>
#include <utility>

#include "spiketrace/base/error.h"

namespace spiketrace {

/// Spells each null character as \0, since it would end an exception's message.
std::string escape_nulls(std::string_view text);

template <class ErrorType = ValueError, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw ErrorType(escape_nulls(fmt::format(message, std::forward<Args>(args)...)));
}

/// Reports a broken invariant of our own.
[[noreturn]] void bug(std::string_view what,
                      std::source_location where = std::source_location::current());

inline void ensure(bool holds, std::string_view invariant,
                   std::source_location where = std::source_location::current()) {
  if (!holds) bug(invariant, where);
}

}  // namespace spiketrace
