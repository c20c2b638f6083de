#include "spiketrace/graph/value.h"

#include "base/fail.h"
#include "graph/trace.h"

namespace spiketrace {
namespace {

Trace& trace_at(const std::source_location& where) {
  Trace& trace = Trace::active();
  trace.note(where);
  return trace;
}

Value scalar(Trace& trace, double number) {
  return trace.wrap(literal(trace.graph(), number, 1), {}, false);
}

/// A number that is known once the batch size is.
template <class Symbolic>
Value bound_later(Trace& trace, const Symbolic& value, Domain domain,
                  std::map<std::string, Symbolic>& ports) {
  for (const std::string& symbol : value.symbols()) {
    if (symbol == trace.step().batch.str()) continue;
    fail("'{}' in {} is no axis of the input, so it has no value; take sizes from x.shape", symbol,
         value.str());
  }
  const std::string name = "size:" + value.str();
  ports.emplace(name, value);
  return trace.wrap(port(trace.graph(), name, Rate::shared, 1, domain), {}, false);
}

Value lift(Trace& trace, const TracingInt& size) {
  if (size.is_static()) return scalar(trace, static_cast<double>(size.to_int()));
  return bound_later(trace, size, Domain::integer, trace.step().size_ports);
}

Value lift(Trace& trace, const TracingBool& condition) {
  if (const std::optional<bool> known = condition.decide()) return scalar(trace, *known ? 1 : 0);
  return bound_later(trace, condition, Domain::binary, trace.step().condition_ports);
}

}  // namespace

TracingShape Value::shape() const {
  std::vector<TracingInt> sizes(dims_.begin(), dims_.end());
  if (batch_) sizes.insert(sizes.begin(), *batch_);
  return TracingShape(sizes);
}

Operand::Operand(const Value& value, Where where) : Value(value) { trace_at(where); }

Operand::Operand(const Param& parameter, Where where) : Value(trace_at(where).read(parameter)) {}

Operand::Operand(double number, Where where) : Value(scalar(trace_at(where), number)) {}

Operand::Operand(const TracingInt& size, Where where) : Value(lift(trace_at(where), size)) {}

Operand::Operand(const TracingBool& condition, Where where)
    : Value(lift(trace_at(where), condition)) {}

}  // namespace spiketrace
