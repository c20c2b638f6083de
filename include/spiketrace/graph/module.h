#pragma once

#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "spiketrace/base/source_location.h"
#include "spiketrace/base/tensor.h"
#include "spiketrace/graph/value.h"

namespace spiketrace {

/// A trainable array. Copies are the same parameter. A learner starts from a copy of its value.
class Param {
 public:
  explicit Param(const TensorView& initial, SourceLocation where = std::source_location::current());
  /// One that every update leaves between `low` and `high`, either of which may be infinite.
  Param(const TensorView& initial, double low, double high,
        SourceLocation where = std::source_location::current());

  /// As float64.
  const Tensor& initial() const { return data_->initial; }
  double low() const { return data_->low; }
  double high() const { return data_->high; }
  const SourceLocation& location() const { return data_->location; }
  const void* identity() const { return data_.get(); }

 private:
  friend Param shown_transposed(const Param& matrix);
  friend bool is_shown_transposed(const Param& parameter);

  struct Data {
    Tensor initial;
    double low, high;
    SourceLocation location;
    bool is_shown_transposed = false;
  };
  std::shared_ptr<const Data> data_;
};

struct StateOptions {
  /// Broadcast to the state's shape.
  Tensor initial = Tensor::full({}, 0);
  /// A boolean or integer type makes a counter or flag, which carries no gradient. Any float type
  /// means the learner's own.
  DType dtype = DType::float32;
  /// False keeps the state out of every hidden group, and so without eligibility traces.
  bool trace = true;
  /// Holds spikes, as one bit each. It has no traces, but passes a gradient within a window.
  bool packed = false;
};

/// An array that each sample carries from one step to the next. Copies are the same state.
class State {
 public:
  explicit State(const Dims& dims, StateOptions options = {},
                 SourceLocation where = std::source_location::current());

  /// Inside a step: what was last set, or else the value from the previous step.
  Value value() const;
  void set(const Operand& value) const;

  const Dims& dims() const { return data_->options.initial.dims(); }
  const StateOptions& options() const { return data_->options; }
  const SourceLocation& location() const { return data_->location; }
  const void* identity() const { return data_.get(); }

 private:
  struct Data {
    StateOptions options;
    SourceLocation location;
  };
  std::shared_ptr<const Data> data_;
};

/// One time step of a model, with the parameters, states and modules it uses.
class Module {
 public:
  using Member = std::variant<Param, State, std::shared_ptr<Module>>;

  Module() = default;
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  virtual ~Module() = default;

  /// Traces one step of this module, as part of its parent's.
  Value operator()(const Operand& input);

  const std::vector<std::pair<std::string, Member>>& members() const { return members_; }
  /// Makes diagnostics about this module point at `where`, and not at the code of its step.
  void set_origin(SourceLocation where) { origin_ = std::move(where); }
  const SourceLocation& origin() const { return origin_; }

 protected:
  virtual Value step(const Value& input) = 0;

  /// Declares a Param, a State or a shared pointer to a Module, and returns it. Nested names join
  /// with dots into a path.
  template <class T>
  T add(std::string name, T member) {
    declare(std::move(name), member);
    return member;
  }

 private:
  void declare(std::string name, Member member);

  std::vector<std::pair<std::string, Member>> members_;
  SourceLocation origin_;
};

}  // namespace spiketrace
