#include "compiler/lowering/in_place.h"

#include <algorithm>
#include <map>

namespace spiketrace {
namespace {

struct Life {
  std::int64_t written = -1;
  std::int64_t last_read = -1;
};

class InPlacePlanner {
 public:
  InPlacePlanner(Program& program, Sweep& sweep) : buffers_(program.buffers), sweep_(sweep) {
    for (std::int64_t k = 0; k < std::ssize(sweep.kernels); ++k) {
      for_each_ref(sweep.kernels[k], [&](Ref ref, bool written) {
        (written ? lives_[ref].written : lives_[ref].last_read) = k;
      });
    }
  }

  void run() {
    std::map<Ref, Ref> renamed;
    for (const Sweep::Carry& carry : sweep_.carries) {
      if (buffers_[carry.buffer].storage != Storage::rolling) continue;
      const std::int32_t new_shift = sweep_.order == Sweep::Order::forward ? 1 : 0;
      for (const Ref version : versions({carry.buffer, 1 - new_shift}, {carry.buffer, new_shift})) {
        renamed[version] = {carry.buffer};
        buffers_[version.buffer] = {
            version.buffer == carry.buffer ? buffers_[carry.buffer].format : RowFormat{},
            Storage::scratch};
      }
    }
    for (Kernel& kernel : sweep_.kernels) {
      for_each_ref(kernel, [&](Ref& ref, bool) {
        if (renamed.contains(ref)) ref = renamed[ref];
      });
    }
  }

 private:
  /// The values that a recurrence takes within a step, or none if two are needed at once.
  std::vector<Ref> versions(Ref old_value, Ref new_value) {
    std::vector<Ref> found{new_value};
    while (found.back() != old_value) {
      const std::int64_t at = lives_[found.back()].written;
      if (at < 0) return {};
      const Kernel& writer = sweep_.kernels[at];
      const auto* plasticity = std::get_if<kernel::Plasticity>(&writer);
      const bool goes_on = plasticity != nullptr && plasticity->in.buffer != old_value.buffer &&
                           buffers_[plasticity->in.buffer].storage == Storage::scratch &&
                           !is_carried(plasticity->in);
      const Ref before = goes_on ? plasticity->in : old_value;
      const bool may_overlap = plasticity != nullptr ? plasticity->trace != before
                                                     : std::holds_alternative<kernel::Map>(writer);
      if (lives_[before].last_read > (may_overlap ? at : at - 1)) return {};
      found.push_back(before);
    }
    return found;
  }

  bool is_carried(Ref ref) const {
    return std::ranges::count(sweep_.carries, ref.buffer, &Sweep::Carry::buffer) > 0;
  }

  std::vector<Buffer>& buffers_;
  Sweep& sweep_;
  std::map<Ref, Life> lives_;
};

}  // namespace

void update_in_place(Program& program) {
  for (Sweep& sweep : program.sweeps) InPlacePlanner(program, sweep).run();
}

}  // namespace spiketrace
