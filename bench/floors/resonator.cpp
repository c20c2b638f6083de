// The resonate-and-fire workload of published.py, fused by hand.

#include <cmath>
#include <cstdint>
#include <numbers>

#include "layer.h"
#include "readout.h"

namespace floors {
namespace {

constexpr Real kStep = 0.01, kRefractoryLeak = 0.9;

/// See population.h. The state is u, v, and the q of the step before.
struct Resonator {
  static constexpr int kStates = 3, kLearned = 2;
  using State = Vectors<kStates>;
  enum Sum { kDamping, kTurn };

  static Vector threshold(const State& state) { return 1 + state[2]; }

  State step(const State& old, Vector current) const {
    const auto [u, v, earlier] = old;
    const Vector q = kRefractoryLeak * earlier + (u > threshold(old) ? splat(1) : Vector{});
    const Vector kept = damping - kStep * q;
    return {kept * u - turn * v + current, kept * v + turn * u, q};
  }

  static Vector slope(const State& state) {
    constexpr double kPeak = 0.5 * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
    const Vector distance = state[0] - threshold(state);
    const Vector square = distance * distance;
    return Real(kPeak * 1.15 / 0.5) * decay(-2, square) -
           Real(kPeak * 0.3 / 3) * decay(-1.0 / 18, square);
  }

  static void seed(Vector pull, State& m) {
    m[0] += pull;
    m[2] -= pull;
  }

  void back(const State& old, const State& now, Vector old_slope, Vector signal, State& m,
            Vectors<kLearned>& sums) const {
    const auto [by_u, by_v, by_later_q] = m;
    const Vector kept = damping - kStep * now[2];
    const Vector by_kept = by_u * old[0] + by_v * old[1];
    const Vector by_q = by_later_q - kStep * by_kept;
    sums[kDamping] += by_kept;
    sums[kTurn] += by_v * old[0] - by_u * old[1];
    m = {kept * by_u + turn * by_v, kept * by_v - turn * by_u, kRefractoryLeak * by_q};
    seed(old_slope * (signal + by_q), m);
  }

  /// sqrt(1 - turn^2) - d |c|, and d omega.
  Vector damping, turn;
};

/// The order of the workload's weights.
enum Weight { kIn, kRecurrent, kOmega, kOffset, kOut, kTauOut };

struct Model {
  Strips<kInputs, kNeurons> input;
  LayerWeights<Resonator, kClasses> hidden;
  ReadoutWeights readout;
} model;

struct Batch {
  const float* pixels;
  Labels labels;
};

struct Network {
  void clear() {
    hidden.clear();
    readout.clear();
  }

  void add(const Network& other) {
    hidden.add(other.hidden);
    readout.add(other.readout);
  }

  void forward(const Block& block, const Batch& batch) {
    input.load(block, batch.pixels);
    hidden.forward(block, model.hidden,
                   [&](int row, int k) { return input.times(model.input, row, k); });
    readout.forward(block, model.readout, hidden.onward);
  }

  void backward(const Block& block, const Batch& batch) {
    if (!kOnline) input.load(block, batch.pixels);
    readout.backward(block, model.readout, batch.labels, hidden.spikes);
    hidden.backward(block, model.hidden, readout.sent, input);
  }

  Input input;
  Layer<Resonator, kInputs, kClasses> hidden;
  Readout readout;
};

Team<Network> team;

}  // namespace

extern "C" void set_weights(const Real* const* weights) {
  for (int c = 0; c < kClasses; ++c) model.readout.set_leak(c, std::exp(-1 / weights[kTauOut][c]));
  for (int j = 0; j < kNeurons; ++j) {
    const Real turn = kStep * weights[kOmega][j];
    Resonator& strip = model.hidden.neurons[j / kLanes];
    strip.turn[j % kLanes] = turn;
    strip.damping[j % kLanes] = std::sqrt(1 - turn * turn) - kStep * std::abs(weights[kOffset][j]);
    model.hidden.gains[j] = kStep;
    for (int i = 0; i < kInputs; ++i) model.input.set(i, j, kStep * weights[kIn][i * kNeurons + j]);
  }
  model.hidden.set(weights[kRecurrent], weights[kOut], model.readout.gains);
}

/// Returns the loss.
extern "C" double gradient(const float* pixels, const std::int32_t* labels, double /*decay*/,
                           const Real* const* weights, Real* const* grads) {
  Network& sums = team.run(Batch{pixels, {labels, 0}});
  sums.hidden.incoming.write(model.hidden.gains, grads[kIn]);
  sums.hidden.recurrent.write(model.hidden.gains, grads[kRecurrent]);
  sums.readout.incoming.write(model.readout.gains, grads[kOut]);
  for (int j = 0; j < kNeurons; ++j) {
    const double turn = kStep * weights[kOmega][j];
    const double by_damping = sums.hidden.population.constants.mean(Resonator::kDamping, j);
    const double by_turn = sums.hidden.population.constants.mean(Resonator::kTurn, j);
    grads[kOmega][j] = kStep * (by_turn - by_damping * turn / std::sqrt(1 - turn * turn));
    grads[kOffset][j] = -std::copysign(kStep, weights[kOffset][j]) * by_damping;
  }
  for (int c = 0; c < kClasses; ++c) {
    const double tau = weights[kTauOut][c], gain = model.readout.gains[c];
    const double by_leak = sums.readout.population.constants.mean(0, c) / gain;
    grads[kTauOut][c] = by_leak * (1 - gain) / (tau * tau);
  }
  return kMean * sums.readout.loss;
}

}  // namespace floors
