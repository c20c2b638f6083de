#include "spiketrace/events/products.h"

#include <algorithm>
#include <numeric>

#include "base/dispatch.h"
#include "base/flush_subnormals.h"
#include "base/strided.h"
#include "events/activity.h"
#include "events/borrowed_pool.h"
#include "events/kernels/kernels.h"

namespace spiketrace {
namespace {

/// Calls `work(row, helpers)` for each row. Threads share the rows if there are several.
void for_each_row(std::int64_t rows, double synapses, const auto& work) {
  constexpr double kWorthSharing = 1 << 17;
  const BorrowedPool pool;
  if (rows > 1 && synapses > kWorthSharing)
    return pool.run(rows, [&](std::int64_t row) { work(row, nullptr); });
  for (std::int64_t row = 0; row < rows; ++row) work(row, pool.get());
}

void require_product(const Dims& left, const Dims& right, const Dims& matrix) {
  if (matrix.size() != 2)
    fail("the matrix has shape {}; give it 2 axes, [sources, targets]", to_string(matrix));
  if (left.back() == right.front()) return;
  fail("{} @ {} pairs a size of {} with one of {}; make them equal", to_string(left),
       to_string(right), left.back(), right.front());
}

Tensor result_for(const Activity& x, std::int64_t outputs, DType weights) {
  Dims dims = x.shape();
  dims.back() = outputs;
  return {weights == DType::float32 && !ActivityRows(x).needs_float64() ? DType::float32
                                                                        : DType::float64,
          dims};
}

TensorView flip(TensorView matrix) {
  std::ranges::reverse(matrix.dims);
  std::ranges::reverse(matrix.strides);
  return matrix;
}

Tensor flip(const Tensor& result) {
  return result.dims().size() == 2 ? Tensor(flip(result.view())) : result;
}

Tensor in_type(const Tensor& values, DType dtype) {
  return values.dtype() == dtype ? values : Tensor(values, dtype);
}

template <class T>
void add_dense_rows(ActiveRow<T> x, const TensorView& matrix, T* out) {
  // A few rows at a time, for the prefetcher follows only so many streams.
  constexpr std::int64_t kRowsAtOnce = 8, kWholeVectors = kReadSlack / sizeof(T);
  const FlushSubnormals flush;
  const auto* const weights = static_cast<const T*>(matrix.data);
  const std::int64_t events = std::ssize(x.ids), columns = matrix.dims[1], down = matrix.strides[0],
                     across = matrix.strides[1];
  // The kernel reads whole vectors, and a user's matrix has no room after its last row.
  const std::int64_t whole = across == 1 ? columns / kWholeVectors * kWholeVectors : 0;
  for (std::int64_t first = 0; first < events; first += kRowsAtOnce) {
    const auto begin = static_cast<std::uint32_t>(first),
               end = static_cast<std::uint32_t>(std::min(events, first + kRowsAtOnce));
    real_kernels<T>().event_product({&begin, &end, x.ids.data(), x.values}, {weights, whole, down},
                                    {out, 1, columns, true});
  }
  for (std::int64_t j = whole; j < columns; ++j) {
    for (std::int64_t k = 0; k < events; ++k)
      out[j] += x.value(k) * weights[x.ids[k] * down + j * across];
  }
}

Tensor sparse_matmul(const Activity& x, const Connection& connection, const Tensor& given_weights) {
  Tensor result = result_for(x, connection.outputs(), given_weights.dtype());
  const Tensor weights = in_type(given_weights, result.dtype());
  const ActivityRows rows(x);
  const double synapses = connection.wiring->size() * rows.events() / (connection.inputs() + 1);
  with_real_type(result.dtype(), [&]<class T>(T) {
    for_each_row(rows.count(), synapses, [&](std::int64_t r, ThreadPool* helpers) {
      std::vector<T> values;
      const ActiveRow<T> row = rows.row(r, values);
      // Kept, since freeing it with the result would make the allocator return both to the system.
      thread_local std::vector<T> spare;
      spare.resize(std::max<std::size_t>(
          spare.size(), SparseKernels<T>::spare_for(connection, std::ssize(row.ids))));
      SparseKernels<T>::product(
          connection, row, weights.values<T>().data(), {0, connection.outputs()},
          result.values<T>().data() + r * connection.outputs(), spare.data(), helpers);
    });
  });
  return result;
}

Tensor own_weights_gradient(const Activity& x, const Connection& connection, const Tensor& g) {
  Tensor sum(g.dtype(), {connection.wiring->stored()});
  const ActivityRows rows(x);
  with_real_type(g.dtype(), [&]<class T>(T) {
    std::vector<T> values;
    for (std::int64_t r = 0; r < rows.count(); ++r) {
      SparseKernels<T>::outer(connection, rows.row(r, values),
                              g.values<T>().data() + r * connection.outputs(),
                              sum.values<T>().data());
    }
  });
  return sum;
}

Tensor shared_weights_gradient(const Activity& x, const Connectivity& matrix, const Tensor& g) {
  std::vector<double> slopes;
  for (const Connection& part : parts_by_number(matrix.connection())) {
    const std::vector<double> y = sparse_matmul(x, part, {DType::float64, {0}}).to_doubles();
    slopes.push_back(std::inner_product(y.begin(), y.end(), g.to_doubles().begin(), 0.0));
  }
  return {Tensor::from({std::ssize(slopes)}, slopes), g.dtype()};
}

}  // namespace

Tensor dense_matmul(const Activity& x, const TensorView& matrix) {
  require_product(x.shape(), matrix.dims, matrix.dims);
  Tensor result = result_for(x, matrix.dims[1], matrix.dtype);
  if (layout_of(matrix).size() == 0) return result;
  if (matrix.dtype != result.dtype()) return dense_matmul(x, Tensor(matrix, result.dtype()).view());
  const ActivityRows rows(x);
  with_real_type(result.dtype(), [&]<class T>(T) {
    for_each_row(rows.count(), static_cast<double>(rows.events()) * matrix.dims[1] / 8,
                 [&](std::int64_t r, ThreadPool*) {
                   std::vector<T> values;
                   add_dense_rows(rows.row(r, values), matrix,
                                  result.values<T>().data() + r * matrix.dims[1]);
                 });
  });
  return result;
}

Tensor dense_matmul(const TensorView& matrix, const Activity& x) {
  if (matrix.dims.size() == 2) require_product(matrix.dims, x.shape(), matrix.dims);
  return flip(dense_matmul(x.transposed(), flip(matrix)));
}

Tensor matmul(const Activity& x, const Connectivity& matrix) {
  if (matrix.is_dense()) return dense_matmul(x, dense_view(matrix));
  require_product(x.shape(), matrix.shape(), matrix.shape());
  return sparse_matmul(x, matrix.connection(), matrix.weights());
}

Tensor matmul(const Connectivity& matrix, const Activity& x) {
  require_product(matrix.shape(), x.shape(), matrix.shape());
  return flip(matmul(x.transposed(), matrix.transposed()));
}

ProductGradients matmul_gradients(const Activity& x, const Connectivity& matrix,
                                  const TensorView& result_gradient) {
  require_product(x.shape(), matrix.shape(), matrix.shape());
  const Tensor result = result_for(x, matrix.shape()[1], matrix.weights().dtype());
  if (result_gradient.dims != result.dims()) {
    fail("the gradient has shape {}; give the product's shape, {}", to_string(result_gradient.dims),
         to_string(result.dims()));
  }
  const Tensor g(result_gradient, result.dtype());
  return {matmul(g, matrix.transposed()), matrix.has_own_weights()
                                              ? own_weights_gradient(x, matrix.connection(), g)
                                              : shared_weights_gradient(x, matrix, g)};
}

void update_on_pre(Connectivity& matrix, const Activity& pre_spikes, const TensorView& post_trace,
                   const WeightBounds& bounds) {
  require_own_weights(matrix);
  const Dims shape = matrix.shape();
  if (pre_spikes.shape() != Dims{shape[0]} || post_trace.dims != Dims{shape[1]}) {
    fail("the spikes have shape {} and the trace {}; this matrix takes [{}] and [{}]",
         to_string(pre_spikes.shape()), to_string(post_trace.dims), shape[0], shape[1]);
  }
  const auto limits = checked_bounds(bounds);
  Tensor weights = matrix.weights();
  const Tensor trace(post_trace, weights.dtype());
  with_real_type(weights.dtype(), [&]<class T>(T) {
    std::vector<T> unused;
    SparseKernels<T>::update(matrix.connection(), ActivityRows(pre_spikes).row(0, unused).ids,
                             trace.values<T>().data(), limits.first, limits.second,
                             weights.values<T>().data());
  });
}

void update_on_post(Connectivity& matrix, const TensorView& pre_trace, const Activity& post_spikes,
                    const WeightBounds& bounds) {
  Connectivity reversed = matrix.transposed();
  update_on_pre(reversed, post_spikes, pre_trace, bounds);
}

}  // namespace spiketrace
