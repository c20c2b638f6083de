#include "base/platform.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

namespace spiketrace {
namespace {

TEST(Platform, GrownPagesKeepTheirBytesAndCountAsResident) {
  constexpr std::size_t kSmall = 1 << 16;
  constexpr std::size_t kLarge = 1 << 27;
  const std::int64_t before = resident_bytes();
  auto* bytes = static_cast<char*>(grow_pages(nullptr, 0, kSmall));
  std::fill_n(bytes, kSmall, 'a');
  bytes = static_cast<char*>(grow_pages(bytes, kSmall, kLarge));
  EXPECT_EQ(std::count(bytes, bytes + 2 * kSmall, 'a'), kSmall);
  std::fill_n(bytes, kLarge, 'b');
  EXPECT_GT(resident_bytes() - before, kLarge / 2);
  EXPECT_LT(resident_bytes(), machine_bytes());
  free_pages(bytes, kLarge);
}

TEST(Platform, AnAbruptExitSkipsOlderHandlersOnlyIfItIsNeeded) {
  const auto exit_with = [](bool is_needed) {
    std::atexit([] { std::_Exit(7); });
    exit_abruptly_if([=] { return is_needed; });
    std::exit(EXIT_FAILURE);
  };
  EXPECT_EXIT(exit_with(true), testing::ExitedWithCode(EXIT_FAILURE), "");
  EXPECT_EXIT(exit_with(false), testing::ExitedWithCode(7), "");
}

}  // namespace
}  // namespace spiketrace
