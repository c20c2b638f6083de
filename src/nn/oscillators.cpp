#include "spiketrace/nn/oscillators.h"

#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

#include "nn/catalog.h"
#include "nn/checks.h"
#include "spiketrace/graph/array.h"

namespace spiketrace::nn {
namespace {

/// Nearer to 1, the slope of the balancing root has no limit.
constexpr double kLargestTurn = 0.99;

OptionList recurrence_options(auto& options, const char* surrogate_name) {
  return {{"recurrent", &options.recurrent},
          {"recurrent_scale", &options.recurrent_scale, kNotNegative},
          {"surrogate", Slope{&options.surrogate, surrogate_name}},
          {"surrogate_scale", &options.surrogate_scale, kPositive}};
}

OptionList se_adlif_options(SeAdLifOptions& options) {
  const OptionList constants{{"min_tau", &options.min_tau, kPositive},
                             {"max_tau", &options.max_tau, kPositive},
                             {"min_tau_adaptation", &options.min_tau_adaptation, kPositive},
                             {"max_tau_adaptation", &options.max_tau_adaptation, kPositive},
                             {"adaptation_gain", &options.adaptation_gain, kNotNegative},
                             {"threshold", &options.threshold, kPositive}};
  return joined(for_each_neuron(options.arrays, constants),
                recurrence_options(options, "exponential"));
}

OptionList balanced_options(BalancedResonatorOptions& options) {
  const OptionList constants{{"min_omega", &options.min_omega, kNotNegative},
                             {"max_omega", &options.max_omega, kNotNegative},
                             {"min_damping", &options.min_damping, kNotNegative},
                             {"max_damping", &options.max_damping, kNotNegative},
                             {"threshold", &options.threshold, kPositive},
                             {"refractory_leak", &options.refractory_leak, kBelowOne}};
  return joined(
      joined(for_each_neuron(options.arrays, constants), {{"dt", &options.dt, kPositive}}),
      recurrence_options(options, "double_gaussian"));
}

/// The ends of the range that the options min_NAME and max_NAME give to each neuron.
struct OwnRange {
  OwnRange(std::int64_t size, const NamedTensors& arrays, const std::string& name, double least,
           double most)
      : low(values_for(size, arrays, "min_" + name, least)),
        high(values_for(size, arrays, "max_" + name, most)) {
    const auto [below, above] =
        std::ranges::mismatch(low.values<double>(), high.values<double>(), std::less_equal());
    if (below != low.values<double>().end())
      fail("min_{0} is {1} and max_{0} is {2}; give the lower first", name, *below, *above);
  }

  Tensor draw(Random random) const {
    Tensor values(low.view());
    for (std::int64_t k = 0; k < values.size(); ++k) {
      double& value = values.values<double>()[k];
      value = std::lerp(value, high.values<double>()[k], random.uniform());
    }
    return values;
  }

  /// Inside a step: the leak of the time constant at this place, from 0 to 1, within the range.
  Value leak_at(const Param& place) const {
    return exp(-1 / (constant(low) + place * (constant(high) - constant(low))));
  }

  Tensor low, high;
};

OwnRange tau_range(std::int64_t size, const SeAdLifOptions& options) {
  return {size, options.arrays, "tau", options.min_tau, options.max_tau};
}

OwnRange tau_adaptation_range(std::int64_t size, const SeAdLifOptions& options) {
  return {size, options.arrays, "tau_adaptation", options.min_tau_adaptation,
          options.max_tau_adaptation};
}

Param uniform_up_to(double high, std::int64_t size, Random random, const SourceLocation& where) {
  return {OwnRange(size, {}, "", 0, high).draw(random), 0, high, where};
}

Param initial_omega(std::int64_t size, const BalancedResonatorOptions& options, Random random,
                    const SourceLocation& where) {
  const OwnRange range(size, options.arrays, "omega", options.min_omega, options.max_omega);
  const double limit = kLargestTurn / options.dt;
  if (const double most = std::ranges::max(range.high.values<double>()); most > limit)
    fail("max_omega is {}; give at most {} / dt, which is {}", most, kLargestTurn, limit);
  return {range.draw(random), 0, limit, where};
}

/// Rounds of rotations in random planes (Kac's walk), which cost far less than to orthogonalise.
Tensor random_orthogonal(std::int64_t size, double scale, Random random) {
  Tensor matrix(DType::float64, {size, size});
  double* const entries = matrix.values<double>().data();
  for (std::int64_t i = 0; i < size; ++i) entries[i * size + i] = scale;
  const auto rounds = static_cast<std::int64_t>(4 * std::bit_width<std::uint64_t>(size));
  for (std::int64_t round = 0; round < rounds; ++round) {
    const std::vector<std::int64_t> order = random.permutation(size);
    for (std::int64_t k = 0; k + 1 < size; k += 2) {
      const double angle = 2 * std::numbers::pi * random.uniform();
      const double cosine = std::cos(angle);
      const double sine = std::sin(angle);
      double* const first = entries + order[k] * size;
      double* const second = entries + order[k + 1] * size;
      for (std::int64_t j = 0; j < size; ++j) {
        const double turned = cosine * first[j] - sine * second[j];
        second[j] = sine * first[j] + cosine * second[j];
        first[j] = turned;
      }
    }
  }
  return matrix;
}

State first_state(std::int64_t size, bool is_recurrent, const SourceLocation& where) {
  return State({fitting(is_recurrent ? size : 1, positive("size", size))}, {}, where);
}

Value spike_above_threshold(const Value& u, const auto& options) {
  const auto slope = [&](const Value& s) { return options.surrogate_scale * options.surrogate(s); };
  return spike(u - own_constant(options.arrays, "threshold", options.threshold), slope);
}

}  // namespace

Catalog oscillator_catalog() {
  return {{"se_adlif", entry<SeAdLif>(se_adlif_options)},
          {"balanced_resonator", entry<BalancedResonator>(balanced_options)}};
}

SeAdLif::SeAdLif(std::int64_t size, Random random, SeAdLifOptions options, SourceLocation where)
    : options_(checked(std::move(options), se_adlif_options, size)),
      v_(add("v", first_state(size, options_.recurrent, where))),
      w_(add("w", State({size}, {}, where))),
      tau_place_(add("tau_place", uniform_up_to(1, size, random.fork(0), where))),
      tau_adaptation_place_(
          add("tau_adaptation_place", uniform_up_to(1, size, random.fork(1), where))),
      a_(add("a", uniform_up_to(1, size, random.fork(2), where))),
      b_(add("b", uniform_up_to(2, size, random.fork(3), where))) {
  tau_range(size, options_);  // Each refuses ends in the wrong order.
  tau_adaptation_range(size, options_);
  if (options_.recurrent) {
    const Tensor initial = random_orthogonal(size, options_.recurrent_scale, random.fork(4));
    recurrent_weight_ = add("recurrent_weight", Param(initial, where));
  }
  set_origin(std::move(where));
}

Value SeAdLif::fire() const { return spike_above_threshold(v_.value(), options_); }

Value SeAdLif::step(const Value& x) {
  const std::int64_t size = v_.dims()[0];
  const Value alpha = tau_range(size, options_).leak_at(tau_place_);
  const Value beta = tau_adaptation_range(size, options_).leak_at(tau_adaptation_place_);
  const Value gain =
      (1 - beta) * own_constant(options_.arrays, "adaptation_gain", options_.adaptation_gain);

  const Value last_spikes = fire();
  Value current = as_units(*this, x, size);
  if (recurrent_weight_) current = current + matmul(last_spikes, *recurrent_weight_);
  v_.set(alpha * where(last_spikes, 0, v_.value()) + (1 - alpha) * (current - w_.value()));
  const Value z = fire();
  w_.set(beta * w_.value() + gain * a_ * where(z, 0, v_.value()) + gain * b_ * z);
  return shaped_like(z, x);
}

BalancedResonator::BalancedResonator(std::int64_t size, Random random,
                                     BalancedResonatorOptions options, SourceLocation where)
    : options_(checked(std::move(options), balanced_options, size)),
      u_(add("u", first_state(size, options_.recurrent, where))),
      v_(add("v", State({size}, {}, where))),
      q_(add("q", State({size}, {}, where))),
      omega_(add("omega", initial_omega(size, options_, random.fork(0), where))),
      damping_(add("damping", Param(OwnRange(size, options_.arrays, "damping", options_.min_damping,
                                             options_.max_damping)
                                        .draw(random.fork(1)),
                                    where))) {
  if (options_.recurrent) {
    const Tensor initial = random_orthogonal(size, options_.recurrent_scale, random.fork(2));
    recurrent_weight_ = add("recurrent_weight", Param(initial, where));
  }
  set_origin(std::move(where));
}

Value BalancedResonator::fire() const {
  return spike_above_threshold(u_.value() - q_.value(), options_);
}

Value BalancedResonator::step(const Value& x) {
  const double dt = options_.dt;
  const Value last_spikes = fire();
  Value current = as_units(*this, x, u_.dims()[0]);
  if (recurrent_weight_) current = current + matmul(last_spikes, *recurrent_weight_);
  const Value leak = own_constant(options_.arrays, "refractory_leak", options_.refractory_leak);
  q_.set(leak * q_.value() + last_spikes);

  const Value turn = dt * omega_;
  const Value kept = sqrt(1 - square(turn)) - dt * abs(damping_) - dt * q_.value();  // 1 + dt b
  const Value u = u_.value();
  const Value v = v_.value();
  u_.set(kept * u - turn * v + dt * current);
  v_.set(kept * v + turn * u);
  return shaped_like(fire(), x);
}

}  // namespace spiketrace::nn
