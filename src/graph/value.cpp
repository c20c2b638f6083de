#include "spiketrace/graph/value.h"

#include "base/fail.h"
#include "graph/trace.h"

namespace spiketrace {
namespace {

Tracer& trace_at(const std::source_location& where) {
  Tracer& tracer = Tracer::active();
  tracer.note(where);
  return tracer;
}

Value scalar(Tracer& tracer, double number) {
  return tracer.wrap(literal(tracer.graph(), number, 1), {}, false);
}

/// A number that is known once the batch size is.
template <class Symbolic>
Value bound_later(Tracer& tracer, const Symbolic& value, Domain domain,
                  std::map<std::string, Symbolic>& ports) {
  for (const std::string& symbol : value.symbols()) {
    if (symbol == tracer.step().batch.str()) continue;
    fail("'{}' in {} is no axis of the input, so it has no value; take sizes from x.shape", symbol,
         value.str());
  }
  const std::string name = "size:" + value.str();
  ports.emplace(name, value);
  return tracer.wrap(port(tracer.graph(), name, Rate::shared, 1, domain), {}, false);
}

Value lift(Tracer& tracer, const TracingInt& size) {
  if (size.is_static()) return scalar(tracer, static_cast<double>(size.to_int()));
  return bound_later(tracer, size, Domain::integer, tracer.step().size_ports);
}

Value lift(Tracer& tracer, const TracingBool& condition) {
  if (const std::optional<bool> known = condition.decide()) return scalar(tracer, *known ? 1 : 0);
  return bound_later(tracer, condition, Domain::binary, tracer.step().condition_ports);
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
