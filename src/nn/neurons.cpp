#include "spiketrace/nn/neurons.h"

#include <cmath>
#include <utility>

#include "nn/checks.h"
#include "spiketrace/graph/array.h"

namespace spiketrace::nn {

Lif::Lif(std::int64_t size, Random random, LifOptions options, SourceLocation where)
    : options_(std::move(options)),
      v_(add("v", State({positive("size", size)}, {}, where))),
      leak_(add("leak", std::make_shared<Leak>(size, options_.tau, random.fork(0), where))) {
  at_least("threshold", options_.threshold, 0);
  if (options_.recurrent) {
    const double scale = at_least("recurrent_scale", options_.recurrent_scale, 0);
    const Tensor initial = random.fork(1).normal({size, size}, scale / std::sqrt(size));
    recurrent_weight_ = add("recurrent_weight", Param(initial, where));
  }
  set_origin(std::move(where));
}

Value Lif::fire() const { return spike(v_.value() - options_.threshold, options_.surrogate); }

Value Lif::with_recurrence(const Value& x, const Value& last_spikes) const {
  require_width(*this, x, v_.dims()[0]);
  return recurrent_weight_ ? x + matmul(last_spikes, *recurrent_weight_) : x;
}

void Lif::integrate(const Value& current, const Value& last_spikes) const {
  const Value fired = options_.detach_reset ? detach(last_spikes) : last_spikes;
  const Value leaked = (*leak_)(v_.value());
  v_.set(options_.reset == Reset::zero ? leaked * (1 - fired) + current
                                       : leaked + current - options_.threshold * fired);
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
  return spike(v_.value() - options_.threshold - adaptation_ * a_.value(), options_.surrogate);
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
