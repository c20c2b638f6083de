// The leaky readout y = leak y' + (1 - leak) z w, and the cross-entropy of y.

#pragma once

#include <cmath>
#include <cstdint>
#include <functional>

#include "population.h"

namespace floors {

/// See population.h. Its output is its state, so the slope is 1.
struct Leaky {
  static constexpr int kStates = 1, kLearned = 1;
  using State = Vectors<kStates>;

  State step(const State& old, Vector current) const { return {leak * old[0] + current}; }
  static Vector slope(const State&) { return splat(1); }
  static void seed(Vector pull, State& m) { m[0] += pull; }

  /// The sum is the leak's gradient times the gain.
  void back(const State& old, const State& now, Vector, Vector signal, State& m,
            Vectors<kLearned>& sums) const {
    sums[0] += m[0] * (old[0] - now[0]);
    m[0] = leak * m[0] + signal;
  }

  Vector leak;
};

struct ReadoutWeights {
  void set_leak(int c, Real leak) {
    neurons[c / kLanes].leak[c % kLanes] = leak;
    gains[c] = 1 - leak;
  }

  Leaky neurons[Row<kClasses>::kVectors];
  Row<kClasses> gains;
};

struct Labels {
  int at(const Block& block, int step, int sample) const {
    return values[block.in_sequence(step) * step_stride + block.in_batch(sample)];
  }

  const std::int32_t* values;
  /// Zero where a sample has one label for all its steps.
  int step_stride;
};

class Readout {
 public:
  static constexpr int kStrips = Row<kClasses>::kVectors;

  void clear() {
    population.constants.clear();
    incoming.clear();
    loss = 0;
  }

  void add(const Readout& other) {
    population.constants.add(other.population.constants);
    incoming.add(other.incoming);
    loss += other.loss;
  }

  void forward(const Block block, const ReadoutWeights& weights, const Row<kClasses>* currents) {
    population.begin(block);
    for (int step = 1; step <= block.steps; ++step) {
      for (int sample = 0; sample < kInFlight; ++sample) {
        for (int k = 0; k < kStrips; ++k) {
          const auto now = weights.neurons[k].step(population.state(block, step - 1, sample, k),
                                                   currents[row_of(step, sample)].vectors[k]);
          population.record(block, step, sample, k, now);
        }
      }
    }
  }

  [[gnu::noinline, gnu::flatten]] void backward(const Block block, const ReadoutWeights& weights,
                                                Labels labels, const Spikes<kNeurons>& spikes) {
    for (int sample = 0; sample < kInFlight; ++sample) find_errors(block, labels, sample);
    if constexpr (kOnline) {
      population.sweep(block, weights.neurons,
                       [&](const auto& sweep) { incoming.gather(block, sweep, spikes); });
    } else {
      for (int step = block.steps; step >= 0; --step) {
        Row<kClasses>* rows = sent + row_of(step, 0);
        population.step_back(block, weights.neurons, step, rows, rows);
      }
      incoming.gather(block, sent, spikes);
    }
  }

  Population<Leaky, kClasses> population;
  Gradient<kNeurons, kClasses, Leaky::kStates> incoming;
  /// See layer.h.
  Row<kClasses> sent[kBlockRows];
  double loss;

 private:
  void find_errors(const Block& block, Labels labels, int sample) {
    // Each total is from 1 to kClasses, so one logarithm can serve the product of many.
    constexpr int kFactors = 64;
    const Vector weight = splat(block.counts(sample) ? 1 : 0);
    double product = 1, sum = 0;
    for (int step = 1; step <= block.steps; ++step) {
      const int label = labels.at(block, step, sample);
      Row<kClasses> y, shares;
      Vector top = splat(kLowest), total{};
      for (int k = 0; k < kStrips; ++k) {
        const Vector value = population.state(block, step, sample, k)[0];
        y.vectors[k] = classes(k) < kClasses ? value : splat(kLowest);
        top = larger(top, y.vectors[k]);
      }
      top = across_lanes(top, larger);
      for (int k = 0; k < kStrips; ++k) {
        shares.vectors[k] = decay(1, y.vectors[k] - top);
        total += shares.vectors[k];
      }
      total = across_lanes(total, std::plus<>());
      for (int k = 0; k < kStrips; ++k) {
        const Vector wanted = classes(k) == Real(label) ? weight : Vector{};
        const Vector error = weight * shares.vectors[k] / total - wanted;
        sent[row_of(step, sample)].vectors[k] = error;
        if (kOnline) population.signal(step, sample, k) = {splat(1), error};
      }
      sum += top[0] - y[label];
      product *= total[0];
      if (step % kFactors == 0) sum += std::log(std::exchange(product, 1));
    }
    loss += weight[0] * (sum + std::log(product));
  }

  static Vector classes(int strip) { return lane_numbers() + Real(strip * kLanes); }

  static constexpr Real kLowest = -1e30;
};

}  // namespace floors
