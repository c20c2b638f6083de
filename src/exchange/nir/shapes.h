#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "exchange/nir/polynomial.h"
#include "exchange/nir/windows.h"

namespace spiketrace::exchange::nir {

/// How a value lies in NIR, which puts channels first.
struct Shape {
  static Shape flat(std::int64_t size) { return in_order({size}); }
  static Shape in_order(const Dims& dims);
  /// Of a value that is [positions..., channels] here.
  static Shape channels_last(Dims positions, std::int64_t channels);

  /// Whether it is one that `channels_last` gives.
  bool has_channels_last() const;
  /// [positions..., channels]
  Dims with_channels_last() const;
  /// Numbers for each position, as NIR has them.
  Tensor arranged(const std::vector<double>& values) const;

  Dims dims;
  /// For each position here, its index in NIR.
  std::vector<std::int64_t> places;

  bool operator==(const Shape&) const = default;
};

/// Works out each node's shape from the input's.
class Shapes {
 public:
  Shapes(const Step& step, const Expander& expand) : step_(step), expand_(expand) {}

  Shape operator()(NodeId id);
  /// For a product or a fold: its windows, if it is a convolution or a pool.
  std::optional<Windows> windows_of(NodeId id);

 private:
  std::optional<Shape> find(NodeId id);
  std::optional<Shape> derive(NodeId id);
  std::optional<Shape> of_terms(const Polynomial& terms);
  Shape of_input() const;

  const Step& step_;
  const Expander& expand_;
  std::map<NodeId, Shape> known_;
  /// Those under way, which a recurrence leads back to.
  std::set<NodeId> open_;
};

}  // namespace spiketrace::exchange::nir
