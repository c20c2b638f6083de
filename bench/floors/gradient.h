// Sums a block's cotangents into the gradient of a matrix and, online, carries its traces.
//
// The trace e_t = D_t e_{t-1} + x_t F is linear, so a block need not step it. One backward sweep
// of the adjoint m adds x_t (F' m_t) to the gradient, and m_0 e_0 for the trace on entry. Sweeping
// the rows of P_t = D_K ... D_{t+1} beside it gives the trace on exit, P_0 e_0 + sum x_t (P_t F).
// The adjoint and those rows are the sweep's chains.

#pragma once

#include <array>
#include <cstddef>
#include <cstring>

#include "schedule.h"

namespace floors {

template <int kCount>
using Vectors = std::array<Vector, kCount>;

/// What the sweep of one sample and one strip of neurons leaves, in the first-level cache.
template <int kStates, int kChains>
struct Sweep {
  int sample, strip;
  /// F' m_t and P_t F by step, between two steps of zeros.
  Vectors<kChains> injected[kBlock + 2];
  /// m_0 and P_0.
  Vectors<kStates> entry[kChains];
};

/// When each neuron fired in a block. Online a list is of one sample's steps, and otherwise of
/// rows.
template <int kSize>
class Spikes {
 public:
  void clear(const Block& block) {
    for (int sample = 0; sample < (kOnline ? kInFlight : 1); ++sample) {
      for (auto& list : lists_[slot(block, sample)]) list.size = 0;
    }
  }

  void add(const Block& block, int step, int sample, int neuron) {
    lists_[slot(block, sample)][neuron].add(kOnline ? step : row_of(step, sample));
  }

  const auto& of(const Block& block, int sample, int neuron) const {
    return lists_[slot(block, sample)][neuron];
  }

 private:
  static int slot(const Block& block, int sample) { return kOnline ? sample : block.index; }

  List<(kBlock + 1) * (kOnline ? 1 : kInFlight)> lists_[kOnline ? kInFlight : kBlocks][kSize];
};

/// A block of the network's input, which has too few channels to be worth listing.
struct Input {
  void load(const Block& block, const auto* sequence) {
    for (int step = 1; step <= block.steps; ++step) {
      for (int sample = 0; sample < kInFlight; ++sample) {
        const auto place =
            std::ptrdiff_t{block.in_sequence(step)} * kBatch + block.in_batch(sample);
        std::copy_n(sequence + place * kInputs, kInputs, values[row_of(step, sample)]);
      }
    }
  }

  Vector times(const Strips<kInputs, kNeurons>& weights, int row, int strip) const {
    Vector sum{};
    for (int i = 0; i < kInputs; ++i) sum += values[row][i] * weights.vectors[strip][i];
    return sum;
  }

  Real values[kBlockRows][kInputs];
};

/// For a matrix from kSources to kSize neurons, of kStates states each.
template <int kSources, int kSize, int kStates>
class Gradient {
 public:
  static constexpr int kStrips = Row<kSize>::kVectors;

  void clear() { sums_.fill(Vector{}); }

  void add(const Gradient& other) {
    for (std::size_t n = 0; n < sums_.size(); ++n) sums_[n] += other.sums_[n];
  }

  Vector& sum(int source, int strip) {
    return sums_[kOnline ? strip * kSources + source : source * kStrips + strip];
  }

  /// The mean, for one source and neuron.
  double mean(int source, int j) { return kMean * sum(source, j / kLanes)[j % kLanes]; }

  /// The weights were multiplied by each neuron's gain, so their gradient is too.
  void write(const Row<kSize>& gains, Real* out) {
    for (int i = 0; i < kSources; ++i, out += kSize) {
      Row<kSize> row;
      for (int k = 0; k < kStrips; ++k) row.vectors[k] = Real(kMean) * gains.vectors[k] * sum(i, k);
      std::memcpy(out, &row, kSize * sizeof(Real));
    }
  }

  /// Online. `totals` has what the block's own steps give to each chain.
  template <int kChains>
  void carry(const Block& block, const Sweep<kStates, kChains>& sweep, int source,
             Vectors<kChains> totals) {
    Vectors<kStates>& trace = traces_[sweep.sample][sweep.strip][source];
    if (!block.is_first()) {
      for (int c = 0; c < kChains; ++c) {
        for (int s = 0; s < kStates; ++s) totals[c] += sweep.entry[c][s] * trace[s];
      }
    }
    sum(source, sweep.strip) += totals[0];
    for (int c = 1; c < kChains; ++c) trace[c - 1] = totals[c];
  }

  /// Online, for spikes that arrive `delay` steps after they are fired.
  template <int kChains>
  void gather(const Block& block, const Sweep<kStates, kChains>& sweep,
              const Spikes<kSources>& spikes, int delay = 0) {
    for (int i = 0; i < kSources; ++i) {
      Vectors<kChains> totals{};
      for (const int step : spikes.of(block, sweep.sample, i)) {
        for (int c = 0; c < kChains; ++c) totals[c] += sweep.injected[step + delay][c];
      }
      carry<kChains>(block, sweep, i, totals);
    }
  }

  template <int kChains>
  void gather(const Block& block, const Sweep<kStates, kChains>& sweep, const Input& input) {
    Vectors<kChains> totals[kSources] = {};
    for (int step = 1; step <= block.steps; ++step) {
      for (int i = 0; i < kSources; ++i) {
        const Real x = input.values[row_of(step, sweep.sample)][i];
        for (int c = 0; c < kChains; ++c) totals[i][c] += x * sweep.injected[step][c];
      }
    }
    for (int i = 0; i < kSources; ++i) carry<kChains>(block, sweep, i, totals[i]);
  }

  /// BPTT, from the cotangents of all the block's rows.
  void gather(const Block& block, const Row<kSize>* cotangents, const Spikes<kSources>& spikes,
              int delay = 0) {
    for (int i = 0; i < kSources; ++i) {
      const auto store = [&](int k, Vector total) { sum(i, k) += total; };
      sum_rows(cotangents + row_of(delay, 0), spikes.of(block, 0, i), store, [](int) {});
    }
  }

  void gather(const Block& block, const Row<kSize>* cotangents, const Input& input) {
    Row<kSize> totals[kSources] = {};
    for (int row = row_of(1, 0); row < row_of(block.steps + 1, 0); ++row) {
      for (int i = 0; i < kSources; ++i) {
        for (int k = 0; k < kStrips; ++k)
          totals[i].vectors[k] += input.values[row][i] * cotangents[row].vectors[k];
      }
    }
    for (int i = 0; i < kSources; ++i) {
      for (int k = 0; k < kStrips; ++k) sum(i, k) += totals[i].vectors[k];
    }
  }

 private:
  Vectors<kSources * kStrips> sums_;
  std::array<Vectors<kStates>[kStrips][kSources], kOnline ? kInFlight : 0> traces_;
};

}  // namespace floors
