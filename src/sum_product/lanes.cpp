#include "sum_product/lanes.h"

#include <algorithm>
#include <array>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sum_product/lanes.cpp"
#include "hwy/foreach_target.h"

#include "hwy/contrib/math/math-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace spiketrace::sum_product::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// One vector of groups at a time. Each array has a vector for each weight, or for each node.
class Tile {
 public:
  static constexpr hn::ScalableTag<double> kTag{};
  static constexpr std::int64_t kLanes = hn::MaxLanes(kTag);

  explicit Tile(const Circuit& circuit)
      : circuit_(circuit),
        logits_(circuit.logits()),
        weights_(circuit.weights()),
        by_weight_(weights_.size()),
        values_(circuit.nodes()),
        by_node_(values_.size()) {
    Row* constant = weights_.data() + weights_.size() - circuit.constants.size();
    for (const double value : circuit.constants) constant++->of.fill(value);
    values_[0].of.fill(1);
  }

  /// For so many groups from `first` on.
  void infer(Groups& groups, std::int64_t first, std::int64_t count,
             std::vector<std::int64_t>& unsafe) {
    // No sum is below its lightest path, so if that is far from underflow, doubles are exact
    // enough.
    constexpr double kLightestSafePath = 1e-280;
    read(groups, first, count);
    const Row lightest = take_softmax();
    go_up();
    go_down();
    take_posteriors();
    const Row& evidence = values_[circuit_.transitions[0].node];
    for (std::int64_t lane = 0; lane < count; ++lane) {
      const std::int64_t group = first + lane;
      if (!(lightest.of[lane] > kLightestSafePath)) unsafe.push_back(group);
      groups.log_likelihoods[group] = std::log(evidence.of[lane]);
      for (std::int64_t k = 0; k < logits_; ++k) {
        groups.probabilities[group * logits_ + k] = weights_[k].of[lane];
        groups.posteriors[group * logits_ + k] = by_weight_[k].of[lane];
      }
    }
  }

 private:
  using Vector = hn::Vec<decltype(kTag)>;
  struct alignas(kLanes * sizeof(double)) Row {
    Vector get() const { return hn::Load(kTag, of.data()); }
    void set(Vector values) { hn::Store(values, kTag, of.data()); }

    std::array<double, kLanes> of{};
  };

  void read(const Groups& groups, std::int64_t first, std::int64_t count) {
    std::fill(weights_.begin(), weights_.end() - std::ssize(circuit_.constants), Row());
    const std::int32_t* picked = groups.cases.data() + first * circuit_.observations.size();
    for (std::int64_t lane = 0; lane < count; ++lane) {
      const double* logits = &groups.logits[(first + lane) * logits_];
      for (std::int64_t k = 0; k < logits_; ++k) weights_[k].of[lane] = logits[k];
      Row* cases = weights_.data() + logits_;
      for (const Circuit::Observation& observation : circuit_.observations) {
        cases[*picked++].of[lane] = 1;
        cases += observation.targets.size() + 1;
      }
    }
  }

  /// Returns the weight of the lightest path that there can be.
  Row take_softmax() {
    Vector lightest = hn::Set(kTag, std::exp(circuit_.log_of_least_constants));
    for (std::span<Row> rest(weights_.data(), logits_); !rest.empty();) {
      for (const Circuit::Network& network : circuit_.networks) {
        const std::span<Row> own = rest.first(network.outputs());
        rest = rest.subspan(own.size());
        Vector largest = own[0].get();
        for (const Row& row : own) largest = hn::Max(largest, row.get());
        Vector sum = hn::Zero(kTag);
        for (Row& row : own) {
          row.set(exp_of(hn::Sub(row.get(), largest)));
          sum = hn::Add(sum, row.get());
        }
        const Vector scale = hn::Div(hn::Set(kTag, 1), sum);
        Vector least = hn::Set(kTag, 1);
        for (Row& row : own) {
          row.set(hn::Mul(row.get(), scale));
          least = hn::Min(least, row.get());
        }
        lightest = hn::Mul(lightest, least);
      }
    }
    Row row;
    row.set(lightest);
    return row;
  }

  /// For exponents of 0 or less. Those that are out of Highway's range give 0.
  static Vector exp_of(Vector exponent) {
    const Vector least = hn::Set(kTag, -700);
    return hn::IfThenZeroElse(hn::Lt(exponent, least), hn::Exp(kTag, hn::Max(exponent, least)));
  }

  void go_up() {
    const Row* const weights = weights_.data();
    Row* const values = values_.data();
    for (std::int32_t node = 1; node < circuit_.nodes(); ++node) {
      Vector sum = hn::Zero(kTag);
      for (const auto [weight, below] : circuit_.edges_of(node))
        sum = hn::MulAdd(weights[weight].get(), values[below].get(), sum);
      values[node].set(sum);
    }
  }

  /// Leaves the derivatives of the evidence's logarithm.
  void go_down() {
    std::ranges::fill(by_node_, Row());
    std::ranges::fill(by_weight_, Row());
    const Row* const weights = weights_.data();
    const Row* const values = values_.data();
    Row* const by_node = by_node_.data();
    Row* const by_weight = by_weight_.data();
    const std::int32_t root = circuit_.transitions[0].node;
    by_node[root].set(hn::Div(hn::Set(kTag, 1), values[root].get()));
    for (std::int32_t node = root; node > 0; --node) {
      const Vector own = by_node[node].get();
      for (const auto [weight, below] : circuit_.edges_of(node)) {
        by_node[below].set(hn::MulAdd(own, weights[weight].get(), by_node[below].get()));
        by_weight[weight].set(hn::MulAdd(own, values[below].get(), by_weight[weight].get()));
      }
    }
  }

  /// In place of those derivatives.
  void take_posteriors() {
    for (std::int64_t first = 0; first < logits_;) {
      for (const Circuit::Network& network : circuit_.networks) {
        const std::int64_t end = first + network.outputs();
        Vector skipped = hn::Set(kTag, 1);
        for (std::int64_t k = first; k < end; ++k)
          skipped = hn::NegMulAdd(weights_[k].get(), by_weight_[k].get(), skipped);
        skipped = hn::Max(skipped, hn::Zero(kTag));
        for (; first < end; ++first)
          by_weight_[first].set(
              hn::Mul(weights_[first].get(), hn::Add(by_weight_[first].get(), skipped)));
      }
    }
  }

  const Circuit& circuit_;
  std::int64_t logits_;
  std::vector<Row> weights_, by_weight_, values_, by_node_;
};

std::vector<std::int64_t> infer_tiles(const Circuit& circuit, Groups& groups) {
  Tile tile(circuit);
  std::vector<std::int64_t> unsafe;
  const std::int64_t count = std::ssize(groups.log_likelihoods);
  for (std::int64_t first = 0; first < count; first += Tile::kLanes)
    tile.infer(groups, first, std::min(Tile::kLanes, count - first), unsafe);
  return unsafe;
}

}  // namespace spiketrace::sum_product::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace spiketrace::sum_product {

HWY_EXPORT(infer_tiles);

std::vector<std::int64_t> infer_in_lanes(const Circuit& circuit, Groups& groups) {
  return HWY_DYNAMIC_DISPATCH(infer_tiles)(circuit, groups);
}

}  // namespace spiketrace::sum_product
#endif
