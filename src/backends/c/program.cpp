#include "backends/c/program.h"

#include <algorithm>
#include <numeric>
#include <string_view>
#include <utility>
#include <variant>

#include "backends/c/text.h"
#include "base/fail.h"
#include "events/synapse_list.h"

namespace spiketrace::c {
namespace {

std::string expression(Opcode opcode, const std::vector<std::string>& operands) {
  return spell(opcode, operands,
               [](std::string_view name) { return fmt::format("MATH({})", name); });
}

/// The variable that holds a map's term.
std::string variable(std::size_t term) { return fmt::format("t{}", term); }

std::string assign_each(const std::string& row, std::int64_t width, const std::string& value) {
  return loop("i", width, fmt::format("{}[i] = {};\n", row, value));
}

}  // namespace

CProgram::CProgram(const Program& program, std::string prefix,
                   const std::function<std::string(const Buffer&)>& port_names,
                   std::vector<std::string> catch_ups)
    : program_(program), prefix_(std::move(prefix)), catch_ups_(std::move(catch_ups)) {
  for (const Buffer& buffer : program.buffers)
    names_.push_back(buffer.port.empty() ? fmt::format("{}{}", prefix_, names_.size())
                                         : port_names(buffer));
  // A matrix in panels is the matrix itself, so fixed weights stay in read-only memory.
  for (const Kernel& kernel : program.setup) {
    const auto* repack = std::get_if<kernel::Repack>(&kernel);
    if (repack != nullptr &&
        program.buffers[repack->out.buffer].format.kind == RowFormat::Kind::panels)
      names_[repack->out.buffer] = names_[repack->in.buffer];
  }
  std::vector<std::int64_t> rows(names_.size());
  for (const Sweep& sweep : program.sweeps) {
    for (const Kernel& kernel : sweep.kernels) {
      for (const KernelOperand& operand : operands_of(kernel))
        rows[operand.ref.buffer] |= operand.ref.shift;
    }
    for (const Sweep::Carry& carry : sweep.carries)
      rows[carry.buffer] |= program.buffers[carry.buffer].storage == Storage::scratch ? 0 : 1;
  }
  setup = write(program.setup);
  for (const Sweep& sweep : program.sweeps) step += write(sweep);
  for (const Ref sum : sums_to_clear(program, program.finish))
    step += assign_each(row(sum), width(sum), "0");
  step += write(program.finish);

  for (std::size_t k = 0; k < names_.size(); ++k) {
    const Buffer& buffer = program.buffers[k];
    const auto is_used_in = [&](const std::string& code) {
      return code.find(names_[k] + "[") != std::string::npos ||
             code.find("(" + names_[k] + " + ") != std::string::npos;
    };
    if (names_[k] != fmt::format("{}{}", prefix_, k) || !(is_used_in(setup) || is_used_in(step)))
      continue;
    const Type real = real_type(program.dtype);
    const std::int64_t count = (rows[k] + 1) * buffer.format.width;
    if (buffer.values) {
      std::vector<double> numbers = buffer.values->to_doubles();
      numbers.resize(buffer.format.width, numbers[0]);
      arrays.add_constant(real, names_[k], count, numbers);
    } else {
      arrays.add_variable(real, names_[k], count);
    }
  }
}

std::string CProgram::row(Ref ref) const {
  const bool has_two_rows = program_.buffers[ref.buffer].storage != Storage::scratch;
  return ref.shift == 0 || !has_two_rows ? names_[ref.buffer]
                                         : fmt::format("({} + {})", names_[ref.buffer], width(ref));
}

std::string CProgram::write(const std::vector<Kernel>& kernels) {
  std::string text;
  for (const Kernel& kernel : kernels)
    text += std::visit([&](const auto& kind) { return this->write(kind); }, kernel);
  return text;
}

std::string CProgram::write(const Sweep& sweep) {
  const std::int32_t entry = sweep.order == Sweep::Order::backward ? 1 : 0;
  std::string before, after;
  for (const auto& [buffer, initial, last] : sweep.carries) {
    before += assign_each(row({buffer, entry}), width({buffer}), row(initial) + "[i]");
    if (last) after += assign_each(row(last), width({buffer}), row({buffer, 1 - entry}) + "[i]");
  }
  return before + write(sweep.kernels) + after;
}

std::string CProgram::write(const kernel::Map& map) {
  std::string reads, stores;
  for (std::size_t k = 0; k < map.terms.size(); ++k) {
    const kernel::Map::Term& term = map.terms[k];
    reads += fmt::format("const real {} = {};\n", variable(k), value_of(term));
    if (term.destination)
      stores += fmt::format("{}[i] = {};\n", row(term.destination), variable(k));
  }
  return loop("i", map.width, reads + stores);
}

std::string CProgram::value_of(const kernel::Map::Term& term) const {
  using Kind = kernel::Map::Term::Kind;
  if (term.kind == Kind::literal) return number(term.number, program_.dtype);
  if (term.kind == Kind::load) return row(term.source) + "[i]";
  if (term.kind == Kind::splat) return row(term.source) + "[0]";
  std::vector<std::string> operands(arity(term.opcode));
  for (std::size_t k = 0; k < operands.size(); ++k) operands[k] = variable(term.operands[k]);
  return expression(term.opcode, operands);
}

std::string CProgram::write(const kernel::Gather& gather) {
  return over_layout(gather.layout,
                     fmt::format("{}[i] = {}[at];\n", row(gather.out), row(gather.in)));
}

std::string CProgram::write(const kernel::Reduce& reduce) {
  const std::string out = row(reduce.out) + "[at]";
  return assign_each(row(reduce.out), width(reduce.out),
                     reduce.opcode == Opcode::add ? "0" : "-INFINITY") +
         over_layout(reduce.layout,
                     fmt::format("{} = {};\n", out,
                                 expression(reduce.opcode, {out, row(reduce.in) + "[i]"})));
}

std::string CProgram::write(const kernel::Repack& repack) {
  if (row(repack.in) == row(repack.out)) return "";
  const bool to_bits = program_.buffers[repack.out.buffer].format.kind == RowFormat::Kind::bits;
  return assign_each(row(repack.out), width(repack.out),
                     row(repack.in) + (to_bits ? "[i] != 0" : "[i]"));
}

std::string CProgram::lists_of(const Connection& connection) {
  const std::size_t index = std::ranges::find(connections_, connection) - connections_.begin();
  std::string name = fmt::format("{}synapses{}_", prefix_, index);
  if (index < connections_.size()) return name;
  connections_.push_back(connection);
  std::vector<double> starts(connection.inputs() + 1), ends, own;
  for (const Synapse& synapse :
       list_synapses(connection, std::vector<double>(connection.wiring->stored()))) {
    ++starts[synapse.input + 1];
    ends.push_back(synapse.output);
    own.push_back(connection.weighted ? synapse.slot : synapse.weight);
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  const std::int64_t count = std::ssize(ends) + 1;  // C has no empty arrays.
  arrays.add_constant(kLong, name + "starts", std::ssize(starts), starts);
  arrays.add_constant(kLong, name + "ends", count, ends);
  arrays.add_constant(connection.weighted ? kLong : real_type(program_.dtype), name + "own", count,
                      own);
  return name;
}

std::string CProgram::over_row(std::int64_t outputs, const Connection& connection,
                               const std::string& body) {
  if (!connection)
    return loop("j", outputs, fmt::format("const long k = i * {} + j;\n{}", outputs, body));
  const std::string lists = lists_of(connection);
  return fmt::format(
      "for (long s = {0}starts[i]; s < {0}starts[i + 1]; ++s) {{\nconst long j = {0}ends[s], k = "
      "{1};\n{2}}}\n",
      lists, connection.weighted ? lists + "own[s]" : "s", body);
}

std::string CProgram::over_synapses(const Events& x, std::int64_t inputs, std::int64_t outputs,
                                    const Connection& connection, const std::string& body) {
  const std::string synapses = over_row(outputs, connection, body);
  if (!x.bits && !x.values) return loop("i", inputs, synapses);
  return loop("r", width(x.values ? x.values : x.bits) / inputs,
              loop("i", inputs,
                   fmt::format("const real x = {}[r * {} + i];\nif (x == 0) continue;\n{}",
                               values(x), inputs, synapses)));
}

std::string CProgram::write(const kernel::Product& product) {
  const std::int64_t inputs = product.connection
                                  ? product.connection.inputs()
                                  : program_.buffers[product.matrix.buffer].format.inner;
  const std::int64_t outputs =
      product.connection ? product.connection.outputs() : width(product.matrix) / inputs;
  const std::string weights = product.connection && !product.connection.weighted
                                  ? lists_of(product.connection) + "own"
                                  : row(product.matrix);
  std::string catch_up;
  if (product.lazy) {
    catch_up =
        loop("i", inputs,
             fmt::format("if ({}[i] != 0) {}(i);\n", values(product.x), catch_ups_[*product.lazy]));
  }
  return catch_up + assign_each(row(product.out), width(product.out), "0") +
         over_synapses(
             product.x, inputs, outputs, product.connection,
             fmt::format("{}[r * {} + j] += x * {}[k];\n", row(product.out), outputs, weights));
}

std::string CProgram::write(const kernel::Outer& outer) {
  const std::int64_t inputs = program_.buffers[outer.x.bits.buffer].format.inner,
                     outputs = width(outer.g) / (width(outer.x.bits) / inputs);
  return over_synapses(
      outer.x, inputs, outputs, outer.connection,
      fmt::format("{}[k] += x * {}[r * {} + j];\n", row(outer.sum), row(outer.g), outputs));
}

std::string CProgram::write(const kernel::Total& total) {
  return loop("i", width(total.in),
              fmt::format("{}[i] += {}[i];\n", row(total.sum), row(total.in)));
}

std::string CProgram::write(const kernel::SynapseTrace& trace) {
  const std::size_t states = std::max(trace.signals.size(), trace.injections.size());
  const std::int64_t synapses =
      trace.connection ? trace.connection.wiring->stored() : trace.inputs * trace.outputs;
  const auto entry = [&](std::size_t a) {
    return fmt::format("{}[(r * {} + {}) * {} + k]", row(trace.traces), states, a, synapses);
  };
  const auto at_output = [&](Ref ref) {
    return ref ? fmt::format("{}[r * {} + j]", row(ref), trace.outputs) : "0";
  };
  std::string body;
  for (std::size_t a = 0; a < states; ++a)
    body += fmt::format("const real e{} = {};\n", a, trace.signals.empty() ? "0" : entry(a));
  for (std::size_t a = 0; trace.sum && a < trace.signals.size(); ++a)
    body += fmt::format("{}[k] += {} * e{};\n", row(trace.sum), at_output(trace.signals[a]), a);
  for (std::size_t a = 0; a < trace.injections.size(); ++a) {
    body += fmt::format("{} = {}[r * {} + i] * {}", entry(a), values(trace.x), trace.inputs,
                        at_output(trace.injections[a]));
    for (std::size_t c = 0; !trace.decays.empty() && c < states; ++c)
      body += fmt::format(" + {} * e{}", at_output(trace.decays[a * states + c]), c);
    body += ";\n";
  }
  return loop("r", width(trace.traces) / synapses / states,
              over_synapses({}, trace.inputs, trace.outputs, trace.connection, body));
}

std::string CProgram::write(const kernel::Splice& splice) {
  std::string text = assign_each(row(splice.out), width(splice.out), "0");
  for (const auto& [in, from, to, count] : splice.pieces)
    text += loop("i", count,
                 fmt::format("{}[{} + i] = {}[{} + i];\n", row(splice.out), to, row(in), from));
  return text;
}

std::string CProgram::write(const kernel::Plasticity&) { bug("C is given no plasticity"); }
std::string CProgram::write(const kernel::Noise&) { bug("C is given no random numbers"); }

}  // namespace spiketrace::c
