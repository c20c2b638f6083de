#include "spiketrace/events/connectivity.h"

#include <utility>

#include "base/dispatch.h"
#include "base/strided.h"
#include "events/visit.h"

namespace spiketrace {
namespace {

Dims matrix_shape(const Dims& shape, bool swapped = false) {
  if (shape.size() != 2 || std::ranges::min(shape) < 0 || std::ranges::max(shape) > kMaxNeurons) {
    fail("the matrix has the shape {}; give two sizes, [sources, targets], from 0 to {}",
         to_string(shape), kMaxNeurons);
  }
  return swapped ? Dims{shape[1], shape[0]} : shape;
}

void require_vector(const TensorView& array, const char* name) {
  if (array.dims.size() != 1) fail("{} has shape {}; give a vector", name, to_string(array.dims));
}

Connection compressed(const TensorView& indices, const TensorView& indptr, const Dims& shape) {
  require_vector(indices, "indices");
  require_vector(indptr, "indptr");
  Fanout fanout{std::vector<std::int64_t>(element_count(indptr.dims)),
                checked_indices(indices, shape[1], "indices")};
  convert(indptr, DType::int64, fanout.offsets.data());
  return {std::make_shared<Wiring>(shape[0], shape[1], std::move(fanout))};
}

Connection fixed_number(const TensorView& weights, const TensorView& indices, const Dims& shape) {
  if (indices.dims.size() != 2 || indices.dims[0] != shape[0]) {
    fail("indices has shape {}; give [{}, K], a row of K for each neuron", to_string(indices.dims),
         shape[0]);
  }
  if (weights.dims.size() > 1 && weights.dims != indices.dims && element_count(weights.dims) != 1) {
    fail("the weights have shape {}; give that of indices, {}, or one weight",
         to_string(weights.dims), to_string(indices.dims));
  }
  Fanout fanout{.ends = checked_indices(indices, shape[1], "indices")};
  for (std::int64_t i = 0; i <= shape[0]; ++i) fanout.offsets.push_back(i * indices.dims[1]);
  return {std::make_shared<Wiring>(shape[0], shape[1], std::move(fanout))};
}

/// The weights of a generated matrix, as base + spread * draw.
Connection drawn(const Connection& connection, Distribution distribution,
                 const std::vector<double>& numbers) {
  const std::size_t wanted = distribution == Distribution::constant ? 1 : 2;
  if (numbers.size() != wanted)
    fail("the distribution takes {} numbers, but was given {}", wanted, numbers.size());
  if (!std::isfinite(numbers.front() - numbers.back())) {
    fail("the distribution's numbers are {} and {}; make them finite", numbers.front(),
         numbers.back());
  }
  if (distribution == Distribution::constant) return connection.fixed(numbers[0]);
  const bool uniform = distribution == Distribution::uniform;
  if (uniform && numbers[0] > numbers[1])
    fail("low is {} and high is {}; swap them", numbers[0], numbers[1]);
  if (!uniform && numbers[1] < 0) fail("the standard deviation is {}; give 0 or more", numbers[1]);
  return connection.fixed(numbers[0], uniform ? numbers[1] - numbers[0] : numbers[1]);
}

std::int64_t count_synapses(const Connection& connection) {
  const Wiring& wiring = *connection.wiring;
  if (!wiring.generator()) return wiring.stored();
  if (wiring.size() > kMaxStoredSynapses) {
    fail("the matrix has about {:.3g} synapses, and at most {} can be listed; leave it generated",
         wiring.size(), kMaxStoredSynapses);
  }
  std::int64_t count = 0;
  for_each_synapse<float>(connection.fixed(1), nullptr, [&](auto...) { ++count; });
  return count;
}

}  // namespace

Connectivity::Connectivity(Kind kind, const Connection& connection, const TensorView& weights,
                           Distribution distribution)
    : kind_(kind), distribution_(distribution) {
  const std::int64_t count = element_count(weights.dims), synapses = connection.wiring->stored();
  if (kind != Kind::generated && count != synapses && (count != 1 || kind == Kind::dense)) {
    fail("there are {} weights for {} synapses; give one for each{}", count, synapses,
         kind == Kind::dense ? "" : ", or one that all share");
  }
  weights_ = Tensor(weights, weights.dtype == DType::float32 ? DType::float32 : DType::float64)
                 .reshaped({count});
  Connection own = connection.fixed(1);
  if (kind == Kind::generated) {
    own = drawn(own, distribution, weights_.to_doubles());
  } else if (count == synapses) {
    own.weighted = true;
  } else {
    own.base = weights_.to_doubles()[0];
  }
  connection_ = std::make_shared<Connection>(own);
}

Connectivity Connectivity::dense(const TensorView& weights) {
  const Dims shape = matrix_shape(weights.dims);
  return {Kind::dense, {std::make_shared<Wiring>(shape[0], shape[1])}, weights};
}

Connectivity Connectivity::csr(const TensorView& weights, const TensorView& indices,
                               const TensorView& indptr, const Dims& shape) {
  return {Kind::stored, compressed(indices, indptr, matrix_shape(shape)), weights};
}

Connectivity Connectivity::csc(const TensorView& weights, const TensorView& indices,
                               const TensorView& indptr, const Dims& shape) {
  return csr(weights, indices, indptr, matrix_shape(shape, true)).transposed();
}

Connectivity Connectivity::fixed_per_source(const TensorView& weights, const TensorView& targets,
                                            const Dims& shape) {
  return {Kind::stored, fixed_number(weights, targets, matrix_shape(shape)), weights};
}

Connectivity Connectivity::fixed_per_target(const TensorView& weights, const TensorView& sources,
                                            const Dims& shape) {
  return fixed_per_source(weights, sources, matrix_shape(shape, true)).transposed();
}

Connectivity Connectivity::coordinates(const TensorView& weights, const TensorView& sources,
                                       const TensorView& targets, const Dims& shape) {
  matrix_shape(shape);
  require_vector(sources, "sources");
  if (sources.dims != targets.dims) {
    fail("sources has shape {} and targets {}; give both for each synapse", to_string(sources.dims),
         to_string(targets.dims));
  }
  Fanout fanout = group_by_row(shape[0], checked_indices(sources, shape[0], "sources"),
                               checked_indices(targets, shape[1], "targets"));
  return {Kind::stored, {std::make_shared<Wiring>(shape[0], shape[1], std::move(fanout))}, weights};
}

Connectivity Connectivity::generated(Distribution distribution, const TensorView& numbers,
                                     double probability, std::uint64_t key, const Dims& shape) {
  matrix_shape(shape);
  const auto wiring =
      std::make_shared<Wiring>(shape[0], shape[1], Generator{probability, key, distribution});
  return {Kind::generated, {wiring}, numbers, distribution};
}

Dims Connectivity::shape() const { return {connection_->inputs(), connection_->outputs()}; }
bool Connectivity::has_own_weights() const { return connection_->weighted; }
Connection Connectivity::connection() const { return *connection_; }

Connectivity Connectivity::transposed() const {
  Connectivity result = *this;
  result.connection_ = std::make_shared<Connection>(connection_->flipped());
  return result;
}

Connectivity Connectivity::with_weights(const TensorView& weights) const {
  return {kind_, *connection_, weights, distribution_};
}

Connectivity Connectivity::delayed(const TensorView& delays) const {
  if (is_generated()) fail("a generated matrix has no synapses to give delays to; store it first");
  const std::int64_t inputs = connection_->inputs(), count = connection_->wiring->stored();
  if (element_count(delays.dims) != count) {
    fail("there are {} delays for {} synapses; give one for each", element_count(delays.dims),
         count);
  }
  std::vector<std::uint32_t> rows =
      checked_indices(delays, kMaxNeurons / std::max<std::int64_t>(inputs, 1), "delays");
  const std::int64_t row_count = inputs * (rows.empty() ? 1 : std::ranges::max(rows) + 1);
  const Synapses ends = synapses();
  for (std::int64_t e = 0; e < count; ++e) rows[e] = rows[e] * inputs + ends.sources[e];
  Fanout fanout = group_by_row(row_count, rows, {ends.targets.begin(), ends.targets.end()});
  return {Kind::stored,
          {std::make_shared<Wiring>(row_count, connection_->outputs(), std::move(fanout))},
          weights_};
}

Synapses Connectivity::synapses() const {
  const std::int64_t count = count_synapses(*connection_);
  Synapses ends{std::vector<std::int32_t>(count), std::vector<std::int32_t>(count)};
  const float unused = 0;
  for_each_synapse(connection_->fixed(1), &unused, [&](auto i, auto j, auto position, float) {
    ends.sources[position] = i;
    ends.targets[position] = j;
  });
  return ends;
}

Tensor Connectivity::synapse_weights() const {
  Tensor result(weights_.dtype(), {count_synapses(*connection_)});
  with_real_type(result.dtype(), [&]<class T>(T) {
    T* const out = result.values<T>().data();
    for_each_synapse(*connection_, weights_.values<T>().data(),
                     [&](auto, auto, auto position, T weight) { out[position] = weight; });
  });
  return result;
}

Tensor Connectivity::to_dense() const {
  if (is_dense()) return Tensor(dense_view(*this));
  Tensor result(weights_.dtype(), shape());
  with_real_type(result.dtype(), [&]<class T>(T) {
    T* const out = result.values<T>().data();
    const std::int64_t columns = connection_->outputs();
    for_each_synapse(*connection_, weights_.values<T>().data(),
                     [&](auto i, auto j, auto, T weight) { out[i * columns + j] += weight; });
  });
  return result;
}

TensorView dense_view(const Connectivity& matrix) {
  const Dims shape = matrix.shape();
  return {matrix.weights().bytes().data(), matrix.weights().dtype(), shape,
          matrix.connection().transposed ? Dims{1, shape[0]} : Dims{shape[1], 1}};
}

std::vector<Connection> parts_by_number(const Connection& connection) {
  const Distribution distribution =
      connection.wiring->generator().value_or(Generator{}).distribution;
  if (distribution == Distribution::constant) return {connection.fixed(1)};
  return {connection.fixed(1, distribution == Distribution::uniform ? -1 : 0),
          connection.fixed(0, 1)};
}

void require_own_weights(const Connectivity& matrix) {
  if (matrix.has_own_weights()) return;
  fail("plasticity needs a weight for each synapse, and this matrix {}; store one for each",
       matrix.is_generated() ? "generates its weights" : "has one shared weight");
}

std::pair<double, double> checked_bounds(const WeightBounds& bounds) {
  const double low = bounds.low.value_or(-INFINITY), high = bounds.high.value_or(INFINITY);
  if (!(low <= high)) fail("the weights' bounds are {} and {}; give the lower first", low, high);
  return {low, high};
}

}  // namespace spiketrace
