// A Program as text for people. docs/architecture.md explains the notation.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "runtime/program.h"

namespace spiketrace {
namespace {

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

class ProgramPrinter {
 public:
  explicit ProgramPrinter(const Program& program)
      : program_(program), is_used_(program.buffers.size()) {}

  std::string text() {
    std::string work;
    if (!program_.setup.empty()) work += "setup\n" + show(program_.setup);
    for (const Sweep& sweep : program_.sweeps) work += show(sweep);
    if (!program_.finish.empty()) work += "finish\n" + show(program_.finish);
    return "buffers\n" + used_buffers() + work;
  }

 private:
  /// A port goes by its name, and any other buffer by its number.
  std::string name_of(std::size_t buffer) const {
    const std::string& port = program_.buffers[buffer].port;
    return port.empty() ? fmt::format("b{}", buffer) : port;
  }

  std::int64_t width_of(Ref ref) const { return program_.buffers[ref.buffer].format.width; }

  std::string used_buffers() const {
    constexpr std::array kKinds{"reals", "bits", "reals in panels"};
    constexpr std::array kStorages{"shared", "sample", "block", "tape", "scratch", "rolling"};
    std::string text;
    for (std::size_t i = 0; i < program_.buffers.size(); ++i) {
      const Buffer& buffer = program_.buffers[i];
      if (!is_used_[i]) continue;
      text += fmt::format("  {}: {} {}, {}{}\n", name_of(i), buffer.format.width,
                          kKinds.at(static_cast<std::size_t>(buffer.format.kind)),
                          kStorages.at(static_cast<std::size_t>(buffer.storage)),
                          buffer.values ? ", constant" : "");
    }
    return text;
  }

  std::string show(Ref ref) {
    if (!ref) return "none";
    is_used_[ref.buffer] = true;
    return name_of(ref.buffer) + (ref.shift == 0 ? "" : "[t+1]");
  }

  std::string show(const std::vector<Ref>& refs) {
    std::vector<std::string> names;
    for (const Ref ref : refs) names.push_back(show(ref));
    return "[" + join(names) + "]";
  }

  std::string show(const Events& x) {
    if (!x.values) return show(x.bits);
    return fmt::format("{} {} {}", show(x.values), x.is_listed ? "listed for" : "at", show(x.bits));
  }

  std::string show(const Sweep& sweep) {
    std::string text = fmt::format("sweep, {}\n", to_string(sweep.order));
    for (const Sweep::Carry& carry : sweep.carries) {
      text += fmt::format("  carry {} from {}{}\n", show(Ref{carry.buffer}), show(carry.initial),
                          carry.last ? " to " + show(carry.last) : "");
    }
    return text + show(sweep.kernels);
  }

  std::string show(const std::vector<Kernel>& kernels) {
    std::string text;
    for (const Kernel& kernel : kernels)
      text += "  " + std::visit([&](const auto& kind) { return show(kind); }, kernel) + "\n";
    return text;
  }

  std::string show(const kernel::Map& map) {
    using Kind = kernel::Map::Term::Kind;
    std::vector<std::string> names;
    std::string body;
    int operations = 0;
    int costly = 0;
    int loads = 0;
    int stores = 0;
    for (const kernel::Map::Term& term : map.terms) {
      if (term.kind == Kind::literal) {
        names.push_back(fmt::format("{}", term.number));
        continue;
      }
      if (term.kind != Kind::compute) {
        names.push_back(show(term.source));
        ++loads;
        continue;
      }
      std::vector<std::string> operands(arity(term.opcode));
      for (std::size_t k = 0; k < operands.size(); ++k) operands[k] = names[term.operands[k]];
      names.push_back(fmt::format("r{}", operations++));
      body +=
          fmt::format("\n    {}{} = {}({})", term.destination ? show(term.destination) + " = " : "",
                      names.back(), to_string(term.opcode), join(operands));
      if (is_costly(term.opcode)) ++costly;
      if (term.destination) ++stores;
    }
    return fmt::format("map over {}  # {}{}, {}, {} at each position{}", map.width,
                       counted(operations, "operation"),
                       costly > 0 ? fmt::format(" ({} costly)", costly) : "",
                       counted(loads, "load"), counted(stores, "store"), body);
  }

  /// What one non-zero entry of a product's left operand costs, with so many columns on the right.
  static std::string cost_of_event(const Connection& connection, std::int64_t columns) {
    if (connection) return "1 operation for each synapse of an event";
    return counted(columns, "operation") + " for each event";
  }

  std::string show(const kernel::Product& k) {
    const std::int64_t runs = width_of(k.x.bits) / program_.buffers[k.x.bits.buffer].format.inner;
    return fmt::format("{} = product({}, {})  # {}", show(k.out), show(k.x), show(k.matrix),
                       cost_of_event(k.connection, width_of(k.out) / runs));
  }

  std::string show(const kernel::Outer& k) {
    const std::int64_t runs = width_of(k.x.bits) / program_.buffers[k.x.bits.buffer].format.inner;
    return fmt::format("{} += outer({}, {})  # {}", show(k.sum), show(k.x), show(k.g),
                       cost_of_event(k.connection, width_of(k.g) / runs));
  }

  std::string show(const kernel::PatchProduct& k) {
    return fmt::format("{} = product(patches of {}, {})  # {}", show(k.out), show(k.x.events),
                       show(k.matrix), cost_in_patches(k.x, k.out));
  }

  std::string show(const kernel::PatchOuter& k) {
    return fmt::format("{} += outer(patches of {}, {})  # {}", show(k.sum), show(k.x.events),
                       show(k.g), cost_in_patches(k.x, k.g));
  }

  std::string show(const kernel::PatchBack& k) {
    const std::int64_t outputs = program_.buffers[k.g.bits.buffer].format.inner;
    return fmt::format("{} = patch_back({}, {})  # {}", show(k.out), show(k.g), show(k.matrix),
                       cost_of_event({}, width_of(k.matrix) / outputs));
  }

  std::string show(const kernel::Pool& k) {
    return for_each_entry(
        fmt::format("{} = pool({}, {})", show(k.out), to_string(k.opcode), show(k.in)), k.out);
  }

  std::string show(const kernel::Unpool& k) {
    return for_each_entry(
        fmt::format("{} = unpool({} by {})", show(k.out), show(k.in), show(k.choice)), k.out);
  }

  std::string show(const kernel::Interleave& k) {
    return for_each_entry(fmt::format("{} = interleave({})", show(k.out), show(k.pieces)), k.out);
  }

  std::string cost_in_patches(const Patches& x, Ref result) const {
    return cost_of_event({}, width_of(result) / (x.layout.size() / x.inputs)) + " of a patch";
  }

  std::string show(const kernel::SynapseTrace& k) {
    const std::int64_t for_each_synapse = std::ssize(k.signals) + std::ssize(k.decays);
    return fmt::format(
        "{}synapse_trace({}, events {}, signals {}, decays {}, injections {})  # {} for each "
        "synapse, and {} for each synapse of an event",
        k.sum ? show(k.sum) + " += " : "", show(k.traces), show(k.x), show(k.signals),
        show(k.decays), show(k.injections), counted(for_each_synapse, "operation"),
        k.injections.size());
  }

  std::string show(const kernel::Plasticity& k) {
    return fmt::format("{} = plastic({}, {}, {})  # 3 operations for each synapse of an event",
                       show(k.out), show(k.in), show(k.spikes), show(k.trace));
  }

  /// For a kernel that does one thing to each entry of a row.
  std::string for_each_entry(const std::string& statement, Ref row) const {
    return fmt::format("{}  # {} for each row", statement, counted(width_of(row), "operation"));
  }

  std::string show(const kernel::Gather& k) {
    return for_each_entry(fmt::format("{} = gather({})", show(k.out), show(k.in)), k.out);
  }

  std::string show(const kernel::Reduce& k) {
    return for_each_entry(
        fmt::format("{} = reduce({}, {})", show(k.out), to_string(k.opcode), show(k.in)), k.in);
  }

  std::string show(const kernel::Repack& k) {
    return for_each_entry(fmt::format("{} = repack({})", show(k.out), show(k.in)), k.out);
  }

  std::string show(const kernel::Total& k) {
    return for_each_entry(fmt::format("{} += total({})", show(k.sum), show(k.in)), k.in);
  }

  std::string show(const kernel::Splice& k) {
    std::vector<Ref> pieces(k.pieces.size());
    std::ranges::transform(k.pieces, pieces.begin(), &kernel::Splice::Piece::in);
    return for_each_entry(fmt::format("{} = splice({})", show(k.out), show(pieces)), k.out);
  }

  std::string show(const kernel::Noise& k) {
    return for_each_entry(fmt::format("{} = noise({})", show(k.out), show(k.key)), k.out);
  }

  std::string show(const DelayLine& line) {
    return fmt::format("{} after {}", show(line.x), show(line.past));
  }

  std::string show(const DelayTaps& taps) {
    return fmt::format("[{}, {}]", show(taps.near), show(taps.far));
  }

  std::string show(const kernel::Delay& k) {
    const std::string statement = fmt::format("{} = delay({}, lags {}, taps {})", show(k.out),
                                              show(k.line), show(k.lags), show(k.taps));
    if (!k.taps.near) return for_each_entry(statement, k.out);
    return statement + "  # 2 operations for each synapse of an event";
  }

  std::string show(const kernel::DelayBack& k) {
    return for_each_entry(fmt::format("{} = delay_back({}, lags {}, taps {})", show(k.out),
                                      show(k.g), show(k.lags), show(k.taps)),
                          k.taps.near ? k.lags : k.out);
  }

  std::string show(const kernel::DelaySum& k) {
    return fmt::format(
        "{}delay_sum({}, {}, lags {}, signals {}, decays {}, injections {})  # {} for each "
        "synapse, and {} for each synapse of an event",
        k.sum ? show(k.sum) + " += " : "", show(k.traces), show(k.line), show(k.lags),
        show(k.signals), show(k.decays), show(k.injections),
        counted(2 * std::ssize(k.signals) + 2 * std::ssize(k.decays), "operation"),
        2 * k.injections.size());
  }

  std::string show(const kernel::Remember& k) {
    return for_each_entry(fmt::format("{} = remember({})", show(k.out), show(k.line)), k.out);
  }

  const Program& program_;
  std::vector<bool> is_used_;
};

}  // namespace

std::string_view to_string(Sweep::Order order) {
  constexpr std::array kOrders{"any order", "forward", "backward", "once", "whole block"};
  return kOrders.at(static_cast<std::size_t>(order));
}

std::string to_string(const Program& program) { return ProgramPrinter(program).text(); }

}  // namespace spiketrace
