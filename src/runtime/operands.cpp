// The operands of each kind of kernel. All that needs to know which rows a kernel touches asks
// here.
//
// Forgetting one does not compile. A new kind of kernel has no `list` to call, and each `list`
// unpacks every field of its kernel, so a new field must be named there too.

#include <algorithm>

#include "runtime/program.h"

namespace spiketrace {
namespace {

using ListOperand = std::function<void(std::string_view name, Ref& ref, Access access)>;

void list(Events& x, const ListOperand& operand) {
  auto& [bits, values, is_listed] = x;
  operand("x.bits", bits, Access::read);
  operand("x.values", values, Access::read);
}

void list(kernel::Map& map, const ListOperand& operand) {
  auto& [width, terms] = map;
  for (auto& [kind, source, number, opcode, operands, destination] : terms) {
    operand("source", source, Access::read);
    operand("destination", destination, Access::written);
  }
}

void list(kernel::Gather& gather, const ListOperand& operand) {
  auto& [in, out, layout] = gather;
  operand("in", in, Access::read);
  operand("out", out, Access::written);
}

void list(kernel::Reduce& reduce, const ListOperand& operand) {
  auto& [in, out, layout, opcode] = reduce;
  operand("in", in, Access::read);
  operand("out", out, Access::written);
}

void list(kernel::Repack& repack, const ListOperand& operand) {
  auto& [in, out] = repack;
  operand("in", in, Access::read);
  operand("out", out, Access::written);
}

void list(kernel::Product& product, const ListOperand& operand) {
  auto& [x, matrix, out, connection, lazy] = product;
  list(x, operand);
  operand("matrix", matrix, Access::read);
  operand("out", out, Access::written);
}

void list(kernel::Outer& outer, const ListOperand& operand) {
  auto& [x, g, sum, rows, connection] = outer;
  list(x, operand);
  operand("g", g, Access::read);
  operand("sum", sum, Access::accumulated);
}

void list(kernel::PatchProduct& product, const ListOperand& operand) {
  auto& [x, matrix, out] = product;
  list(x.events, operand);
  operand("matrix", matrix, Access::read);
  operand("out", out, Access::written);
}

void list(kernel::PatchOuter& outer, const ListOperand& operand) {
  auto& [x, g, sum] = outer;
  list(x.events, operand);
  operand("g", g, Access::read);
  operand("sum", sum, Access::accumulated);
}

void list(kernel::PatchBack& back, const ListOperand& operand) {
  auto& [g, matrix, out, layout, piece] = back;
  list(g, operand);
  operand("matrix", matrix, Access::read);
  operand("out", out, Access::written);
}

void list(kernel::Pool& pool, const ListOperand& operand) {
  auto& [in, out, layout, spacing, opcode] = pool;
  operand("in", in, Access::read);
  operand("out", out, Access::written);
}

void list(kernel::Unpool& unpool, const ListOperand& operand) {
  auto& [in, choice, out, layout, spacing] = unpool;
  operand("in", in, Access::read);
  operand("choice", choice, Access::read);
  operand("out", out, Access::written);
}

void list(kernel::Interleave& interleave, const ListOperand& operand) {
  auto& [pieces, out, layout, spacing] = interleave;
  for (Ref& piece : pieces) operand("piece", piece, Access::read);
  operand("out", out, Access::written);
}

void list(kernel::Total& total, const ListOperand& operand) {
  auto& [in, sum, rows] = total;
  operand("in", in, Access::read);
  operand("sum", sum, Access::accumulated);
}

/// What SynapseTrace and DelaySum have in common.
void list_traces(auto& trace, const ListOperand& operand) {
  for (Ref& signal : trace.signals) operand("signal", signal, Access::read);
  for (Ref& decay : trace.decays) operand("decay", decay, Access::read);
  for (Ref& injection : trace.injections) operand("injection", injection, Access::read);
  if (!trace.signals.empty()) operand("traces", trace.traces, Access::read);
  if (!trace.injections.empty()) operand("traces", trace.traces, Access::written);
  operand("sum", trace.sum, Access::accumulated);
}

void list(kernel::SynapseTrace& trace, const ListOperand& operand) {
  auto& [traces, sum, x, signals, decays, injections, inputs, outputs, connection] = trace;
  list(x, operand);
  list_traces(trace, operand);
}

void list(kernel::Plasticity& plasticity, const ListOperand& operand) {
  auto& [in, spikes, trace, out, connection, low, high] = plasticity;
  operand("in", in, Access::read);
  operand("spikes", spikes, Access::read);
  operand("trace", trace, Access::read);
  operand("out", out, Access::written);
}

void list(kernel::Splice& splice, const ListOperand& operand) {
  auto& [pieces, out] = splice;
  for (auto& [in, from, to, count] : pieces) operand("piece", in, Access::read);
  operand("out", out, Access::written);
}

void list(kernel::Noise& noise, const ListOperand& operand) {
  auto& [key, out, stream] = noise;
  operand("key", key, Access::read);
  operand("out", out, Access::written);
}

void list(DelayLine& line, const ListOperand& operand) {
  auto& [x, past] = line;
  operand("x", x, Access::read);
  operand("past", past, Access::read);
}

void list(DelayTaps& taps, const ListOperand& operand) {
  auto& [near, far] = taps;
  operand("near", near, Access::read);
  operand("far", far, Access::read);
}

void list(kernel::Delay& delay, const ListOperand& operand) {
  auto& [line, lags, taps, out] = delay;
  list(line, operand);
  operand("lags", lags, Access::read);
  list(taps, operand);
  operand("out", out, Access::written);
}

void list(kernel::DelayBack& back, const ListOperand& operand) {
  auto& [g, started, lags, taps, out, window] = back;
  operand("g", g, Access::read);
  operand("started", started, Access::read);
  operand("lags", lags, Access::read);
  list(taps, operand);
  operand("out", out, Access::written);
}

void list(kernel::DelaySum& trace, const ListOperand& operand) {
  auto& [line, lags, traces, sum, signals, decays, injections] = trace;
  list(line, operand);
  operand("lags", lags, Access::read);
  list_traces(trace, operand);
}

void list(kernel::Remember& remember, const ListOperand& operand) {
  auto& [line, out] = remember;
  list(line, operand);
  operand("out", out, Access::written);
}

/// Leaves out the optional operands that this kernel does without.
void list_present(Kernel& kernel, const ListOperand& operand) {
  const ListOperand if_present = [&](std::string_view name, Ref& ref, Access access) {
    if (ref) operand(name, ref, access);
  };
  std::visit([&](auto& kind) { list(kind, if_present); }, kernel);
}

}  // namespace

std::vector<KernelOperand> operands_of(Kernel kernel) {
  std::vector<KernelOperand> operands;
  list_present(kernel, [&](std::string_view name, Ref& ref, Access access) {
    operands.push_back({name, ref, access});
  });
  return operands;
}

void for_each_ref(Kernel& kernel, const std::function<void(Ref&, bool)>& visit) {
  list_present(kernel, [&](std::string_view, Ref& ref, Access access) {
    visit(ref, access != Access::read);
  });
}

std::vector<Ref> sums_to_clear(const Program& program, const std::vector<Kernel>& kernels) {
  std::vector<Ref> sums;
  for (const Kernel& kernel : kernels) {
    for (const auto& [name, ref, access] : operands_of(kernel)) {
      const bool is_port = !program.buffers[ref.buffer].port.empty();
      if (access == Access::accumulated && !is_port && std::ranges::count(sums, ref) == 0)
        sums.push_back(ref);
    }
  }
  return sums;
}

}  // namespace spiketrace
