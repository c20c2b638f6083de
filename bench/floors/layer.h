// A recurrent spiking layer, under BPTT or under D-RTRL with a window of 1.
//
// Under both, the signal of a spike is what the layer above sends at that step, and what the layer
// itself sends at the next, through the transposed weights. Under BPTT a layer sends its current's
// whole cotangent. Online it sends only the part due to that step's loss, so the products need not
// wait for the sweep, and each strip of neurons is then swept by itself.

#pragma once

#include <algorithm>

#include "population.h"

namespace floors {

/// A layer's constants, and the weights that leave it: to itself, and on to kNext neurons.
template <class Neuron, int kNext>
struct LayerWeights {
  static constexpr int kStrips = Row<kNeurons>::kVectors, kOnward = kStrips * kLanes;

  /// The gains must be set first.
  void set(const Real* recurrent, const Real* onward, const Row<kNext>& next_gains) {
    for (int i = 0; i < kNeurons; ++i) {
      for (int j = 0; j < kNeurons; ++j) {
        rows[i][j] = gains[j] * recurrent[i * kNeurons + j];
        recurrent_transposed.set(j, i, rows[i][j]);
      }
      for (int j = 0; j < kNext; ++j) {
        rows[i][kOnward + j] = next_gains[j] * onward[i * kNext + j];
        onward_transposed.set(j, i, rows[i][kOnward + j]);
      }
    }
  }

  Neuron neurons[kStrips];
  Row<kNeurons> gains;
  Row<kOnward + kNext> rows[kNeurons];
  Strips<kNeurons, kNeurons> recurrent_transposed;
  Strips<kNext, kNeurons> onward_transposed;
};

template <class Neuron, int kSources, int kNext>
class Layer {
 public:
  using Weights = LayerWeights<Neuron, kNext>;
  static constexpr int kStrips = Weights::kStrips;

  void clear() {
    population.constants.clear();
    incoming.clear();
    recurrent.clear();
  }

  void add(const Layer& other) {
    population.constants.add(other.population.constants);
    incoming.add(other.incoming);
    recurrent.add(other.recurrent);
  }

  /// `drive(row, strip)` is the current from below.
  [[gnu::noinline, gnu::flatten]] void forward(const Block block, const Weights& weights,
                                               const auto& drive) {
    population.begin(block);
    spikes.clear(block);
    for (int sample = 0; sample < kInFlight; ++sample) {
      if (block.is_first()) fired_[sample].size = 0;
      send_spikes(block, weights, 0, sample);
    }
    for (int step = 1; step <= block.steps; ++step) {
      for (int sample = 0; sample < kInFlight; ++sample) {
        unsigned bits[kStrips];
        for (int k = 0; k < kStrips; ++k) {
          const Vector current = fed_back_[sample].vectors[k] + drive(row_of(step, sample), k);
          const auto now =
              weights.neurons[k].step(population.state(block, step - 1, sample, k), current);
          population.record(block, step, sample, k, now);
          bits[k] = bits_above(now[0], Neuron::threshold(now));
        }
        fired_[sample].list(bits);
      }
      for (int sample = 0; sample < kInFlight; ++sample) send_spikes(block, weights, step, sample);
    }
  }

  /// `above` is what the next layer sent, and `sources` the Input or the Spikes below.
  void backward(const Block& block, const Weights& weights, const Row<kNext>* above,
                const auto& sources) {
    if constexpr (kOnline) {
      find_signals(block, weights, above);
      population.sweep(block, weights.neurons, [&](const auto& sweep) {
        incoming.gather(block, sweep, sources);
        recurrent.gather(block, sweep, spikes, 1);
      });
    } else {
      backpropagate(block, weights, above);
      incoming.gather(block, sent, sources);
      recurrent.gather(block, sent, spikes, 1);
    }
  }

  Population<Neuron, kNeurons> population;
  Gradient<kSources, kNeurons, Neuron::kStates> incoming;
  Gradient<kNeurons, kNeurons, Neuron::kStates> recurrent;
  Spikes<kNeurons> spikes;
  /// The next layer's current.
  Row<kNext> onward[kBlockRows];
  Row<kNeurons> sent[kBlockRows];

 private:
  void send_spikes(const Block& block, const Weights& weights, int step, int sample) {
    const auto store = [&](int k, Vector sum) {
      (k < kStrips ? fed_back_[sample].vectors[k]
                   : onward[row_of(step, sample)].vectors[k - kStrips]) = sum;
    };
    sum_rows(weights.rows, fired_[sample], store,
             [&](int neuron) { spikes.add(block, step, sample, neuron); });
  }

  /// Goes backwards a tile of rows at a time, so that the next step has always been sent.
  [[gnu::noinline, gnu::flatten]] void find_signals(const Block block, const Weights& weights,
                                                    const Row<kNext>* above) {
    const int rows = row_of(block.steps + 1, 0);
    std::fill_n(sent + rows, kInFlight, Row<kNeurons>{});
    for (int first = (rows - 1) / kTileRows * kTileRows; first >= 0; first -= kTileRows) {
      const int end = std::min(rows, first + kTileRows);
      Row<kNeurons> signals[kTileRows];
      multiply<kTileRows, Result::sets>(above + first, weights.onward_transposed, signals);
      for (int row = first; row < end; ++row) {
        const int step = row / kInFlight, sample = row % kInFlight;
        for (int k = 0; k < kStrips; ++k) {
          const Vector slope = Neuron::slope(population.state(block, step, sample, k));
          population.signal(step, sample, k).slope = slope;
          sent[row].vectors[k] = slope * signals[row - first].vectors[k];
        }
      }
      multiply<kTileRows, Result::adds>(sent + first + kInFlight, weights.recurrent_transposed,
                                        signals);
      for (int row = first; row < end; ++row) {
        for (int k = 0; k < kStrips; ++k) {
          population.signal(row / kInFlight, row % kInFlight, k).value =
              signals[row - first].vectors[k];
        }
      }
    }
  }

  [[gnu::noinline, gnu::flatten]] void backpropagate(const Block block, const Weights& weights,
                                                     const Row<kNext>* above) {
    std::fill_n(sent + row_of(block.steps + 1, 0), kInFlight, Row<kNeurons>{});
    for (int step = block.steps; step >= 0; --step) {
      Row<kNeurons> signals[kInFlight];
      multiply<kInFlight, Result::sets>(above + row_of(step, 0), weights.onward_transposed,
                                        signals);
      multiply<kInFlight, Result::adds>(sent + row_of(step + 1, 0), weights.recurrent_transposed,
                                        signals, population.taped(block, step));
      population.step_back(block, weights.neurons, step, signals, sent + row_of(step, 0));
    }
  }

  List<kStrips * kLanes> fired_[kInFlight];
  Row<kNeurons> fed_back_[kInFlight];
};

}  // namespace floors
