#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "exchange/int8/fixed_point.h"
#include "graph/graph.h"

namespace spiketrace::exchange::int8 {

/// A product's weights, rounded as graph/int8_weights.h says, and the C that multiplies by them.
class Matrix {
 public:
  /// `weights` are those of the product's second operand.
  Matrix(const Node& product, const std::vector<double>& weights);

  /// What a weight of 1 stands for: one number, or one for each output.
  const std::vector<double>& quanta() const { return quanta_; }

  /// The exact products of x with the whole weights, in a type that no input can overflow. An entry
  /// of x that is 0 costs one comparison. The function that it calls is added to `functions`.
  Fixed sums(Fixed x, Routine& routine, std::string& functions) const;

 private:
  /// Each gives the statements that add the rows of x's events to `sums`.
  std::string add_dense_rows(Routine& routine, std::string_view sum_type) const;
  std::string add_sparse_rows(Routine& routine, std::string_view sum_type) const;

  std::int64_t inputs_;
  std::int64_t outputs_;
  /// How many times one step applies it, as a convolution does at each position.
  std::int64_t runs_;
  std::vector<double> weights_;
  std::vector<double> quanta_;
  /// If it is sparse: where each input's weights begin, and the output of each weight.
  std::vector<double> starts_;
  std::vector<double> targets_;
};

}  // namespace spiketrace::exchange::int8
