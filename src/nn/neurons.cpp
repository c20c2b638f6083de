#include "spiketrace/nn/neurons.h"

#include <cmath>
#include <utility>

#include "nn/checks.h"
#include "spiketrace/graph/array.h"

namespace spiketrace::nn {

Refractory::Refractory(std::int64_t size, std::int64_t steps, SourceLocation where)
    : steps_(steps), left_(add("left", State({positive("size", size)}, {.trace = false}, where))) {
  constexpr std::int64_t kMaxSteps = 1 << 24;  // float32 counts exactly only this far.
  if (steps < 0 || steps > kMaxSteps)
    fail("the refractory period is {} steps; give from 0 to {}", steps, kMaxSteps);
  set_origin(std::move(where));
}

Value Refractory::ready() const { return left_.value() < 1; }

Value Refractory::step(const Value& last_spikes) {
  require_width(*this, last_spikes, left_.dims()[0]);
  left_.set(detach(where(last_spikes, static_cast<double>(steps_), left_.value() - 1)));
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
    : options_(std::move(options)),
      v_(add("v", State({positive("size", size)}, {}, where))),
      leak_(add("leak", std::make_shared<Leak>(size, options_.tau, random.fork(0), where))) {
  at_least("threshold", options_.threshold, 0);
  if (options_.refractory != 0)
    refractory_ = add("refractory", std::make_shared<Refractory>(size, options_.refractory, where));
  if (options_.recurrent) {
    const double scale = at_least("recurrent_scale", options_.recurrent_scale, 0);
    const Tensor initial = random.fork(1).normal({size, size}, scale / std::sqrt(size));
    recurrent_weight_ = add("recurrent_weight", Param(initial, where));
  }
  set_origin(std::move(where));
}

Value Lif::spike_if_ready(const Value& u) const {
  const Value spikes = spike(u, options_.surrogate);
  return refractory_ ? spikes * refractory_->ready() : spikes;
}

Value Lif::fire() const { return spike_if_ready(v_.value() - options_.threshold); }

Value Lif::with_recurrence(const Value& x, const Value& last_spikes) const {
  require_width(*this, x, v_.dims()[0]);
  return recurrent_weight_ ? x + matmul(last_spikes, *recurrent_weight_) : x;
}

void Lif::integrate(const Value& current, const Value& last_spikes) const {
  const Value fired = options_.detach_reset ? detach(last_spikes) : last_spikes;
  const auto after_reset = [&](const Value& v, const Operand& added) {
    return options_.reset == Reset::zero ? v * (1 - fired) + added
                                         : v + added - options_.threshold * fired;
  };
  const Value moved = after_reset((*leak_)(v_.value()), current);
  v_.set(refractory_ ? where((*refractory_)(last_spikes), moved, after_reset(v_.value(), 0))
                     : moved);
}

Value Lif::step(const Value& x) {
  const Value last_spikes = fire();
  integrate(with_recurrence(x, last_spikes), last_spikes);
  return fire();
}

AdaptiveLif::AdaptiveLif(std::int64_t size, Random random, const AdaptiveLifOptions& options,
                         const SourceLocation& where)
    : Lif(size, random, options.lif, where),
      adaptation_(at_least("adaptation", options.adaptation, 0)),
      adaptation_leak_(add("adaptation_leak", std::make_shared<Leak>(size, options.tau_adaptation,
                                                                     random.fork(2), where))),
      a_(add("a", State({size}, {}, where))) {}

Value AdaptiveLif::fire() const {
  return spike_if_ready(v_.value() - options_.threshold - adaptation_ * a_.value());
}

Value AdaptiveLif::step(const Value& x) {
  const Value last_spikes = fire();
  integrate(with_recurrence(x, last_spikes), last_spikes);
  a_.set((*adaptation_leak_)(a_.value()) + last_spikes);
  return fire();
}

CurrentLif::CurrentLif(std::int64_t size, Random random, const CurrentLifOptions& options,
                       const SourceLocation& where)
    : Lif(size, random, options.lif, where),
      synapse_leak_(add("synapse_leak",
                        std::make_shared<Leak>(size, options.tau_synapse, random.fork(2), where))),
      i_(add("i", State({size}, {}, where))) {}

Value CurrentLif::step(const Value& x) {
  const Value last_spikes = fire();
  const Value leak = synapse_leak_->factor();
  i_.set(leak * i_.value() + (1 - leak) * with_recurrence(x, last_spikes));
  integrate(i_.value(), last_spikes);
  return fire();
}

}  // namespace spiketrace::nn
