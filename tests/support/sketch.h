#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <string>
#include <utility>

#include "spiketrace/base/random.h"
#include "spiketrace/graph/array.h"
#include "spiketrace/graph/module.h"
#include "spiketrace/graph/spike.h"

namespace spiketrace::test {

/// A model put together in a test's body.
class Sketch : public Module {
 public:
  explicit Sketch(std::uint64_t seed = 0) : random(seed) {}

  using Module::add;
  Param param(const std::string& name, const Dims& dims, double deviation = 0.5) {
    return add(name, Param(random.normal(dims, deviation)));
  }
  State state(const std::string& name, const Dims& dims, StateOptions options = {}) {
    return add(name, State(dims, std::move(options)));
  }

  Random random;
  std::function<Value(const Value&)> body = [](const Value& x) { return x; };

 private:
  Value step(const Value& x) override { return body(x); }
};

inline Tensor reals(const Dims& dims, const std::vector<double>& values) {
  return Tensor::from(dims, values);
}

inline Tensor random_spikes(Random& random, const Dims& dims, double rate) {
  Tensor spikes(DType::boolean, dims);
  for (bool& spike : spikes.values<bool>()) spike = random.uniform() < rate;
  return spikes;
}

/// Some steps of an array whose axis 0 is time.
inline Tensor steps(const Tensor& sequence, std::int64_t first, std::int64_t end) {
  TensorView view = sequence;
  view.data = sequence.bytes().data() + first * view.strides[0] * size_of(view.dtype);
  view.dims[0] = end - first;
  return Tensor(view);
}

inline Tensor at_step(const Tensor& sequence, std::int64_t t) {
  return steps(sequence, t, t + 1).reshaped({sequence.dims().begin() + 1, sequence.dims().end()});
}

inline Tensor plus(const Tensor& a, const Tensor& b) {
  std::vector<double> sum = a.to_doubles();
  std::ranges::transform(sum, b.to_doubles(), sum.begin(), std::plus());
  return reals(a.dims(), sum);
}

/// The largest difference, relative to the largest entry expected. NaN and other shapes give
/// infinity.
inline double relative_error(const Tensor& actual, const Tensor& expected) {
  if (actual.dims() != expected.dims()) return INFINITY;
  const std::vector<double> a = actual.to_doubles();
  const std::vector<double> e = expected.to_doubles();
  double difference = 0;
  double largest = 1e-30;
  for (std::size_t i = 0; i < a.size(); ++i) {
    difference = std::isnan(a[i] - e[i]) ? INFINITY : std::max(difference, std::abs(a[i] - e[i]));
    largest = std::max(largest, std::abs(e[i]));
  }
  return difference / largest;
}

inline bool same_bits(const Tensor& a, const Tensor& b) {
  return a.dims() == b.dims() && std::ranges::equal(a.bytes(), b.bytes());
}

inline bool same_bits(const std::map<std::string, Tensor>& a,
                      const std::map<std::string, Tensor>& b) {
  return std::ranges::equal(a, b, [](const auto& p, const auto& q) {
    return p.first == q.first && same_bits(p.second, q.second);
  });
}

}  // namespace spiketrace::test
