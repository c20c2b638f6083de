// The reference network at batch 1, with a step of plain descent at every step, fused by hand.
//
// The hidden matrices are lazy, by the method of src/learn/factored/history.h. Under D-RTRL each
// synapse has its trace and each neuron its decay, as any neuron of one state needs. The readout is
// read whole, so one pass both sends the error back and updates it.

#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "products.h"
#include "workspace.h"

namespace floors {
namespace {

constexpr Real kVoltageLeak = 0.9, kOutputLeak = 0.8;
constexpr int kRing = 128, kSpan = 16, kPeriod = kRing / 2;
constexpr int kHiddenRows = kInputs + kNeurons;

using Neurons = Row<kNeurons>;

/// What some updates do to a silent row.
struct Transfer {
  Neurons signal, decay;
};

/// With `kPerSynapse` the rule is D-RTRL. Otherwise it is pp_prop, whose decays are all alike.
template <bool kPerSynapse>
struct Stream {
  void begin(const Real* const* initial, Real trace_decay) {
    decay = trace_decay;
    for (std::ptrdiff_t i = 0; i < kHiddenRows; ++i) {
      const Real* row =
          i < kInputs ? initial[0] + i * kNeurons : initial[1] + (i - kInputs) * kNeurons;
      std::copy_n(row, kNeurons, &weights[i][0]);
    }
    for (int k = 0; k < kNeurons * kClasses; ++k)
      readout[k % kClasses][k / kClasses] = initial[2][k];
  }

  [[gnu::flatten]] Real step(const std::uint8_t* spikes, int label, Real rate) {
    List<kHiddenRows> active;
    active.size = 0;
    for_each_one(spikes, kInputs, [&](int i) { active.add(i); });
    for (const int j : fired) active.add(kInputs + j);
    for (const int i : active) catch_up(i);
    unsigned bits[Neurons::kVectors];
    const auto integrate = [&](int k, Vector current) {
      Vector& voltage = v.vectors[k];
      voltage = kVoltageLeak * voltage - (voltage > 1 ? splat(1) : Vector{}) + current;
      bits[k] = bits_above(voltage, splat(1));
    };
    sum_rows(weights, active, integrate, [](int) {});
    fired.list(bits);

    Real error[kClasses];
    const Real loss = read_out(label, error);
    Neurons signal = send_back(error, rate);
    for (const int i : active) update(i, signal);
    remember(signal);
    return loss;
  }

  Real read_out(int label, Real (&error)[kClasses]) {
    Real top = -INFINITY, total = 0;
    for (int c = 0; c < kClasses; ++c) {
      y[c] *= kOutputLeak;
      for (const int j : fired) y[c] += readout[c][j];
      top = std::max(top, y[c]);
    }
    Row<kClasses> shares;
    for (int k = 0; k < shares.kVectors; ++k)
      shares.vectors[k] = floors::decay(1, y.vectors[k] - top);
    for (int c = 0; c < kClasses; ++c) total += shares[c];
    for (int c = 0; c < kClasses; ++c) error[c] = shares[c] / total - (c == label ? 1 : 0);
    return std::log(total) + top - y[label];
  }

  /// Updates the readout, and returns what a hidden weight gains for each unit of its trace.
  Neurons send_back(const Real (&error)[kClasses], Real rate) {
    correction = 1 - decay + decay * correction;
    hidden_gain = decay * kVoltageLeak * hidden_gain + 1 - decay;
    output_gain = decay * kOutputLeak * output_gain + 1 - decay;
    const Real hidden_rate = kPerSynapse ? rate : rate * hidden_gain / correction;
    const Real output_rate = kPerSynapse ? rate : rate * output_gain / correction;
    Neurons signal;
    for (int k = 0; k < Neurons::kVectors; ++k) {
      Vector& trace = spike_traces.vectors[k];
      trace =
          (kPerSynapse ? kOutputLeak : decay) * trace + (v.vectors[k] > 1 ? splat(1) : Vector{});
      Vector pulled{};
      for (int c = 0; c < kClasses; ++c) {
        pulled += error[c] * readout[c].vectors[k];
        readout[c].vectors[k] -= output_rate * error[c] * trace;
      }
      const Vector distance = 1 + 5 * larger(v.vectors[k] - 1, 1 - v.vectors[k]);
      signal.vectors[k] = -hidden_rate * pulled / (distance * distance);
    }
    return signal;
  }

  void update(int i, const Neurons& signal) {
    if (!kPerSynapse) input_traces[i] = decay * input_traces[i] + 1;
    for (int k = 0; k < Neurons::kVectors; ++k) {
      Vector& trace = traces[i].vectors[k];
      if (kPerSynapse) trace = kVoltageLeak * trace + 1;
      weights[i].vectors[k] += signal.vectors[k] * (kPerSynapse ? trace : splat(input_traces[i]));
    }
    next[i] = (now + 1) % kRing;
  }

  void remember(const Neurons& signal) {
    const Real leak = kPerSynapse ? kVoltageLeak : decay;
    history[now].signal = {};
    std::ranges::fill(history[now].decay.vectors, splat(1));
    const auto extend = [&](Transfer& entry) {
      const Real shared = leak * entry.decay[0];
      for (int k = 0; k < Neurons::kVectors; ++k) {
        if (kPerSynapse) entry.decay.vectors[k] *= leak;
        entry.signal.vectors[k] +=
            signal.vectors[k] * (kPerSynapse ? entry.decay.vectors[k] : splat(shared));
      }
      if (!kPerSynapse) entry.decay[0] = shared;
    };
    for (int s = 0; s < kRing; s += kSpan) extend(history[s]);
    for (int s = now; s % kSpan != 0; --s) extend(history[s]);
    now = (now + 1) % kRing;
    for (int i = now % kPeriod; i < kHiddenRows; i += kPeriod) {
      if ((now - next[i] + kRing) % kRing >= kPeriod) catch_up(i);
    }
  }

  void catch_up(int i) {
    const int missed = (now - next[i] + kRing) % kRing, left_in_span = (kRing - next[i]) % kSpan;
    if (missed == 0) return;
    const Transfer& first = history[next[i]];
    if (left_in_span > 0 && missed > left_in_span) {
      apply(i, first, history[(next[i] + left_in_span) % kRing]);
    } else {
      apply(i, first);
    }
    next[i] = now;
  }

  void apply(int i, const auto&... missed) {
    const Real input_trace = input_traces[i];
    for (int k = 0; k < Neurons::kVectors; ++k) {
      Vector weight = weights[i].vectors[k];
      Vector trace = kPerSynapse ? traces[i].vectors[k] : splat(input_trace);
      const auto take = [&](const Transfer& entry) {
        weight += entry.signal.vectors[k] * trace;
        trace *= kPerSynapse ? entry.decay.vectors[k] : splat(entry.decay[0]);
      };
      (take(missed), ...);
      weights[i].vectors[k] = weight;
      if (kPerSynapse) traces[i].vectors[k] = trace;
    }
    input_traces[i] = (input_trace * ... * missed.decay[0]);
  }

  /// w_in above w_rec; and w_out, transposed.
  Neurons weights[kHiddenRows], readout[kClasses];
  Neurons traces[kHiddenRows], spike_traces, v;
  Transfer history[kRing];
  Row<kClasses> y;
  List<Neurons::kVectors * kLanes> fired;
  Real input_traces[kHiddenRows];
  Real decay, correction, hidden_gain, output_gain;
  int next[kHiddenRows], now;
};

template <bool kPerSynapse>
void run(const Real* const* weights, const std::uint8_t* spikes, int label, double decay,
         double rate, std::int64_t first, int count, double* losses, double* seconds) {
  static Workspace<Stream<kPerSynapse>> workspace;
  Stream<kPerSynapse>& stream = workspace.enter();
  if (first == 0) stream.begin(weights, decay);
  for (std::int64_t k = 0; k < count; ++k) {
    const auto start = std::chrono::steady_clock::now();
    losses[k] = stream.step(spikes + (first + k) % kSteps * kInputs, label, rate);
    seconds[k] = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
}

}  // namespace

/// Takes `count` more steps, going round the input, and writes each one's loss and time.
extern "C" void run_stream(const Real* const* weights, const std::uint8_t* spikes, int label,
                           double decay, double rate, int first, int count, double* losses,
                           double* seconds) {
  const auto of_rule = decay == 0 ? run<true> : run<false>;
  of_rule(weights, spikes, label, decay, rate, first, count, losses, seconds);
}

}  // namespace floors
