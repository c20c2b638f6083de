#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "graph/step.h"

// A block of a few steps adds to a matrix's gradient only a few products of vectors:
//
//   gradient[i][j] = sum over t of x_t[i] cotangent_t[j]  +  sum over a of signal_a[j] e_a[i][j]
//   e_a[i][j]      ← sum over t of x_t[i] injection_ta[j] +  sum over c of decay_ac[j] e_c[i][j]
//
// Those vectors are the gradient's *factors*. A block that hands them over, in ports, leaves the
// matrix and its traces e to the learner, which need not visit every weight: see learn/factored.
namespace spiketrace {

/// The traces that one hidden group keeps of a matrix.
struct FactoredTrace {
  /// That of the site, by which the factors' ports go.
  std::string name;
  /// Where a stream holds the traces, when no block hands over factors.
  std::string port;
  std::int64_t states = 1;
  /// One number for each input stands for all its synapses. It decays by `input_decay` at each
  /// step, and gains `input_gain` times the input, so there are no ports for decays and injections.
  bool is_per_input = false;
  double input_decay = 0;
  double input_gain = 1;
  /// Whether `port` is per input too, and the block keeps it up to date. Otherwise it has a trace
  /// for each synapse, even where those of an input are all the same.
  bool is_kept_by_block = false;

  bool operator==(const FactoredTrace&) const = default;
};

struct FactoredMatrix {
  /// The weights, and so the traces of each state.
  std::int64_t size() const { return connection ? connection.wiring->stored() : inputs * outputs; }
  std::int64_t size_of(const FactoredTrace& trace) const {
    return trace.is_per_input ? inputs : trace.states * size();
  }
  /// What it costs to visit every weight, as a multiple of keeping one entry of its history.
  std::int64_t size_in_entries() const {
    std::int64_t states = 1;
    for (const FactoredTrace& trace : traces) states = std::max(states, trace.states);
    return size() / (outputs * states);
  }

  /// The parameter's.
  std::string path;
  /// The one product that reads it.
  NodeId site = -1;
  std::int64_t inputs = 0;
  std::int64_t outputs = 0;
  Connection connection;
  std::vector<FactoredTrace> traces;
  /// Whether a row is read only when its input is not zero, and so can wait for its updates.
  bool is_lazy = false;

  bool operator==(const FactoredMatrix&) const = default;
};

/// How a stream that is updated every few steps treats each parameter.
struct UpdatePlan {
  std::vector<FactoredMatrix> matrices;
  /// By parameter, why it is not lazy. Empty where it is.
  std::vector<std::string> obstacles;
};

namespace ports {
inline const std::string kFactorPrefix = "factor:";
/// x, as its non-zero entries, and their values unless all are 1.
inline std::string factor_bits(const std::string& path) { return kFactorPrefix + "bits:" + path; }
inline std::string factor_values(const std::string& path) {
  return kFactorPrefix + "values:" + path;
}
inline std::string factor_cotangent(const std::string& path) {
  return kFactorPrefix + "cotangent:" + path;
}
inline std::string factor_signal(const FactoredTrace& trace, std::int64_t a) {
  return kFactorPrefix + "signal:" + trace.name + "." + std::to_string(a);
}
inline std::string factor_decay(const FactoredTrace& trace, std::int64_t a, std::int64_t c) {
  return kFactorPrefix + "decay:" + trace.name + "." + std::to_string(a * trace.states + c);
}
inline std::string factor_injection(const FactoredTrace& trace, std::int64_t a) {
  return kFactorPrefix + "injection:" + trace.name + "." + std::to_string(a);
}
}  // namespace ports

/// A lazy matrix keeps a history of its latest updates, in spans. See learn/factored/history.h.
struct HistorySize {
  /// A longer history costs time at every update, and a shorter one makes silent rows catch up more
  /// often. The two balance near the root of the matrix's size.
  explicit HistorySize(const FactoredMatrix& matrix) {
    while (length * length < 16 * matrix.size_in_entries() && length < 1024) length *= 2;
    span = length < 128 ? 8 : 16;
  }

  std::int64_t length = 32;
  std::int64_t span = 0;
};

}  // namespace spiketrace
