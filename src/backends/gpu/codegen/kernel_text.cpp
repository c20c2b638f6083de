#include "backends/gpu/codegen/kernel_text.h"

#include <array>

namespace spiketrace::gpu {
namespace {

class KernelWriter {
 public:
  KernelWriter(const KernelDraft& draft, Layout& layout, std::int64_t most_arguments)
      : draft_(draft),
        layout_(layout),
        spare_arguments_(most_arguments - least_arguments(draft.regions(), layout)) {}

  KernelText write() {
    const std::string body = draft_.order == Sweep::Order::once ? phases() : recurrence();
    const std::string text =
        fmt::format("KERNEL(GROUP_SIZE) NAME({}{}) {{\n{}{}{}}}\n", KernelArgument::kLeading,
                    parameters_, position(), declarations_, body);
    return {{role(), draft_.lanes, text}, std::move(arguments_)};
  }

 private:
  bool is_tiled() const { return !draft_.phases.empty() && draft_.phases[0][0].tiles.has_value(); }

  /// A profiler shows this.
  const char* role() const {
    if (is_tiled()) return "tiles";
    if (draft_.order != Sweep::Order::once) return "recurrence";
    return draft_.grid == Grid::one ? "sums" : "rows";
  }

  /// Declares which lane of which row a thread is.
  std::string position() const {
    if (is_tiled()) return "GROUP_ARRAY real left[SLICE];\nGROUP_ARRAY real right[SLICE];\n";
    const char* const lanes =
        draft_.is_spread
            ? "const int row = GROUP / (int)spread, lanes = spread * GROUP_SIZE;\n"
              "const int lane = GROUP % (int)spread * GROUP_SIZE + LANE_IN_GROUP;\n"
            : "const int row = GROUP, lanes = GROUP_SIZE;\nVARYING int lane = LANE_IN_GROUP;\n";
    const char* const row = draft_.grid == Grid::samples_and_steps
                                ? "const i64 sample = row / (int)steps;\nstep = row % (int)steps;\n"
                                : "const i64 sample = row;\n";
    return std::string(lanes) + row;
  }

  std::string phases() {
    std::string text;
    for (const Phase& phase : draft_.phases)
      text += (text.empty() ? "" : "BARRIER;\n") + text_of(phase);
    return text;
  }

  /// A block has at least one step. A loop that might not run would make its barriers conditional.
  std::string recurrence() {
    const auto barrier_between = [](const Phase& a, const Phase& b) {
      return need_barrier(a, b) ? "BARRIER;\n" : "";
    };
    const bool is_forward = draft_.order == Sweep::Order::forward;
    const Phase& first = draft_.phases.front();
    const Phase& last = draft_.phases.back();
    std::string text = text_of(draft_.before);
    text += barrier_between(draft_.before, first);
    text += "NOT_UNROLLED do {\n" + phases();
    text += barrier_between(last, first);
    text += hand_on(is_forward);
    text += is_forward ? "} while (++step < steps);\n" : "} while (--step >= 0);\n";
    text += barrier_between(last, draft_.after);
    return text + text_of(draft_.after);
  }

  /// A recurrence in registers has an array for each of its two shifts.
  std::string hand_on(bool is_forward) {
    std::string text;
    for (const auto& [region, place] : draft_.on_chip) {
      if (!place.is_in_registers || layout_[region].storage != Storage::rolling) continue;
      text += fmt::format("UNROLLED for (int k = 0; k < {0}; ++k) {1}[{2}][k] = {1}[{3}][k];\n",
                          place.entries, name_of(region), is_forward ? 0 : 1, is_forward ? 1 : 0);
    }
    return text;
  }

  std::string text_of(const Phase& phase) {
    std::string text;
    for (const Loop& loop : phase) {
      std::string filled = loop.pieces.front();
      for (std::size_t k = 0; k < loop.operands.size(); ++k)
        filled += text_of(loop.operands[k]) + loop.pieces[k + 1];
      text +=
          loop.is_one_pass ? fmt::format("{} {{\n{}\n}}\n", head_of(loop), filled) : filled + "\n";
    }
    return text;
  }

  std::string head_of(const Loop& loop) const {
    if (!draft_.is_spread && is_held(loop, draft_.lanes))
      return fmt::format("EACH_HELD({})", loop.size.fixed);
    if (loop.size.is_fixed() && loop.size.fixed < 1 << 30)
      return fmt::format("EACH_ENTRY({})", loop.size.fixed);
    return fmt::format("EACH(i, {})", loop.size.str());
  }

  std::string text_of(const Operand& operand) {
    using Form = Operand::Form;
    const Ref ref = operand.ref;
    const Region& region = layout_[ref.buffer];
    const auto place = draft_.on_chip.find(ref.buffer);
    if (operand.form == Form::space) return place == draft_.on_chip.end() ? "global" : "local";
    if (place != draft_.on_chip.end()) return on_chip(operand, place->second);
    if (operand.form == Form::rows) {
      const std::int64_t step_stride = region.has_steps() ? region.row_bytes : 0;
      return fmt::format("rows_at({} + {}, {}, {})", name_of(ref.buffer), ref.shift * step_stride,
                         sample_stride(ref.buffer), step_stride);
    }
    if (operand.form == Form::rows_now)
      return fmt::format("rows_at({}, {}, 0)", at_step(ref), sample_stride(ref.buffer));
    std::string address = at_step(ref);
    if (region.storage != Storage::shared) address += " + sample * " + sample_stride(ref.buffer);
    return fmt::format("((GLOBAL {}*)({})){}", operand.type, address,
                       operand.form == Form::own ? "[i]" : "");
  }

  std::string on_chip(const Operand& operand, const OnChip& place) {
    const Ref ref = operand.ref;
    std::string row = name_of(ref.buffer);
    if (layout_[ref.buffer].storage == Storage::rolling) {
      row += place.is_in_registers ? fmt::format("[{}]", ref.shift)
                                   : fmt::format("[(step + {}) & 1]", ref.shift);
    }
    if (operand.form != Operand::Form::own) return row;
    return row + (place.is_in_registers ? "[k]" : "[i]");
  }

  /// The first sample's row.
  std::string at_step(Ref ref) {
    const Region& region = layout_[ref.buffer];
    std::string name = name_of(ref.buffer);
    if (region.has_steps())
      return fmt::format("{} + (step + {}) * {}", name, ref.shift, region.row_bytes);
    if (region.storage == Storage::rolling)
      return fmt::format("{} + ((step + {}) & 1) * {}", name, ref.shift, region.row_bytes);
    return name;
  }

  std::string sample_stride(std::int32_t number) {
    const Region& region = layout_[number];
    if (region.storage == Storage::shared) return "0";
    if (!region.has_steps())
      return std::to_string((region.storage == Storage::rolling ? 2 : 1) * region.row_bytes);
    if (region.home == Region::Home::port)
      return fmt::format("{}_steps * {}", name_of(number), region.row_bytes);
    return fmt::format("(steps + 1) * {}", region.row_bytes);
  }

  /// Declares the region where it first appears.
  std::string name_of(std::int32_t region) {
    const auto [found, is_new] = names_.try_emplace(region, fmt::format("b{}", names_.size()));
    const std::string& name = found->second;
    if (!is_new) return name;
    if (const auto place = draft_.on_chip.find(region); place != draft_.on_chip.end()) {
      declare_on_chip(name, region, place->second);
    } else if (layout_[region].home == Region::Home::port) {
      add_argument("GLOBAL char* " + name, {KernelArgument::Kind::port_memory, region});
      if (layout_[region].has_steps())
        add_argument("i64 " + name + "_steps", {KernelArgument::Kind::port_steps, region});
    } else {
      declare_in_home(name, region);
    }
    return name;
  }

  void declare_on_chip(const std::string& name, std::int32_t region, const OnChip& place) {
    const char* const shifts = layout_[region].storage == Storage::rolling ? "[2]" : "";
    const std::string array = fmt::format("{} {}{}[{}]", place.type, name, shifts, place.entries);
    declarations_ += place.is_in_registers ? array + " = {0};\n" : "GROUP_ARRAY " + array + ";\n";
  }

  void declare_in_home(const std::string& name, std::int32_t region) {
    constexpr std::array kHomes{"", "constants", "own", "arena"};
    std::string offset = layout_.place(region).str();
    if (spare_arguments_-- > 0) {
      offset = name + "_offset";
      add_argument("i64 " + offset, {KernelArgument::Kind::offset, region});
    }
    declarations_ += fmt::format("GLOBAL char* const {} = {} + {};\n", name,
                                 kHomes.at(static_cast<std::size_t>(layout_[region].home)), offset);
  }

  void add_argument(const std::string& parameter, KernelArgument argument) {
    parameters_ += ", " + parameter;
    arguments_.push_back(argument);
  }

  const KernelDraft& draft_;
  Layout& layout_;
  std::int64_t spare_arguments_;
  std::map<std::int32_t, std::string> names_;
  std::string parameters_, declarations_;
  std::vector<KernelArgument> arguments_;
};

}  // namespace

std::vector<const Loop*> KernelDraft::loops() const {
  std::vector<const Loop*> all;
  const auto add = [&](const Phase& phase) {
    for (const Loop& loop : phase) all.push_back(&loop);
  };
  add(before);
  std::ranges::for_each(phases, add);
  add(after);
  return all;
}

std::set<std::int32_t> KernelDraft::regions() const {
  std::set<std::int32_t> all;
  for (const Loop* loop : loops()) {
    for (const Operand& operand : loop->operands) all.insert(operand.ref.buffer);
  }
  return all;
}

std::int64_t least_arguments(const std::set<std::int32_t>& regions, const Layout& layout) {
  std::int64_t count = KernelArgument::kLeadingCount;
  for (const std::int32_t region : regions) {
    if (layout[region].home == Region::Home::port) count += layout[region].has_steps() ? 2 : 1;
  }
  return count;
}

KernelText write_kernel(const KernelDraft& draft, Layout& layout, std::int64_t most_arguments) {
  return KernelWriter(draft, layout, most_arguments).write();
}

}  // namespace spiketrace::gpu
