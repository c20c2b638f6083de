#include "spiketrace/nn/neurons.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <utility>

#include "nn/catalog.h"
#include "nn/checks.h"
#include "spiketrace/graph/array.h"

namespace spiketrace::nn {
namespace {

OptionList firing_options(LifOptions& options) {
  const Range scales_in_code = options.recurrent ? kNotNegative : kAnyNumber;
  return {{"threshold", &options.threshold, kPositive, kNotNegative, &options.arrays},
          {"reset", Choice(options.reset, {"subtract", "zero"})},
          {"refractory", &options.refractory, kNotNegative, {}, &options.arrays},
          {"detach_reset", &options.detach_reset},
          {"recurrent", &options.recurrent},
          {"recurrent_scale", &options.recurrent_scale, kNotNegative, scales_in_code},
          {"surrogate", Slope{&options.surrogate}}};
}

OptionList lif_options(LifOptions& options) {
  return joined({{"tau", &options.tau}}, firing_options(options));
}

OptionList adaptive_options(AdaptiveLifOptions& options) {
  return joined(lif_options(options.lif),
                {{"tau_adaptation", &options.tau_adaptation},
                 {"adaptation", &options.adaptation, kNotNegative, {}, &options.arrays}});
}

OptionList current_options(CurrentLifOptions& options) {
  return joined(lif_options(options.lif), {{"tau_synapse", &options.tau_synapse}});
}

OptionList resonator_options(ResonatorOptions& options) {
  return joined(lif_options(options.lif), {{"period", &options.period}});
}

OptionList second_order_options(SecondOrderLifOptions& options) {
  return joined(lif_options(options.lif),
                {{"tau_adaptation", &options.tau_adaptation},
                 {"coupling", &options.coupling, kNotNegative, {}, &options.arrays},
                 {"jump", &options.jump, kNotNegative, {}, &options.arrays}});
}

OptionList izhikevich_options(IzhikevichOptions& options) {
  return joined(
      for_each_neuron(options.arrays,
                      {{"a", &options.a}, {"b", &options.b}, {"c", &options.c}, {"d", &options.d}}),
      {{"dt", &options.dt, kPositive}, {"surrogate", Slope{&options.surrogate}}});
}

LifOptions without_tau(LifOptions options) {
  options.tau = {};
  return options;
}

/// The array of this name, or else draws that are uniform from 0, with this mean.
Tensor spread_about(const NamedTensors& arrays, const std::string& name, double mean,
                    std::int64_t size, Random random) {
  Tensor values = values_for(size, arrays, name, mean);
  if (arrays.contains(name)) return values;
  for (double& value : values.values<double>()) value = 2 * mean * random.uniform();
  return values;
}

Tensor resting_recovery(std::int64_t size, const IzhikevichOptions& options) {
  Tensor u = values_for(size, options.arrays, "b", options.b);
  const Tensor v = values_for(size, options.arrays, "c", options.c);
  std::ranges::transform(u.values<double>(), v.values<double>(), u.values<double>().begin(),
                         std::multiplies());
  return u;
}

}  // namespace

Catalog neuron_catalog() {
  Catalog catalog{{"lif", entry<Lif>(lif_options)},
                  {"alif", entry<AdaptiveLif>(adaptive_options)},
                  {"cuba_lif", entry<CurrentLif>(current_options)},
                  {"if", entry<IntegrateAndFire>(firing_options)},
                  {"resonator", entry<Resonator>(resonator_options)},
                  {"second_order_lif", entry<SecondOrderLif>(second_order_options)},
                  {"izhikevich", entry<Izhikevich>(izhikevich_options)}};
  catalog.merge(oscillator_catalog());
  catalog.merge(biophysical_catalog());
  return catalog;
}

Refractory::Refractory(std::int64_t size, std::int64_t steps, SourceLocation where)
    : Refractory(Tensor::full({positive("size", size)}, steps), std::move(where)) {}

Refractory::Refractory(const TensorView& steps, SourceLocation where)
    : steps_(Tensor(steps, DType::float64).reshaped({element_count(steps.dims)})),
      left_(add("left", State({positive("size", steps_.size())}, {.trace = false}, where))) {
  constexpr std::int64_t kMaxSteps = 1 << 24;  // float32 counts exactly only this far.
  for (const double own : steps_.values<double>()) {
    if (!(own >= 0 && own <= kMaxSteps && own == std::floor(own)))
      fail("the refractory period is {} steps; give from 0 to {}, in whole steps", own, kMaxSteps);
  }
  set_origin(std::move(where));
}

Value Refractory::ready() const { return left_.value() < 1; }

Value Refractory::step(const Value& last_spikes) {
  require_width(*this, last_spikes, left_.dims()[0]);
  left_.set(detach(where(last_spikes, constant(steps_), left_.value() - 1)));
  return ready();
}

Poisson::Poisson(std::int64_t size, const TensorView& probability, SourceLocation where)
    : size_(positive("size", size)), probability_(probability, DType::float64) {
  if (probability_.dims().size() > 1 || (probability_.size() != 1 && probability_.size() != size)) {
    fail("the probability has shape {}; give one number, or {}", to_string(probability_.dims()),
         size);
  }
  for (const double p : probability_.values<double>()) {
    if (!(p >= 0 && p <= 1))
      fail("the probability of a spike is {}; give the rate times the step, from 0 to 1", p);
  }
  set_origin(std::move(where));
}

Value Poisson::step(const Value& /*x*/) { return random_uniform({size_}) < constant(probability_); }

Lif::Lif(std::int64_t size, Random random, LifOptions options, SourceLocation where)
    : options_(checked(std::move(options), lif_options, size)),
      v_(add("v",
             State({fitting(options_.recurrent ? size : 1, positive("size", size))}, {}, where))),
      leak_(add("leak", std::make_shared<Leak>(size, options_.tau, random.fork(0), where))) {
  if (options_.refractory != 0 || options_.arrays.contains("refractory")) {
    const Tensor steps = values_for(size, options_.arrays, "refractory", options_.refractory);
    refractory_ = add("refractory", std::make_shared<Refractory>(steps, where));
  }
  if (options_.recurrent) {
    const double deviation = options_.recurrent_scale / std::sqrt(size);
    const Tensor initial = random.fork(1).normal({size, size}, deviation);
    recurrent_weight_ = add("recurrent_weight", Param(initial, where));
  }
  set_origin(std::move(where));
}

Value Lif::spike_if_ready(const Value& u) const {
  const Value spikes = spike(u, options_.surrogate);
  return refractory_ ? spikes * refractory_->ready() : spikes;
}

Value Lif::own_threshold() const {
  return own_constant(options_.arrays, "threshold", options_.threshold);
}

Value Lif::fire() const { return spike_if_ready(v_.value() - own_threshold()); }

Value Lif::decayed() const { return (*leak_)(v_.value()); }

void Lif::advance(const Value& current, const Value& last_spikes) const {
  const Value fired = options_.detach_reset ? detach(last_spikes) : last_spikes;
  const auto after_reset = [&](const Value& v, const Operand& added) {
    return options_.reset == Reset::zero ? v * (1 - fired) + added
                                         : v + added - own_threshold() * fired;
  };
  const Value moved = after_reset(decayed(), current);
  v_.set(refractory_ ? where((*refractory_)(last_spikes), moved, after_reset(v_.value(), 0))
                     : moved);
}

Value Lif::step(const Value& x) {
  const Value current = as_units(*this, x, v_.dims()[0]), last_spikes = fire();
  advance(recurrent_weight_ ? current + matmul(last_spikes, *recurrent_weight_) : current,
          last_spikes);
  return shaped_like(fire(), x);
}

AdaptiveLif::AdaptiveLif(std::int64_t size, Random random, const AdaptiveLifOptions& options,
                         const SourceLocation& where)
    : Lif(size, random, checked(options, adaptive_options, size).lif, where),
      adaptation_(values_for(size, options.arrays, "adaptation", options.adaptation)),
      adaptation_leak_(add("adaptation_leak", std::make_shared<Leak>(size, options.tau_adaptation,
                                                                     random.fork(2), where))),
      a_(add("a", State({size}, {}, where))) {}

Value AdaptiveLif::fire() const {
  return spike_if_ready(v_.value() - own_threshold() - constant(adaptation_) * a_.value());
}

void AdaptiveLif::advance(const Value& current, const Value& last_spikes) const {
  Lif::advance(current, last_spikes);
  a_.set((*adaptation_leak_)(a_.value()) + last_spikes);
}

CurrentLif::CurrentLif(std::int64_t size, Random random, const CurrentLifOptions& options,
                       const SourceLocation& where)
    : Lif(size, random, checked(options, current_options, size).lif, where),
      synapse_leak_(add("synapse_leak",
                        std::make_shared<Leak>(size, options.tau_synapse, random.fork(2), where))),
      i_(add("i", State({size}, {}, where))) {}

void CurrentLif::advance(const Value& current, const Value& last_spikes) const {
  const Value leak = synapse_leak_->factor();
  i_.set(leak * i_.value() + (1 - leak) * current);
  Lif::advance(i_.value(), last_spikes);
}

IntegrateAndFire::IntegrateAndFire(std::int64_t size, Random random, const LifOptions& options,
                                   const SourceLocation& where)
    : Lif(size, random, without_tau(options), where) {}

Value IntegrateAndFire::decayed() const { return v_.value(); }

Resonator::Resonator(std::int64_t size, Random random, const ResonatorOptions& options,
                     const SourceLocation& where)
    : Lif(size, random, checked(options, resonator_options, size).lif, where),
      period_(add("period", std::make_shared<Leak>(size, options.period, random.fork(2), where))),
      w_(add("w", State({size}, {}, where))) {}

Value Resonator::angle() const { return 2 * std::numbers::pi * period_->rate(); }

Value Resonator::decayed() const {
  return (*leak_)(v_.value() * cos(angle()) - w_.value() * sin(angle()));
}

void Resonator::advance(const Value& current, const Value& last_spikes) const {
  const Value w = (*leak_)(v_.value() * sin(angle()) + w_.value() * cos(angle()));
  Lif::advance(current, last_spikes);
  w_.set(w);
}

SecondOrderLif::SecondOrderLif(std::int64_t size, Random random,
                               const SecondOrderLifOptions& options, const SourceLocation& where)
    : Lif(size, random, checked(options, second_order_options, size).lif, where),
      adaptation_leak_(add("adaptation_leak", std::make_shared<Leak>(size, options.tau_adaptation,
                                                                     random.fork(2), where))),
      coupling_(add("coupling", Param(spread_about(options.arrays, "coupling", options.coupling,
                                                   size, random.fork(3)),
                                      where))),
      jump_(add(
          "jump",
          Param(spread_about(options.arrays, "jump", options.jump, size, random.fork(4)), where))),
      w_(add("w", State({size}, {}, where))) {}

void SecondOrderLif::advance(const Value& current, const Value& last_spikes) const {
  Lif::advance(current - (1 - leak_->factor()) * w_.value(), last_spikes);
  const Value leak = adaptation_leak_->factor();
  w_.set(leak * w_.value() + (1 - leak) * (abs(coupling_) * v_.value() + abs(jump_) * last_spikes));
}

Izhikevich::Izhikevich(std::int64_t size, IzhikevichOptions options, SourceLocation where)
    : options_(checked(std::move(options), izhikevich_options, size)),
      v_(add("v", State({positive("size", size)},
                        {values_for(size, options_.arrays, "c", options_.c)}, where))),
      u_(add("u", State({size}, {resting_recovery(size, options_)}, where))) {
  set_origin(std::move(where));
}

Value Izhikevich::fire() const { return spike((v_.value() - 30) / 100, options_.surrogate); }

Value Izhikevich::step(const Value& x) {
  const Value a = own_constant(options_.arrays, "a", options_.a);
  const Value b = own_constant(options_.arrays, "b", options_.b);
  const Value c = own_constant(options_.arrays, "c", options_.c);
  const Value d = own_constant(options_.arrays, "d", options_.d);
  const double dt = options_.dt;
  const Value fired = detach(fire());
  const Value v = where(fired, c, v_.value()), u = u_.value() + d * fired;
  v_.set(v + dt * (0.04 * square(v) + 5 * v + 140 - u + as_units(*this, x, v_.dims()[0])));
  u_.set(u + dt * a * (b * v - u));
  return shaped_like(fire(), x);
}

}  // namespace spiketrace::nn
