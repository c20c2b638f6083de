#include <gtest/gtest.h>

#include <cmath>

#include "backends/cpu/device.h"

namespace spiketrace::test {
namespace {

TEST(Bounds, OneEntryPastItsBoundLeavesTheSumsUntouched) {
  constexpr std::int64_t kSamples = 3, kSteps = 2, kWidth = 5;
  const RowFormat row{.width = kWidth};
  const Program program{.buffers = {{row, Storage::sample, "terms"},
                                    {row, Storage::shared, "sum"},
                                    {row, Storage::block, "other"}},
                        .finish = {kernel::Total{{0}, {1}}}};
  const std::vector<Bound> bounds{{{0}, Storage::sample, 10}, {{2}, Storage::block, 100}};
  const auto device = cpu::open_device(1);
  const auto executable = device->load(program);
  ASSERT_TRUE(executable->checks_bounds());

  // Each value is the very last entry of its buffer.
  const auto expect = [&](float term, float other, bool is_refused) {
    const auto terms = device->allocate({.format = row, .samples = kSamples});
    const auto sum = device->allocate({.format = row});
    const auto others = device->allocate({.format = row, .samples = kSamples, .steps = kSteps});
    terms->update([&](const HostRows& rows) { rows.row<float>(kSamples - 1)[kWidth - 1] = term; });
    others->update([&](const HostRows& rows) {
      rows.row<float>(kSamples - 1, kSteps - 1)[kWidth - 1] = other;
    });
    const std::vector<Array*> ports{terms.get(), sum.get(), others.get()};
    const Launch launch{.samples = kSamples, .steps = kSteps, .ports = ports, .bounds = bounds};
    if (is_refused) {
      EXPECT_THROW(executable->run(launch), BoundExceeded);
    } else {
      executable->run(launch);
    }
    sum->read([&](const HostRows& rows) {
      EXPECT_EQ(rows.row<float>()[kWidth - 1], is_refused ? 0 : term);
    });
  };
  expect(9, -99, false);
  expect(-10, 0, true);
  expect(NAN, 0, true);
  expect(1, 100, true);
}

}  // namespace
}  // namespace spiketrace::test
