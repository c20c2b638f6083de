#pragma once

#include <gmock/gmock.h>

#include "spiketrace/base/error.h"

namespace spiketrace::test {

/// Matches a callable that throws `Error` with every one of `phrases` in its message.
template <class Error, class... Phrases>
auto Refuses(const Phrases&... phrases) {
  return testing::ThrowsMessage<Error>(testing::AllOf(testing::HasSubstr(phrases)...));
}

}  // namespace spiketrace::test
