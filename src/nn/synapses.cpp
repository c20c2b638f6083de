#include "spiketrace/nn/synapses.h"

#include <utility>

#include "nn/catalog.h"
#include "nn/checks.h"
#include "spiketrace/graph/array.h"
#include "spiketrace/graph/sparse.h"

namespace spiketrace::nn {
namespace {

Dims history_dims(std::int64_t size, std::int64_t steps) {
  if (steps < 0 || steps >= kMaxElements)
    fail("a delay is {} steps; give from 0 to {}", steps, kMaxElements - 1);
  return {steps + 1, positive("size", size)};
}

Value flattened(const Value& x) { return reshape(x, {x.shape()[0], -1}); }

OptionList projection_options(ProjectionOptions& options) {
  return {{"delay", &options.delays},
          {"signal", Choice(options.signal, {"spikes", "numbers"})},
          {"learn", &options.learn}};
}

}  // namespace

Blueprint projection_blueprint(const Connectivity& matrix) {
  return make_blueprint(projection_options,
                        [matrix](const Dims& /*sizes*/, Random /*random*/,
                                 const ProjectionOptions& options, const SourceLocation& where) {
                          return std::make_shared<Projection>(matrix, options, where);
                        });
}

History::History(std::int64_t size, std::int64_t steps, Signal signal, SourceLocation where)
    : past_(add("past", State(history_dims(size, steps),
                              {.trace = false, .packed = signal == Signal::spikes}, where))) {
  set_origin(std::move(where));
}

Value History::step(const Value& x) {
  const std::int64_t size = past_.dims()[1];
  require_width(*this, x, size);
  const Value now = broadcast_to(x, {past_.value().shape()[0], size});
  const Value all = past_.dims()[0] == 1
                        ? now
                        : concatenate({now, slice(flattened(past_.value()), 1, 0, -size)}, 1);
  past_.set(reshape(all, past_.value().shape()));
  return past_.value();
}

Value Delay::step(const Value& x) {
  return flattened(slice(History::step(x), 1, -1, std::nullopt));
}

Projection::Projection(const Connectivity& matrix, const ProjectionOptions& options,
                       SourceLocation where)
    : matrix_(matrix) {
  const std::int64_t sources = positive("the number of sources", matrix.shape()[0]);
  if (!options.delays.dims().empty()) {
    matrix_ = matrix.delayed(options.delays);
    delay_ = add("delay", std::make_shared<History>(sources, matrix_.shape()[0] / sources - 1,
                                                    options.signal, where));
  } else if (const std::int64_t steps =
                 Tensor(options.delays, DType::int64).values<std::int64_t>()[0];
             steps != 0) {
    delay_ = add("delay", std::make_shared<Delay>(sources, steps, options.signal, where));
  }
  if (options.learn) weight_ = add("weight", Param(matrix.weights(), where));
  set_origin(std::move(where));
}

Value Projection::step(const Value& x) {
  const Value arriving = delay_ ? flattened((*delay_)(x)) : x;
  return weight_ ? matmul(arriving, matrix_, *weight_) : matmul(arriving, matrix_);
}

ExponentialSynapse::ExponentialSynapse(std::int64_t size, const TimeConstant& tau, Random random,
                                       SourceLocation where)
    : leak_(add("leak", std::make_shared<Leak>(size, tau, random, where))),
      g_(add("g", State({size}, {}, where))) {
  set_origin(std::move(where));
}

Value ExponentialSynapse::step(const Value& x) {
  require_width(*this, x, g_.dims()[0]);
  g_.set((*leak_)(g_.value()) + x);
  return g_.value();
}

Value ConductanceSynapse::current(const Operand& x, const Operand& v) {
  return (*this)(x) * (reversal_ - v);
}

}  // namespace spiketrace::nn
