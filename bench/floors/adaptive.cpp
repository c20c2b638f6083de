// The two SE-adLIF layers of published.py, fused by hand.

#include <cmath>
#include <cstdint>

#include "layer.h"
#include "readout.h"

namespace floors {
namespace {

constexpr double kAdaptationGain = 120, kReadoutTau = 3;

/// See population.h. The state is p, and the w of the step before.
struct Adaptive {
  static constexpr int kStates = 2, kLearned = 5;
  using State = Vectors<kStates>;
  enum Sum { kBias, kAlpha, kBeta, kVoltageCoupling, kSpikeCoupling };

  static Vector threshold(const State&) { return splat(1); }

  State step(const State& old, Vector current) const {
    const auto [p, earlier] = old;
    const Vector u = p > 1 ? Vector{} : p;
    const Vector w = beta * earlier + (p > 1 ? spike_coupling : voltage_coupling * p);
    return {alpha * u + gain * (bias - w) + current, w};
  }

  static Vector slope(const State& state) {
    return Real(0.5) * decay(-5, larger(state[0] - 1, 1 - state[0]));
  }

  static void seed(Vector pull, State& m) { m[0] += pull; }

  /// The first sum is the bias's gradient over the gain, and the second alpha's times the gain.
  void back(const State& old, const State& now, Vector old_slope, Vector signal, State& m,
            Vectors<kLearned>& sums) const {
    const Integers fired = old[0] > 1;
    const Vector u = fired ? Vector{} : old[0];
    const Vector by_p = m[0];
    const Vector by_w = m[1] - gain * by_p;
    const Vector by_u = alpha * by_p + voltage_coupling * by_w;
    sums[kBias] += by_p;
    sums[kAlpha] += by_p * (u - now[0]);
    sums[kBeta] += by_w * old[1];
    sums[kVoltageCoupling] += by_w * u;
    sums[kSpikeCoupling] += fired ? by_w : Vector{};
    m = {fired ? Vector{} : by_u, beta * by_w};
    seed(old_slope * (signal + spike_coupling * by_w), m);
  }

  /// The gain is 1 - alpha, and the couplings are (1 - beta) 120 times a and b.
  Vector bias, alpha, gain, beta, voltage_coupling, spike_coupling;
};

/// The order of the workload's weights: these for each layer, and then the readout's.
enum Weight { kIn, kRecurrent, kBias, kTauU, kTauW, kA, kB, kPerLayer, kOut = 2 * kPerLayer };

struct Model {
  Strips<kInputs, kNeurons> input;
  LayerWeights<Adaptive, kNeurons> lower;
  LayerWeights<Adaptive, kClasses> upper;
  ReadoutWeights readout;
} model;

struct Batch {
  const std::uint8_t* spikes;
  Labels labels;
};

struct Network {
  void clear() {
    lower.clear();
    upper.clear();
    readout.clear();
  }

  void add(const Network& other) {
    lower.add(other.lower);
    upper.add(other.upper);
    readout.add(other.readout);
  }

  void forward(const Block& block, const Batch& batch) {
    input.load(block, batch.spikes);
    lower.forward(block, model.lower,
                  [&](int row, int k) { return input.times(model.input, row, k); });
    upper.forward(block, model.upper, [&](int row, int k) { return lower.onward[row].vectors[k]; });
    readout.forward(block, model.readout, upper.onward);
  }

  void backward(const Block& block, const Batch& batch) {
    if (!kOnline) input.load(block, batch.spikes);
    readout.backward(block, model.readout, batch.labels, upper.spikes);
    upper.backward(block, model.upper, readout.sent, lower.spikes);
    lower.backward(block, model.lower, upper.sent, input);
  }

  Input input;
  Layer<Adaptive, kInputs, kNeurons> lower;
  Layer<Adaptive, kNeurons, kClasses> upper;
  Readout readout;
};

Team<Network> team;

void set_constants(const Real* const* weights, auto& layer) {
  for (int j = 0; j < kNeurons; ++j) {
    const double alpha = std::exp(-1.0 / weights[kTauU][j]);
    const double beta = std::exp(-1.0 / weights[kTauW][j]);
    Adaptive& strip = layer.neurons[j / kLanes];
    const int lane = j % kLanes;
    layer.gains[j] = 1 - alpha;
    strip.bias[lane] = weights[kBias][j];
    strip.alpha[lane] = alpha;
    strip.gain[lane] = 1 - alpha;
    strip.beta[lane] = beta;
    strip.voltage_coupling[lane] = (1 - beta) * kAdaptationGain * weights[kA][j];
    strip.spike_coupling[lane] = (1 - beta) * kAdaptationGain * weights[kB][j];
  }
}

void write_gradients(auto& layer, const Row<kNeurons>& gains, const Real* const* weights,
                     Real* const* grads) {
  layer.incoming.write(gains, grads[kIn]);
  layer.recurrent.write(gains, grads[kRecurrent]);
  for (int j = 0; j < kNeurons; ++j) {
    const auto mean = [&](int sum) { return layer.population.constants.mean(sum, j); };
    const double tau_u = weights[kTauU][j], tau_w = weights[kTauW][j];
    const double alpha = std::exp(-1 / tau_u), beta = std::exp(-1 / tau_w);
    const double by_a = kAdaptationGain * mean(Adaptive::kVoltageCoupling);
    const double by_b = kAdaptationGain * mean(Adaptive::kSpikeCoupling);
    const double by_beta = mean(Adaptive::kBeta) - weights[kA][j] * by_a - weights[kB][j] * by_b;
    grads[kBias][j] = (1 - alpha) * mean(Adaptive::kBias);
    grads[kTauU][j] = mean(Adaptive::kAlpha) / (1 - alpha) * alpha / (tau_u * tau_u);
    grads[kTauW][j] = by_beta * beta / (tau_w * tau_w);
    grads[kA][j] = (1 - beta) * by_a;
    grads[kB][j] = (1 - beta) * by_b;
  }
}

}  // namespace

extern "C" void set_weights(const Real* const* weights) {
  const Real* const* upper = weights + kPerLayer;
  for (int c = 0; c < kClasses; ++c) model.readout.set_leak(c, std::exp(-1 / kReadoutTau));
  set_constants(weights, model.lower);
  set_constants(upper, model.upper);
  for (int i = 0; i < kInputs; ++i) {
    for (int j = 0; j < kNeurons; ++j)
      model.input.set(i, j, model.lower.gains[j] * weights[kIn][i * kNeurons + j]);
  }
  model.lower.set(weights[kRecurrent], upper[kIn], model.upper.gains);
  model.upper.set(upper[kRecurrent], weights[kOut], model.readout.gains);
}

/// Returns the loss.
extern "C" double gradient(const std::uint8_t* spikes, const std::int32_t* labels, double /*decay*/,
                           const Real* const* weights, Real* const* grads) {
  Network& sums = team.run(Batch{spikes, {labels, kBatch}});
  write_gradients(sums.lower, model.lower.gains, weights, grads);
  write_gradients(sums.upper, model.upper.gains, weights + kPerLayer, grads + kPerLayer);
  sums.readout.incoming.write(model.readout.gains, grads[kOut]);
  return kMean * sums.readout.loss;
}

}  // namespace floors
