#include "spiketrace/nn/regularizers.h"

#include <cmath>
#include <utility>

#include "nn/catalog.h"
#include "nn/checks.h"
#include "spiketrace/graph/array.h"
#include "spiketrace/graph/loss.h"

namespace spiketrace::nn {
namespace {

OptionList rate_options(RateOptions& options) {
  return {{"target", &options.target, kNotNegative},
          {"strength", &options.strength, kNotNegative},
          {"tau", &options.tau, kOneOrMore}};
}

}  // namespace

Catalog filter_catalog() {
  return {{"rate_penalty", entry<RatePenalty>(rate_options)},
          {"running_norm", running_norm_blueprint},
          {"short_term_plasticity", short_term_plasticity_blueprint}};
}

Dropout::Dropout(double probability, SourceLocation where) : probability_(probability) {
  if (at_least("dropout's probability", probability, 0) >= 1)
    fail("dropout's probability is {}; give one below 1", probability);
  set_origin(std::move(where));
}

Value Dropout::step(const Value& x) {
  if (probability_ == 0) return x;
  const Value dropped = probability_ * training();
  return x * (random_uniform(x.dims()) >= dropped) / (1 - dropped);
}

RatePenalty::RatePenalty(std::int64_t size, const RateOptions& options, SourceLocation where)
    : options_(checked(options, rate_options)),
      rate_(add("rate",
                State({positive("size", size)},
                      {.initial = Tensor::full({}, options.target), .trace = false}, where))) {
  set_origin(std::move(where));
}

Value RatePenalty::step(const Value& z) {
  const Value spikes = as_units(*this, z, rate_.dims()[0]);
  const double leak = std::exp(-1 / options_.tau);
  rate_.set(detach(leak * rate_.value() + (1 - leak) * spikes));
  const Value excess = rate_.value() - options_.target + (spikes - detach(spikes));
  add_loss(options_.strength * mean(square(excess), {-1}));
  return z;
}

}  // namespace spiketrace::nn
