#include <gtest/gtest.h>

#include <filesystem>
#include <string>

#include "fuzz/targets.h"
#include "spiketrace/base/random.h"
#include "support/files.h"

namespace spiketrace::test {
namespace {

/// A quick stand-in for the fuzzer, on its seeds, so that the sanitizers see every parser.
TEST(Parsers, OnlyReadOrRefuseDamagedFiles) {
  constexpr int kDamagedCopies = 24;
  int seeds = 0;
  for (const char* target :
       {"recording", "ecf", "table", "dataset", "checkpoint", "config", "logic"}) {
    for (const auto& seed : std::filesystem::directory_iterator(source_path("tests/fuzz/seeds") /
                                                                std::filesystem::path(target))) {
      const std::string whole = read_bytes(seed.path());
      EXPECT_NO_THROW(parse_as(target, whole)) << seed.path();
      Random random(whole.size());
      for (int copy = 0; copy < kDamagedCopies; ++copy) {
        std::string damaged = whole;
        damaged[random.bits() % damaged.size()] ^= static_cast<char>(1 << random.bits() % 8);
        if (copy % 3 == 0) damaged.resize(random.bits() % damaged.size());
        EXPECT_NO_THROW(parse_as(target, damaged)) << seed.path() << ", copy " << copy;
      }
      ++seeds;
    }
  }
  EXPECT_GT(seeds, 20);
}

}  // namespace

}  // namespace spiketrace::test
