#include <fmt/core.h>
#include <gmock/gmock.h>

#include <array>

#include "runtime/program.h"

namespace spiketrace::test {
namespace {

using testing::ElementsAre;

std::vector<std::string> listed(const Kernel& kernel) {
  constexpr std::array kVerbs{"reads", "writes", "adds to"};
  std::vector<std::string> lines;
  for (const auto& [name, ref, access] : operands_of(kernel))
    lines.push_back(
        fmt::format("{} {} b{}", kVerbs.at(static_cast<int>(access)), name, ref.buffer));
  return lines;
}

TEST(Operands, ThoseThatAreAbsentAreLeftOut) {
  EXPECT_THAT(listed(kernel::Product{.x = {.bits = {0}}, .out = {1}}),
              ElementsAre("reads x.bits b0", "writes out b1"));
  EXPECT_THAT(listed(kernel::Outer{.x = {{0}, {1}}, .g = {2}, .sum = {3}}),
              ElementsAre("reads x.bits b0", "reads x.values b1", "reads g b2", "adds to sum b3"));
}

TEST(Operands, TracesAreReadForSignalsAndWrittenForInjections) {
  EXPECT_THAT(listed(kernel::SynapseTrace{.traces = {0}, .sum = {1}, .signals = {{2}}}),
              ElementsAre("reads signal b2", "reads traces b0", "adds to sum b1"));
  EXPECT_THAT(listed(kernel::SynapseTrace{.traces = {0}, .x = {{1}}, .injections = {{2}}}),
              ElementsAre("reads x.bits b1", "reads injection b2", "writes traces b0"));
}

TEST(Operands, CanBeRenamed) {
  Kernel kernel = kernel::Total{.in = {0}, .sum = {1}};
  for_each_ref(kernel, [](Ref& ref, bool written) { ref.buffer += written ? 20 : 10; });
  EXPECT_THAT(listed(kernel), ElementsAre("reads in b10", "adds to sum b21"));
}

TEST(Operands, OnlySumsThatAreNoPortAreClearedAndOnlyOnce) {
  const Program program{
      .buffers = {{}, {.port = "gradient"}, {}},
      .finish = {kernel::Total{{0}, {1}}, kernel::Total{{0}, {2}}, kernel::Total{{1}, {2}}}};
  EXPECT_THAT(sums_to_clear(program, program.finish), ElementsAre(Ref{2}));
}

}  // namespace
}  // namespace spiketrace::test
