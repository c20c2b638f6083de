#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "spiketrace/events/connectivity.h"

namespace spiketrace {

inline constexpr std::int64_t kMaxNeurons = (std::int64_t{1} << 31) - 1;
inline constexpr std::int64_t kMaxStoredSynapses = (std::int64_t{1} << 32) - 1;

/// Synapses listed by the neuron at one end: row i has the entries offsets[i] to offsets[i + 1].
struct Fanout {
  std::vector<std::int64_t> offsets;
  /// The neuron at the other end.
  std::vector<std::uint32_t> ends;
  /// Where each one's weight is. Empty where that is its own position.
  std::vector<std::uint32_t> slots;
};

/// Lists synapses by `rows`, keeping their order within each.
Fanout group_by_row(std::int64_t row_count, const std::vector<std::uint32_t>& rows,
                    const std::vector<std::uint32_t>& ends);

struct Generator {
  double probability = 0;
  std::uint64_t key = 0;
  Distribution distribution = Distribution::constant;
};

/// Which synapses exist, without their weights. It never changes.
class Wiring {
 public:
  /// All of them.
  Wiring(std::int64_t sources, std::int64_t targets);
  /// Refuses lists that do not fit together.
  Wiring(std::int64_t sources, std::int64_t targets, Fanout by_source);
  Wiring(std::int64_t sources, std::int64_t targets, const Generator& generator);

  std::int64_t sources() const { return sources_; }
  std::int64_t targets() const { return targets_; }
  /// 0 if they are generated.
  std::int64_t stored() const { return stored_; }
  /// Stored or expected.
  double size() const;
  const std::optional<Generator>& generator() const { return generator_; }

  /// Lists that are not given are built when first asked for.
  const Fanout& by_source() const;
  const Fanout& by_target() const;

 private:
  std::int64_t sources_, targets_;
  std::int64_t stored_ = 0;
  std::optional<Generator> generator_;
  mutable Fanout by_source_, by_target_;
  mutable std::once_flag sources_listed_, targets_listed_;
};

/// A wiring as one side of a product sees it. Without a wiring, the product is dense.
struct Connection {
  explicit operator bool() const { return wiring != nullptr; }
  std::int64_t inputs() const { return transposed ? wiring->targets() : wiring->sources(); }
  std::int64_t outputs() const { return transposed ? wiring->sources() : wiring->targets(); }
  const Fanout& by_input() const { return transposed ? wiring->by_target() : wiring->by_source(); }
  Connection flipped() const { return {wiring, !transposed, weighted, base, spread}; }
  /// The same synapses, with fixed weights.
  Connection fixed(double new_base, double new_spread = 0) const {
    return {wiring, transposed, false, new_base, new_spread};
  }

  bool operator==(const Connection&) const = default;

  std::shared_ptr<const Wiring> wiring;
  bool transposed = false;
  /// Whether an array gives each synapse its weight. If not, that is base + spread * its own draw.
  bool weighted = false;
  double base = 1;
  double spread = 0;
};

/// For a matrix with no weights of its own: the matrices whose sum it is, once each is multiplied
/// by one of its numbers.
std::vector<Connection> parts_by_number(const Connection& connection);

TensorView dense_view(const Connectivity& matrix);

/// What plasticity needs.
void require_own_weights(const Connectivity& matrix);
std::pair<double, double> checked_bounds(const WeightBounds& bounds);

/// `indices` as a list. Refuses any that is not a whole number below `bound`.
std::vector<std::uint32_t> checked_indices(const TensorView& indices, std::int64_t bound,
                                           const char* name);

}  // namespace spiketrace
