#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "spiketrace/base/tensor.h"

namespace spiketrace {

struct Connection;

/// The two ends of each synapse, in the order of the weights.
struct Synapses {
  std::vector<std::int32_t> sources;
  std::vector<std::int32_t> targets;
};

/// What a generated matrix's two numbers mean. `constant` has one.
enum class Distribution {
  constant,  ///< the weight
  uniform,   ///< low and high
  normal,    ///< the mean and the standard deviation
};

/// The weights that plasticity changes are kept within these.
struct WeightBounds {
  std::optional<double> low, high;
};

/// A matrix [sources, targets] of synapses. Copies share their structure and their weights.
///
/// Stored matrices take one weight for each synapse, or a single one that all share. Repeated
/// synapses add up. Weights are copied, as float32 if they are that and otherwise as float64. A
/// matrix has fewer than 2^31 sources and targets, and stores fewer than 2^32 synapses.
class Connectivity {
 public:
  static Connectivity dense(const TensorView& weights);
  static Connectivity csr(const TensorView& weights, const TensorView& indices,
                          const TensorView& indptr, const Dims& shape);
  static Connectivity csc(const TensorView& weights, const TensorView& indices,
                          const TensorView& indptr, const Dims& shape);
  /// `targets` is [sources, K].
  static Connectivity fixed_per_source(const TensorView& weights, const TensorView& targets,
                                       const Dims& shape);
  /// `sources` is [targets, K].
  static Connectivity fixed_per_target(const TensorView& weights, const TensorView& sources,
                                       const Dims& shape);
  static Connectivity coordinates(const TensorView& weights, const TensorView& sources,
                                  const TensorView& targets, const Dims& shape);
  /// Stores nothing: each synapse exists by itself with this probability, and a source's are drawn
  /// again from the key whenever it fires. Events on the targets' side cost the whole matrix.
  static Connectivity generated(Distribution distribution, const TensorView& numbers,
                                double probability, std::uint64_t key, const Dims& shape);

  Dims shape() const;
  bool is_dense() const { return kind_ == Kind::dense; }
  bool is_generated() const { return kind_ == Kind::generated; }
  /// Whether each synapse has a weight of its own.
  bool has_own_weights() const;
  /// Flat, in the order given. For a generated matrix, its distribution's numbers.
  const Tensor& weights() const { return weights_; }

  Connectivity transposed() const;
  Connectivity with_weights(const TensorView& weights) const;
  /// The matrix whose source d * sources + i is source i, d steps ago: for a product with an
  /// nn::History. `delays` has a whole number of steps for each synapse.
  Connectivity delayed(const TensorView& delays) const;

  Synapses synapses() const;
  /// One for each of `synapses`, whether or not they are stored.
  Tensor synapse_weights() const;
  Tensor to_dense() const;

  /// For the engine.
  Connection connection() const;

 private:
  enum class Kind { dense, stored, generated };
  Connectivity(Kind kind, const Connection& connection, const TensorView& weights,
               Distribution distribution = Distribution::constant);

  Kind kind_;
  Distribution distribution_;
  std::shared_ptr<const Connection> connection_;
  Tensor weights_;
};

}  // namespace spiketrace
