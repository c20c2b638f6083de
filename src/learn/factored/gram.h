#pragma once

#include <span>
#include <vector>

#include "learn/factored/block_factors.h"
#include "learn/factored/synapses.h"

// An update needs its gradient's norm: to refuse one that is not finite, to clip it, and to scale
// each neuron's rate. The norm can be had without visiting the weights. The gradient is a sum of a
// few terms, g[i][j] = sum of v_m[j] u_m[i][j], where each u is a trace or an input. So
//
//   sum over i of g[i][j]² = v' G v,   with G_mn[j] = sum over i of u_m[i][j] u_n[i][j]
//
// An entry of G that involves an input is a sum over that input's events alone. And the next traces
// are sums of the same terms, so their entries follow from G in the same way.
namespace spiketrace::factored {

/// G, for each column of one matrix. Terms are numbered as in BlockFactors.
template <class T>
class Gram {
 public:
  /// It visits all the traces once, and keeps their entries in `kept`.
  Gram(const FactoredMatrix& matrix, std::span<const Traces<T>> traces, PortSet& kept);

  /// Takes in a block's inputs, whose rows of the traces must be up to date. `out` gets the sum of
  /// the squared gradient in each column.
  void measure(const BlockFactors<T>& factors, T* out);
  /// Moves on to the traces after that block, and returns the sum of their squares.
  T advance(const BlockFactors<T>& factors);

 private:
  /// A term's u.
  struct Values {
    const T* data = nullptr;
    bool is_per_input = false;
  };

  void set_inputs(std::int64_t inputs);
  T* entry(std::int64_t m, std::int64_t n) const { return table_[m * terms_ + n]; }
  void sum_over_rows(Values a, Values b, T* out) const;
  void sum_over_events(const typename BlockFactors<T>::Input& input, Values other, T* out);

  const Kernels<T>& kernels_ = kernels<T>();
  const FactoredMatrix& matrix_;
  Synapses<T> synapses_;
  std::vector<Values> traces_;
  std::int64_t terms_ = 0;
  PortSet scratch_;
  HostRows of_traces_, next_;
  /// By pair of terms.
  std::vector<T*> table_;
  std::vector<T> event_values_;
};

}  // namespace spiketrace::factored
