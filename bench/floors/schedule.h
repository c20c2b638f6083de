// A thread takes a few samples at a time through the whole sequence, block by block. Online, each
// block goes forwards and then backwards. Under BPTT all go forwards first.
//
// Within a block, steps count from 1, and step 0 is the last one of the block before. Buffers hold
// a row for each step and sample.

#pragma once

#include <algorithm>
#include <array>

#include "products.h"
#include "workspace.h"

namespace floors {

/// Samples in flight. BPTT's product needs a tile of them. Online the tile is of steps, so they
/// serve only to hide a narrow layer's latency.
constexpr int kWantedInFlight = !kOnline ? kTileRows : kNeurons > 128 ? 1 : 2;
constexpr int kInFlight = std::min(kWantedInFlight, divide_up(kBatch, kThreads));
constexpr int kBlock = std::min(kSteps, !kOnline ? 96 : kNeurons > 128 ? 160 : 256);
constexpr int kBlocks = divide_up(kSteps, kBlock);
/// With room for step 0, a step of zeros after the last, and a tile's overhang.
constexpr int kBlockRows = (kBlock + 2) * kInFlight + kTileRows;

constexpr int row_of(int step, int sample) { return step * kInFlight + sample; }

struct Block {
  /// The short block comes first, since the last one need not write traces.
  Block(int number, int group)
      : index(number),
        start(std::max(0, kSteps - (kBlocks - number) * kBlock)),
        steps(kSteps - (kBlocks - number - 1) * kBlock - start),
        first_sample(group * kInFlight) {}

  bool is_first() const { return index == 0; }
  bool is_last() const { return index == kBlocks - 1; }
  /// Past the end of the batch, the last sample runs again and adds no loss.
  bool counts(int sample) const { return first_sample + sample < kBatch; }
  int in_batch(int sample) const { return std::min(first_sample + sample, kBatch - 1); }
  int in_sequence(int step) const { return start + step - 1; }

  int index, start, steps, first_sample;
};

/// One network for each thread. A Network has clear(), forward(), backward() and add().
template <class Network>
class Team {
 public:
  /// Returns the network that holds the sums over the batch.
  Network& run(const auto& batch) {
    constexpr int kGroups = divide_up(kBatch, kInFlight);
#pragma omp parallel for num_threads(kThreads)
    for (int thread = 0; thread < kThreads; ++thread) {
      Network& network = networks_[thread].enter();
      network.clear();
      for (int group = thread; group < kGroups; group += kThreads) run_group(network, batch, group);
    }
    for (int thread = 1; thread < kThreads; ++thread)
      networks_[0].get().add(networks_[thread].get());
    return networks_[0].get();
  }

 private:
  static void run_group(Network& network, const auto& batch, int group) {
    for (int index = 0; index < kBlocks; ++index) {
      network.forward(Block(index, group), batch);
      if (kOnline) network.backward(Block(index, group), batch);
    }
    if (kOnline) return;
    for (int index = kBlocks - 1; index >= 0; --index) network.backward(Block(index, group), batch);
  }

  std::array<Workspace<Network>, kThreads> networks_;
};

}  // namespace floors
