// A program loss's circuit on a GPU, against the host's inference.

#include "backends/open_device.h"
#include "gpu/circuits.h"
#include "gpu/on_gpus.h"

namespace spiketrace::test {
namespace {

using Circuits = OnGpus;

TEST_F(Circuits, GroupsThatStandAloneAgreeWithTheHost) {
  const ProgramLoss loss = sums_of_digits();
  for (const std::string& gpu : gpus) {
    const std::unique_ptr<Device> device = open_device({gpu, 5, true});
    // At the second scale, plain doubles would underflow.
    for (const double scale : {1.0, 500.0})
      expect_like_host(loss.circuit(), *device, sum_product::Chains::apart(67), scale);
    EXPECT_EQ(device->take_counters().launches, 6);
  }
}

TEST_F(Circuits, ChainsAgreeWithTheHostAcrossWindows) {
  const ProgramLoss loss = rising_digits();
  for (const std::string& gpu : gpus)
    expect_like_host(loss.circuit(), *open_device({gpu}), chains_for(loss, {1, 9, 13}, 4), 1);
}

}  // namespace
}  // namespace spiketrace::test
