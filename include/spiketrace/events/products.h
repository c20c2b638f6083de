#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "spiketrace/events/binary.h"
#include "spiketrace/events/compact_binary.h"
#include "spiketrace/events/connectivity.h"

// Products and plasticity outside a step. They visit only non-zero entries, and give the same bits
// on any number of cores.
namespace spiketrace {

/// The non-zero entries of a vector or matrix, row by row. Numbers keep their values; booleans and
/// the types of events count as 1.
class Activity {
 public:
  Activity(const TensorView& numbers);
  Activity(const Tensor& numbers) : Activity(numbers.view()) {}
  Activity(const BinaryArray& spikes);
  Activity(const BitPackedBinary& spikes);
  Activity(const CompactBinary& spikes);

  const Dims& shape() const { return shape_; }
  Activity transposed() const;

 private:
  friend class ActivityRows;
  explicit Activity(const Dims& shape);
  void list(const Tensor& packed);

  Dims shape_;
  std::vector<std::int64_t> offsets_{0};
  std::vector<std::uint32_t> ids_;
  /// Empty where all are 1.
  std::vector<double> values_;
  bool needs_float64_ = false;
};

/// NumPy's `@`, for a vector or a matrix of activity. A plain array is a dense matrix, read in
/// place.
Tensor matmul(const Activity& x, const Connectivity& matrix);
Tensor matmul(const Connectivity& matrix, const Activity& x);
Tensor dense_matmul(const Activity& x, const TensorView& matrix);
Tensor dense_matmul(const TensorView& matrix, const Activity& x);

struct ProductGradients {
  /// For silent entries too, as if the product were linear in x.
  Tensor x;
  /// In the shape of Connectivity::weights.
  Tensor weights;
};

/// The gradients of `matmul(x, matrix)`, given that of its result.
ProductGradients matmul_gradients(const Activity& x, const Connectivity& matrix,
                                  const TensorView& result_gradient);

/// Adds post_trace[j] to each synapse (i, j) of an active source i, in place: copies of the matrix
/// see the change. It costs only those synapses.
void update_on_pre(Connectivity& matrix, const Activity& pre_spikes, const TensorView& post_trace,
                   const WeightBounds& bounds = {});
/// Adds pre_trace[i] to each synapse (i, j) of an active target j, likewise.
void update_on_post(Connectivity& matrix, const TensorView& pre_trace, const Activity& post_spikes,
                    const WeightBounds& bounds = {});

}  // namespace spiketrace
