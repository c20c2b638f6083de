#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <string_view>

// A test declares here that it is too slow for the quick tier, and is then skipped in plain sight.
// scripts/test sets SPIKETRACE_TIER to "quick" or "all", and SPIKETRACE_TURN from the commit.
namespace spiketrace::test {

inline bool is_quick_tier() {
  if (const char* tier = std::getenv("SPIKETRACE_TIER")) return std::string_view(tier) == "quick";
#ifdef __SANITIZE_ADDRESS__
  return true;
#else
  return false;
#endif
}

/// Whether the running case of a parameterised test is the one in `period` whose turn it is.
inline bool has_turn(int period) {
  const testing::UnitTest& tests = *testing::UnitTest::GetInstance();
  int index = 0;
  while (tests.current_test_suite()->GetTestInfo(index) != tests.current_test_info()) ++index;
  const char* turn = std::getenv("SPIKETRACE_TURN");
  return (index + (turn != nullptr ? std::strtoul(turn, nullptr, 10) : 0)) % period == 0;
}

}  // namespace spiketrace::test

/// Leaves a test out of the quick tier.
#define SLOW_TEST() \
  if (spiketrace::test::is_quick_tier()) GTEST_SKIP() << "left out of the quick tier"

/// For a long list of like cases: the quick tier runs one in `period`, and others at the next
/// commit.
#define ONE_IN_QUICK_TIER(period)                                               \
  if (spiketrace::test::is_quick_tier() && !spiketrace::test::has_turn(period)) \
  GTEST_SKIP() << "not this case's turn in the quick tier"
