#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "graph/expr.h"
#include "graph/step.h"
#include "spiketrace/graph/loss.h"

namespace spiketrace {

/// Runs the model's step once on symbolic arrays.
Step trace_step(Module& model, const TracingShape& inputs);

/// Another parameter like this one, whose values and gradient a learner gives and takes transposed.
/// So x @ w stays fast for a weight that its owner knows as [outputs, inputs].
Param shown_transposed(const Param& matrix);
bool is_shown_transposed(const Param& parameter);

/// [batch, dims...]
TracingShape batched_shape(const TracingInt& batch, const Dims& dims);
/// The shape of one sample's output, for an input of that shape.
Dims output_dims(Module& layer, const Dims& inputs);

/// `step` with `loss` applied to its output, for targets of one sample's shape `target_dims`.
Step trace_loss(Step step, const Loss& loss, const Dims& target_dims, bool is_modulator = false);

/// The recording that array functions add to. It is this thread's active one while it lives.
class Tracer {
 public:
  explicit Tracer(Step& step);
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer();

  static Tracer& active();

  Step& step() { return step_; }
  Graph& graph() { return step_.graph; }

  Value wrap(Expr x, Dims dims, bool batched) const;
  /// Refuses a value left over from another trace.
  Expr unwrap(const Value& value);
  /// The same, with a row for every sample and step.
  Expr unwrap_rows(const Value& value) { return expand(unwrap(value), Rate::step); }

  StepParameter& declaration_of(const Param& parameter);
  Value read(const Param& parameter);
  Value read(const State& state);
  void write(const State& state, const Value& value);

  /// Attributes the next operations to `where`, unless an Attribution is in force.
  void note(const SourceLocation& where);

  /// x, with `stand_in` wherever the branch that is being traced is not taken. The cotangent there
  /// is 0, but 0 x NaN is NaN, so whatever multiplies it by a slope must guard its operands. A
  /// shared x is left alone under a guard that has rows: see reverse_derivative_keeping_zeros.
  Expr guarded(Expr x, double stand_in) const {
    return guard && x->rate >= guard->rate ? select(guard, x, x.like(stand_in)) : x;
  }

  /// Inside a branch, what is 1 where the branch is taken.
  Expr guard;
  /// How many classes the target must be a label of; 0 if it is none.
  std::int64_t target_classes = 0;

 private:
  friend class Attribution;

  std::size_t index_of(const void* identity, const char* kind, const SourceLocation& where) const;

  Step& step_;
  std::uint64_t serial_;
  Tracer* outer_;
  std::unordered_map<const void*, std::size_t> indices_;
  bool attributed_ = false;
};

/// While it lives, operations are attributed to one line, whatever code makes them. The outermost
/// one counts. It does nothing for an unknown line.
class Attribution {
 public:
  explicit Attribution(const SourceLocation& where);
  Attribution(const Attribution&) = delete;
  Attribution& operator=(const Attribution&) = delete;
  ~Attribution();

 private:
  Tracer* tracer_ = nullptr;
};

/// Keeps the line already noted, while one array function is built from others.
class Composite {
 public:
  Composite() : attribution_(Tracer::active().graph().current_location()) {}

 private:
  Attribution attribution_;
};

}  // namespace spiketrace
