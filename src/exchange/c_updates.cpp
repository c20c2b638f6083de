#include "exchange/c_updates.h"

#include <fmt/core.h>

#include <utility>

#include "backends/c/text.h"
#include "base/text.h"
#include "compiler/block_task.h"

namespace spiketrace::exchange {
namespace {

constexpr const char* kCatchUp = R"(
static void {name}_catch_up(long i) {{
const int next = {name}_next[i];
const int missed = ({name}_now[0] - next + {length}) % {length};
const int left_in_span = ({length} - next) % {span};
if (missed == 0) return;
{name}_apply(i, {name}_entry(next));
if (left_in_span > 0 && missed > left_in_span) {{
{name}_apply(i, {name}_entry((next + left_in_span) % {length}));
}}
{name}_next[i] = (unsigned short){name}_now[0];
}}

static void {name}_advance(void) {{
const int now = {name}_now[0];
for (int s = 0; s < {length}; ++s) {{
const int is_in_this_span = s < now && s / {span} == now / {span};
if (s != now && (s % {span} == 0 || is_in_this_span)) {{
{name}_extend({name}_entry(s), {name}_entry(now));
}}
}}
{name}_now[0] = (now + 1) % {length};
for (long i = {name}_now[0] % {period}; i < {rows}; i += {period}) {{
if (({name}_now[0] - {name}_next[i] + {length}) % {length} >= {period}) {name}_catch_up(i);
}}
}}
)";

/// The sum over c of `coefficient(c)` times the variable ec.
std::string times_traces(std::int64_t states, const auto& coefficient) {
  std::vector<std::string> terms;
  terms.reserve(states);
  for (std::int64_t c = 0; c < states; ++c)
    terms.push_back(fmt::format("{} * e{}", coefficient(c), c));
  return join(terms, " + ");
}

}  // namespace

CMatrixUpdate::CMatrixUpdate(const FactoredMatrix& matrix, std::string name, std::string x,
                             c::CProgram& program, ArrayOf array_of)
    : matrix_(matrix),
      name_(std::move(name)),
      x_(std::move(x)),
      program_(program),
      array_of_(std::move(array_of)),
      weights_(array_of_(ports::parameter(matrix.path), matrix.size())),
      history_(matrix) {
  for (const FactoredTrace& trace : matrix.traces) {
    // Not the block's own trace of the inputs, which is never behind, as a row's must be.
    const std::string array = array_of_(ports::kTracePrefix + trace.name, matrix.size_of(trace));
    const std::int64_t signals = trace.states * matrix.outputs;
    traces_.push_back({&trace, array, entry_size_, entry_size_ + signals});
    entry_size_ += signals + (trace.is_per_input ? 1 : trace.states * signals);
  }
}

std::string CMatrixUpdate::at(const char* entry, std::int64_t start, std::int64_t row) const {
  return fmt::format("{}[{} + j]", entry, start + row * matrix_.outputs);
}

std::string CMatrixUpdate::over_row(const std::string& body) const {
  return program_.over_row(matrix_.outputs, matrix_.connection, body);
}

std::string CMatrixUpdate::factor(const std::string& port) const {
  return array_of_(port, matrix_.outputs) + "[j]";
}

void CMatrixUpdate::declare_history(c::Arrays& arrays, DType dtype) const {
  if (traces_.empty()) return;
  const std::int64_t entries = has_history() ? history_.length : 1;
  arrays.add_variable(c::real_type(dtype), name_ + "_history", entries * entry_size_);
  if (!has_history()) return;
  arrays.add_variable({"unsigned short", 2}, name_ + "_next", matrix_.inputs);
  arrays.add_variable({"int", 4}, name_ + "_now", 1);
}

std::string CMatrixUpdate::definitions() const {
  std::string text;
  if (!traces_.empty()) {
    text = fmt::format("\nstatic real* {0}_entry(long k) {{\nreturn {0}_history + k * {1};\n}}\n",
                       name_, entry_size_) +
           apply_function();
  }
  if (has_history()) {
    return text + extend_function() +
           fmt::format(kCatchUp, fmt::arg("name", name_), fmt::arg("length", history_.length),
                       fmt::arg("span", history_.span), fmt::arg("period", history_.length / 2),
                       fmt::arg("rows", matrix_.inputs));
  }
  if (!matrix_.is_lazy) return text;
  return fmt::format("\nstatic void {}_catch_up(long i) {{\n(void)i;\n}}\n", name_);
}

/// Takes one row through the updates that an entry covers.
std::string CMatrixUpdate::apply_function() const {
  std::string body;
  for (const Trace& trace : traces_) {
    if (trace.kind->is_per_input) {
      body += over_row(fmt::format("{}[k] += {} * {}[i];\n", weights_,
                                   at("entry", trace.signals, 0), trace.array));
      body += fmt::format("{}[i] *= entry[{}];\n", trace.array, trace.decays);
      continue;
    }
    const std::int64_t states = trace.kind->states;
    const auto held = [&](std::int64_t a) {
      return fmt::format("{}[{} + k]", trace.array, a * matrix_.size());
    };
    std::string each;
    for (std::int64_t c = 0; c < states; ++c)
      each += fmt::format("const real e{} = {};\n", c, held(c));
    each +=
        fmt::format("{}[k] += {};\n", weights_,
                    times_traces(states, [&](auto c) { return at("entry", trace.signals, c); }));
    for (std::int64_t a = 0; a < states; ++a) {
      const auto decay = [&](auto c) { return at("entry", trace.decays, a * states + c); };
      each += fmt::format("{} = {};\n", held(a), times_traces(states, decay));
    }
    body += over_row(each);
  }
  return fmt::format("\nstatic void {}_apply(long i, const real* entry) {{\n{}}}\n", name_, body);
}

/// Makes an entry cover one more update.
std::string CMatrixUpdate::extend_function() const {
  std::string body;
  for (const Trace& trace : traces_) {
    if (trace.kind->is_per_input) {
      body += c::loop("j", matrix_.outputs,
                      fmt::format("{} += {} * entry[{}];\n", at("entry", trace.signals, 0),
                                  at("update", trace.signals, 0), trace.decays));
      body += fmt::format("entry[{0}] *= update[{0}];\n", trace.decays);
      continue;
    }
    const std::int64_t states = trace.kind->states;
    for (std::int64_t column = 0; column < states; ++column) {
      const auto held = [&](auto a) { return at("entry", trace.decays, a * states + column); };
      const auto signal = [&](auto c) { return at("update", trace.signals, c); };
      std::string each;
      for (std::int64_t c = 0; c < states; ++c)
        each += fmt::format("const real e{} = {};\n", c, held(c));
      each += fmt::format("{} += {};\n", at("entry", trace.signals, column),
                          times_traces(states, signal));
      for (std::int64_t a = 0; a < states; ++a) {
        const auto decay = [&](auto c) { return at("update", trace.decays, a * states + c); };
        each += fmt::format("{} = {};\n", held(a), times_traces(states, decay));
      }
      body += c::loop("j", matrix_.outputs, each);
    }
  }
  return fmt::format("\nstatic void {}_extend(real* entry, const real* update) {{\n{}}}\n", name_,
                     body);
}

/// Fills the entry `latest` with this step's update.
std::string CMatrixUpdate::write_latest() const {
  std::string each, once;
  for (const Trace& trace : traces_) {
    const FactoredTrace& kind = *trace.kind;
    for (std::int64_t a = 0; a < kind.states; ++a) {
      each += fmt::format("{} = -rate * {};\n", at("latest", trace.signals, a),
                          factor(ports::factor_signal(kind, a)));
      for (std::int64_t c = 0; !kind.is_per_input && c < kind.states; ++c) {
        each += fmt::format("{} = {};\n", at("latest", trace.decays, a * kind.states + c),
                            factor(ports::factor_decay(kind, a, c)));
      }
    }
    if (kind.is_per_input)
      once += fmt::format("latest[{}] = (real){};\n", trace.decays, kind.input_decay);
  }
  return fmt::format("real* const latest = {}_entry({});\n", name_,
                     has_history() ? name_ + "_now[0]" : "0") +
         c::loop("j", matrix_.outputs, each) + once;
}

/// Adds what the input `x` of row i brings to its weights and traces.
std::string CMatrixUpdate::inject() const {
  std::string each = fmt::format("{}[k] -= rate * x * {};\n", weights_,
                                 factor(ports::factor_cotangent(matrix_.path)));
  std::string once;
  for (const Trace& trace : traces_) {
    if (trace.kind->is_per_input)
      once += fmt::format("{}[i] += (real){} * x;\n", trace.array, trace.kind->input_gain);
    for (std::int64_t a = 0; !trace.kind->is_per_input && a < trace.kind->states; ++a) {
      each += fmt::format("{}[{} + k] += x * {};\n", trace.array, a * matrix_.size(),
                          factor(ports::factor_injection(*trace.kind, a)));
    }
  }
  return over_row(each) + once;
}

std::string CMatrixUpdate::update() const {
  const std::string skip_silent = "if (x == 0) continue;\n";
  const std::string apply = fmt::format("{}_apply(i, latest);\n", name_);
  std::string row = fmt::format("const real x = {}[i];\n", x_);
  if (traces_.empty()) return c::loop("i", matrix_.inputs, row + skip_silent + inject());
  if (has_history()) {
    row += skip_silent + fmt::format("{}_catch_up(i);\n", name_) + apply +
           fmt::format("{0}_next[i] = (unsigned short)(({0}_now[0] + 1) % {1});\n", name_,
                       history_.length);
  } else {
    row += apply + skip_silent;
  }
  return "{\n" + write_latest() + c::loop("i", matrix_.inputs, row + inject()) +
         (has_history() ? name_ + "_advance();\n" : "") + "}\n";
}

std::string CMatrixUpdate::settle() const {
  return matrix_.is_lazy ? c::loop("i", matrix_.inputs, name_ + "_catch_up(i);\n") : "";
}

}  // namespace spiketrace::exchange
