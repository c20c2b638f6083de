// The reference workload's gradient, fused by hand for that one model. It shows what spiketrace
// pays for being general. The whole sequence is one block, so it carries no traces.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "products.h"
#include "workspace.h"

namespace floors {
namespace {

constexpr Real kMembraneLeak = 0.9, kReadoutLeak = 0.8;
/// So many samples' signals stay in a core's cache while their gradient is summed.
constexpr int kGroup = std::max(1, 400 / kSteps), kRows = kGroup * kSteps;
constexpr int kSources = kInputs + kNeurons;

using Wide = Row<kNeurons>;
using Narrow = Row<kClasses>;
constexpr int kPaddedClasses = Narrow::kVectors * kLanes;

/// The order of the workload's weights.
enum Weight { kIn, kRecurrent, kOut };

struct Model {
  /// w_in above w_rec.
  Wide hidden[kSources];
  Narrow readout[kNeurons];
  Strips<kClasses, kNeurons> readout_transposed;
} model;

/// How a leaky state passes signals back. With a decay the rule is pp_prop, and otherwise D-RTRL.
struct Filter {
  Filter(double state_leak, double decay) : leak(decay == 0 ? state_leak : decay) {
    double both = 1, alone = 1;
    for (Real& factor : factors) {
      both *= decay * state_leak;
      alone *= decay;
      factor = (1 - decay) * (1 - both) / (1 - decay * state_leak) / (1 - alone);
    }
  }

  Real leak, factors[kSteps];
};

struct Worker {
  [[gnu::flatten]] void forward(const std::uint8_t* spikes, int label, int first_row) {
    Wide v{};
    Narrow y{};
    List<Wide::kVectors * kLanes> fired;
    fired.size = 0;
    for (int row = first_row; row < first_row + kSteps; ++row) {
      List<kSources> active;
      active.size = 0;
      const auto activate = [&](int source) {
        active.add(source);
        rows_of_source[source].add(row);
      };
      for_each_one(spikes, kInputs, activate);
      spikes += std::ptrdiff_t{kBatch} * kInputs;
      for (const int neuron : fired) activate(kInputs + neuron);

      unsigned bits[Wide::kVectors];
      const auto integrate = [&](int k, Vector current) {
        Vector& voltage = v.vectors[k];
        voltage = kMembraneLeak * voltage - (voltage > 1 ? splat(1) : Vector{}) + current;
        signals[row].vectors[k] = voltage;
        bits[k] = bits_above(voltage, splat(1));
      };
      sum_rows(model.hidden, active, integrate, [](int) {});
      fired.list(bits);

      const auto read = [&](int k, Vector sum) {
        y.vectors[k] = kReadoutLeak * y.vectors[k] + sum;
      };
      sum_rows(model.readout, fired, read, [&](int neuron) { rows_of_neuron[neuron].add(row); });
      find_error(y, label, errors[row]);
    }
  }

  void find_error(const Narrow& y, int label, Narrow& error) {
    Real top = y[0], total = 0;
    for (int c = 0; c < kClasses; ++c) top = std::max(top, y[c]);
    for (int k = 0; k < Narrow::kVectors; ++k) error.vectors[k] = decay(1, y.vectors[k] - top);
    std::fill(&error[0] + kClasses, &error[0] + kPaddedClasses, 0);
    for (int c = 0; c < kPaddedClasses; ++c) total += error[c];
    loss += std::log(total) + top - y[label];
    for (Vector& share : error.vectors) share /= total;
    error[label] -= 1;
  }

  /// Turns the voltages and errors into what each spike adds to the gradient.
  [[gnu::flatten]] void backward(const Filter& membrane, const Filter& output, int first_row) {
    Wide later{};
    Narrow later_error{};
    for (int first = (kSteps - 1) / kTileRows * kTileRows; first >= 0; first -= kTileRows) {
      Wide pulled[kTileRows];
      multiply<kTileRows, Result::sets>(errors + first_row + first, model.readout_transposed,
                                        pulled);
      for (int t = std::min(kSteps, first + kTileRows) - 1; t >= first; --t) {
        for (int k = 0; k < Wide::kVectors; ++k) {
          Vector& signal = signals[first_row + t].vectors[k];
          const Vector distance = 1 + 5 * larger(signal - 1, 1 - signal);
          const Vector now = pulled[t - first].vectors[k] / (distance * distance);
          signal = later.vectors[k] = membrane.leak * later.vectors[k] + membrane.factors[t] * now;
        }
        for (int k = 0; k < Narrow::kVectors; ++k) {
          Vector& error = errors[first_row + t].vectors[k];
          error = output.leak * later_error.vectors[k] + output.factors[t] * error;
          later_error.vectors[k] = error;
        }
      }
    }
  }

  [[gnu::flatten]] void add_gradient() {
    for (int i = 0; i < kSources; ++i) {
      add_rows(signals, rows_of_source[i], hidden[i]);
      rows_of_source[i].size = 0;
    }
    for (int j = 0; j < kNeurons; ++j) {
      add_rows(errors, rows_of_neuron[j], readout[j]);
      rows_of_neuron[j].size = 0;
    }
  }

  Wide signals[kRows], hidden[kSources];
  Narrow errors[kRows + kTileRows], readout[kNeurons];
  List<kRows> rows_of_source[kSources], rows_of_neuron[kNeurons];
  double loss;
};

std::array<Workspace<Worker>, kThreads> workers;

/// Writes the mean of the row that `of(worker)` gives.
template <int kWidth>
void write_mean(const auto& of, Real* out) {
  for (int j = 0; j < kWidth; ++j) {
    Real sum = 0;
    for (const auto& worker : workers) sum += of(worker.get())[j];
    out[j] = Real(kMean) * sum;
  }
}

}  // namespace

extern "C" void set_weights(const Real* const* weights) {
  for (std::ptrdiff_t i = 0; i < kInputs; ++i)
    std::copy_n(weights[kIn] + i * kNeurons, kNeurons, &model.hidden[i][0]);
  for (std::ptrdiff_t i = 0; i < kNeurons; ++i) {
    std::copy_n(weights[kRecurrent] + i * kNeurons, kNeurons, &model.hidden[kInputs + i][0]);
    std::copy_n(weights[kOut] + i * kClasses, kClasses, &model.readout[i][0]);
    for (int c = 0; c < kClasses; ++c) model.readout_transposed.set(c, i, model.readout[i][c]);
  }
}

/// Returns the loss.
extern "C" double gradient(const std::uint8_t* spikes, const std::int32_t* labels, double decay,
                           const Real* const* /*weights*/, Real* const* grads) {
  const Filter membrane(kMembraneLeak, decay), output(kReadoutLeak, decay);
#pragma omp parallel for num_threads(kThreads)
  for (int thread = 0; thread < kThreads; ++thread) {
    Worker& worker = workers[thread].enter();
    worker.loss = 0;
    std::ranges::fill(worker.hidden, Wide{});
    std::ranges::fill(worker.readout, Narrow{});
    const int first = thread * kBatch / kThreads, end = (thread + 1) * kBatch / kThreads;
    for (int sample = first; sample < end; ++sample) {
      const int place = (sample - first) % kGroup;
      worker.forward(spikes + std::ptrdiff_t{sample} * kInputs, labels[sample], place * kSteps);
      worker.backward(membrane, output, place * kSteps);
      if (place == kGroup - 1 || sample == end - 1) worker.add_gradient();
    }
  }
#pragma omp parallel for num_threads(kThreads)
  for (std::ptrdiff_t i = 0; i < kSources; ++i) {
    Real* out =
        i < kInputs ? grads[kIn] + i * kNeurons : grads[kRecurrent] + (i - kInputs) * kNeurons;
    write_mean<kNeurons>([i](const Worker& w) -> const Wide& { return w.hidden[i]; }, out);
  }
  for (std::ptrdiff_t j = 0; j < kNeurons; ++j) {
    Real* out = grads[kOut] + j * kClasses;
    write_mean<kClasses>([j](const Worker& w) -> const Narrow& { return w.readout[j]; }, out);
  }
  double loss = 0;
  for (const auto& worker : workers) loss += worker.get().loss;
  return kMean * loss;
}

}  // namespace floors
