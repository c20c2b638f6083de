// The tape of a population of neurons, and the sweeps back over it.
//
// A Neuron holds the constants of one strip of neurons, and gives its equations and their
// derivatives by hand. Its state is taken just before the threshold, so that a spike is a function
// of the state and needs no trace. Weights come multiplied by the neuron's gain, so the current is
// simply added to the first state, and that state's adjoint is the current's cotangent.
//
//   step(old, current)                        the new state
//   slope(state)                              the surrogate derivative of its spike
//   seed(pull, m)                             adds to m what a signal times the slope gives
//   back(old, now, slope, signal, m, sums)    takes m from `now` to `old`, whose spike has that
//                                             slope and signal, and sums the constants' gradients

#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "gradient.h"

namespace floors {

template <class Neuron, int kSize>
class Population {
 public:
  static constexpr int kStrips = Row<kSize>::kVectors, kStates = Neuron::kStates;
  using State = Vectors<kStates>;
  using Sums = Vectors<Neuron::kLearned>;

  /// Online the sweeps run along a strip, and under BPTT across the step.
  State& state(const Block& block, int step, int sample, int strip) {
    return tape_[kOnline ? (sample * kStrips + strip) * (kBlock + 1) + step
                         : row_of(block.start + step, sample) * kStrips + strip];
  }

  void record(const Block& block, int step, int sample, int strip, const State& now) {
    state(block, step, sample, strip) = now;
    for (const Vector& later : state(block, step + kAhead, sample, strip))
      __builtin_prefetch(&later, 1);
  }

  /// BPTT: the tape's part for one step.
  std::span<const std::byte> taped(const Block& block, int step) {
    return std::as_bytes(std::span(&state(block, step, 0, 0), std::size_t{kInFlight} * kStrips));
  }

  void begin(const Block& block) {
    if (!kOnline) return;
    const int last = block.is_first() ? 0 : Block(block.index - 1, 0).steps;
    for (int sample = 0; sample < kInFlight; ++sample) {
      for (int k = 0; k < kStrips; ++k)
        state(block, 0, sample, k) = block.is_first() ? State{} : state(block, last, sample, k);
    }
  }

  struct Signal {
    Vector slope, value;
  };

  /// Online: the loss's derivative by an output, which is set before sweep().
  Signal& signal(int step, int sample, int strip) { return signals_[sample][strip][step]; }

  /// Online: sweeps each sample and strip, and calls `gather(sweep)`.
  void sweep(const Block& block, const Neuron* neurons, const auto& gather) {
    for (int sample = 0; sample < kInFlight; ++sample) {
      for (int k = 0; k < kStrips; ++k) {
        if (block.is_last()) {
          sweep_strip<1>(block, neurons[k], sample, k, gather);
        } else {
          sweep_strip<1 + kStates>(block, neurons[k], sample, k, gather);
        }
      }
    }
  }

  /// BPTT: takes the adjoints back to `step`, given the signals of its outputs.
  void step_back(const Block& block, const Neuron* neurons, int step, const Row<kSize>* signals,
                 Row<kSize>* cotangents) {
    for (int k = 0; k < kStrips; ++k) {
      const Neuron neuron = neurons[k];
      Sums sums{};
      for (int sample = 0; sample < kInFlight; ++sample) {
        State m = adjoints_[sample][k];
        const State old = state(block, step, sample, k);
        const Vector value = signals[sample].vectors[k];
        if (step < block.steps) {
          neuron.back(old, state(block, step + 1, sample, k), Neuron::slope(old), value, m, sums);
        } else {
          if (block.is_last()) m = {};
          Neuron::seed(Neuron::slope(old) * value, m);
        }
        adjoints_[sample][k] = m;
        cotangents[sample].vectors[k] = step > 0 ? m[0] : Vector{};
      }
      for (int p = 0; p < Neuron::kLearned; ++p) constants.sum(p, k) += sums[p];
    }
  }

  Gradient<Neuron::kLearned, kSize, kStates> constants;

 private:
  template <int kChains>
  [[gnu::noinline, gnu::flatten]] void sweep_strip(const Block& block, const Neuron neuron,
                                                   int sample, int strip, const auto& gather) {
    const State* states = &state(block, 0, sample, strip);
    const Signal* signals = signals_[sample][strip];
    State m[kChains] = {};
    Sums sums[kChains] = {};
    Neuron::seed(signals[block.steps].slope * signals[block.steps].value, m[0]);
    for (int c = 1; c < kChains; ++c) m[c][c - 1] = splat(1);

    Sweep<kStates, kChains> result;
    result.sample = sample;
    result.strip = strip;
    result.injected[0] = result.injected[block.steps + 1] = {};
    for (int step = block.steps; step > 0; --step) {
      const Signal before = signals[step - 1];
#pragma GCC unroll 4
      for (int c = 0; c < kChains; ++c) {
        result.injected[step][c] = m[c][0];
        const Vector value = c == 0 ? before.value : Vector{};
        neuron.back(states[step - 1], states[step], before.slope, value, m[c], sums[c]);
      }
    }
    for (int c = 0; c < kChains; ++c) result.entry[c] = m[c];
    for (int p = 0; p < Neuron::kLearned; ++p) {
      Vectors<kChains> totals;
      for (int c = 0; c < kChains; ++c) totals[c] = sums[c][p];
      constants.template carry<kChains>(block, result, p, totals);
    }
    gather(result);
  }

  static constexpr int kAhead = 2;

  State tape_[((kOnline ? kBlock : kSteps) + 1 + kAhead) * kInFlight * kStrips];
  Signal signals_[kInFlight][kStrips][kOnline ? kBlock + 1 : 1];
  State adjoints_[kInFlight][kStrips];
};

}  // namespace floors
