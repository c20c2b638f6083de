#include "runtime/program.h"

#include <fmt/core.h>
#include <algorithm>

#include "base/text.h"
#include "events/kernels/kernels.h"

namespace spiketrace {
namespace {

std::string show(Ref ref) {
  if (!ref) return "none";
  return fmt::format("b{}{}", ref.buffer, ref.shift == 0 ? "" : "[t+1]");
}

std::string show(const kernel::Map& map) {
  using Kind = kernel::Map::Term::Kind;
  std::vector<std::string> names;
  std::string text = fmt::format("map over {}", map.width);
  for (const kernel::Map::Term& term : map.terms) {
    if (term.kind != Kind::compute) {
      names.push_back(term.kind == Kind::literal ? fmt::format("{}", term.number)
                                                 : show(term.source));
      continue;
    }
    std::vector<std::string> operands(arity(term.opcode));
    for (std::size_t k = 0; k < operands.size(); ++k) operands[k] = names[term.operands[k]];
    names.push_back(term.destination ? show(term.destination) : fmt::format("r{}", names.size()));
    text += fmt::format("\n    {} = {}({})", names.back(), to_string(term.opcode), join(operands));
  }
  return text;
}

std::string show(const Events& x) {
  return x.values ? fmt::format("{} at {}", show(x.values), show(x.bits)) : show(x.bits);
}

std::string show(const kernel::Gather& k) {
  return fmt::format("{} = gather({})", show(k.out), show(k.in));
}

std::string show(const kernel::Reduce& k) {
  return fmt::format("{} = reduce({}, {})", show(k.out), to_string(k.opcode), show(k.in));
}

std::string show(const kernel::Repack& k) {
  return fmt::format("{} = repack({})", show(k.out), show(k.in));
}

std::string show(const kernel::Product& k) {
  return fmt::format("{} = product({}, {})", show(k.out), show(k.x), show(k.matrix));
}

std::string show(const kernel::Outer& k) {
  return fmt::format("{} += outer({}, {})", show(k.sum), show(k.x), show(k.g));
}

std::string show(const kernel::Total& k) {
  return fmt::format("{} += total({})", show(k.sum), show(k.in));
}

std::string show(const kernel::SynapseTrace& k) {
  return fmt::format("{} += synapse_trace({}, {})", show(k.sum), show(k.traces), show(k.x));
}

std::string show(const kernel::Plasticity& k) {
  return fmt::format("{} = plastic({}, {}, {})", show(k.out), show(k.in), show(k.spikes),
                     show(k.trace));
}

std::string show(const kernel::Splice& k) {
  std::vector<std::string> pieces(k.pieces.size());
  std::ranges::transform(k.pieces, pieces.begin(),
                         [](const auto& piece) { return show(piece.in); });
  return fmt::format("{} = splice({})", show(k.out), join(pieces));
}

std::string show(const kernel::Noise& k) {
  return fmt::format("{} = noise({})", show(k.out), show(k.key));
}

std::string show(const std::vector<Kernel>& kernels) {
  std::string text;
  for (const Kernel& kernel : kernels) {
    text += "  " + std::visit([](const auto& kind) { return show(kind); }, kernel) + "\n";
  }
  return text;
}

}  // namespace

void for_each_ref(Kernel& kernel, const std::function<void(Ref&, bool)>& visit) {
  const auto use = [&](Ref& ref, bool written = false) {
    if (ref) visit(ref, written);
  };
  std::visit(
      [&](auto& k) {
        if constexpr (requires { k.terms; }) {
          for (auto& term : k.terms) use(term.source), use(term.destination, true);
        }
        if constexpr (requires { k.pieces; }) {
          for (auto& piece : k.pieces) use(piece.in);
        }
        if constexpr (requires { k.matrix; }) use(k.x.bits), use(k.x.values), use(k.matrix);
        if constexpr (requires { k.spikes; }) use(k.spikes), use(k.trace);
        if constexpr (requires { k.key; }) use(k.key);
        if constexpr (requires { k.in; }) use(k.in);
        if constexpr (requires { k.out; }) use(k.out, true);
      },
      kernel);
}

std::int64_t row_bytes(const RowFormat& format, DType dtype) {
  if (format.kind != RowFormat::Kind::bits) return format.width * size_of(dtype);
  return format.width / format.inner * words_for(format.inner) * sizeof(Word);
}

std::string to_string(const Program& program) {
  constexpr std::array kKinds{"reals", "bits", "panels"};
  constexpr std::array kStorages{"shared", "sample", "block", "tape", "scratch", "rolling"};
  constexpr std::array kOrders{"any order", "forward", "backward", "once"};
  std::string text = "buffers\n";
  for (std::size_t i = 0; i < program.buffers.size(); ++i) {
    const Buffer& buffer = program.buffers[i];
    text += fmt::format("  b{}: {} {}, {} {}\n", i, buffer.format.width,
                        kKinds.at(static_cast<std::size_t>(buffer.format.kind)),
                        kStorages.at(static_cast<std::size_t>(buffer.storage)), buffer.port);
  }
  text += "setup\n" + show(program.setup);
  for (const Sweep& sweep : program.sweeps) {
    text += fmt::format("sweep, {}\n", kOrders.at(static_cast<std::size_t>(sweep.order)));
    for (const Sweep::Carry& carry : sweep.carries) {
      text += fmt::format("  carry b{} from {} to {}\n", carry.buffer, show(carry.initial),
                          show(carry.last));
    }
    text += show(sweep.kernels);
  }
  return text + "finish\n" + show(program.finish);
}

}  // namespace spiketrace
