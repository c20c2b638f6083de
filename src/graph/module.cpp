#include "spiketrace/graph/module.h"

#include <cmath>

#include "base/fail.h"
#include "graph/broadcast.h"
#include "graph/trace.h"

namespace spiketrace {
namespace {

Tensor checked_initial(const TensorView& values, const char* kind, const SourceLocation& where) {
  Tensor initial(values, DType::float64);
  if (initial.size() == 0) {
    fail("the {} at {} has the empty shape {}; give every axis a positive size", kind, where.str(),
         to_string(initial.dims()));
  }
  return initial;
}

}  // namespace

Param::Param(const TensorView& initial, SourceLocation where)
    : Param(initial, -INFINITY, INFINITY, std::move(where)) {}

Param::Param(const TensorView& initial, double low, double high, SourceLocation where) {
  const Tensor values = checked_initial(initial, "Param", where);
  if (!(low <= high))
    fail("the Param at {} has the bounds {} and {}; give the lower first", where.str(), low, high);
  for (const double value : values.values<double>()) {
    if (!std::isfinite(value)) fail("the Param at {} holds {}; make it finite", where.str(), value);
    if (value < low || value > high) {
      fail("the Param at {} holds {}; start it between its bounds, {} and {}", where.str(), value,
           low, high);
    }
  }
  data_ = std::make_shared<const Data>(Data{values, low, high, std::move(where)});
}

Param shown_transposed(const Param& matrix) {
  ensure(matrix.initial().dims().size() == 2, "only a matrix is shown transposed");
  Param::Data data = *matrix.data_;
  data.is_shown_transposed = true;
  Param shown = matrix;
  shown.data_ = std::make_shared<const Param::Data>(std::move(data));
  return shown;
}

bool is_shown_transposed(const Param& parameter) { return parameter.data_->is_shown_transposed; }

State::State(const Dims& dims, StateOptions options, SourceLocation where) {
  // Passing through the state's own type refuses a fraction where integers are meant.
  const Tensor given(options.initial, is_float(options.dtype) ? DType::float64 : options.dtype);
  for (const double value : options.packed ? given.to_doubles() : std::vector<double>()) {
    if (value != 0 && value != 1)
      fail("the packed State at {} starts as {}; give 0 or 1", where.str(), value);
  }
  const std::optional<Strided> layout = broadcast_layout(given.dims(), dims);
  if (!layout) {
    fail("the State at {} has shape {}, which its initial value of shape {} does not broadcast to",
         where.str(), to_string(dims), to_string(given.dims()));
  }
  options.initial =
      checked_initial({given.bytes().data(), given.dtype(), dims, layout->strides}, "State", where);
  data_ = std::make_shared<const Data>(Data{std::move(options), std::move(where)});
}

Value State::value() const { return Tracer::active().read(*this); }

void State::set(const Operand& value) const { Tracer::active().write(*this, value); }

Value Module::operator()(const Operand& input) {
  const Attribution attribution(origin_);
  return step(input);
}

void Module::declare(std::string name, Member member) {
  const auto* child = std::get_if<std::shared_ptr<Module>>(&member);
  if (child != nullptr && *child == nullptr) fail("the member '{}' is null; give a module", name);
  if (name.empty()) fail("a member has an empty name; name it, since paths identify parameters");
  members_.emplace_back(std::move(name), std::move(member));
}

}  // namespace spiketrace
