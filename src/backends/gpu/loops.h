#pragma once

#include <fmt/core.h>

#include <map>
#include <string>
#include <vector>

#include "backends/gpu/layout.h"
#include "base/fail.h"

// Every kind of kernel becomes a few loops with no barrier inside. Most are calls of the functions
// in the folder `source`.
namespace spiketrace::gpu {

struct Loop {
  struct Access {
    std::int32_t region;
    bool writes;
    /// Whether pass i of the loop touches only what belongs to i. Two such accesses by loops of one
    /// size fall to one thread, and need no barrier between them.
    bool is_own;
  };

  Extent size;
  std::string code;
  std::vector<Access> accesses;
};

/// Writes the loops of one stage. Asking it for an address notes an access by the next loop.
class LoopWriter {
 public:
  enum Use : std::uint8_t { kRead = 0, kWrite = 1, kOwn = 2, kWriteOwn = kWrite | kOwn };

  /// `temporaries` is the storage that the stage's rows have.
  LoopWriter(const Program& program, Layout& placed, Storage temporaries)
      : layout(placed), program_(program), temporaries_(temporaries) {}

  const RowFormat& format(Ref ref) const { return program_.buffers[ref.buffer].format; }
  std::int64_t real_bytes() const { return size_of(program_.dtype); }
  Ref temporary(std::int64_t bytes) const { return layout.add_rows(temporaries_, bytes); }

  /// This row of `ref`, or a null pointer if there is none.
  std::string pointer(const char* type, Ref ref, Use use = kRead);
  std::string reals(Ref ref, Use use = kRead) { return pointer("real", ref, use); }
  std::string words(Ref ref, Use use = kRead) { return pointer("u32", ref, use); }
  /// All the rows of `ref`.
  std::string rows(Ref ref, Use use = kRead);
  static std::string number(double value);

  void add(const Extent& size, std::string code);
  /// Adds function(lane, lanes, arguments...).
  template <class... Arguments>
  void call(const char* function, const Extent& size, const Arguments&... arguments) {
    add(size, fmt::format("{}(lane, lanes{});", function, (fmt::format(", {}", arguments) + ...)));
  }
  void clear(Ref ref, std::int64_t bytes);
  void copy(Ref from, Ref to);

  Layout& layout;
  std::vector<Loop> loops;
  /// The step of the rows that `pointer` gives.
  std::string step = "step";
  /// Each run's list of events, by the bits that it was made from, while those are unchanged.
  std::map<Ref, Ref> lists;

 private:
  const Program& program_;
  Storage temporaries_;
  std::vector<Loop::Access> accesses_;
};

/// The 32-bit words in a run of so many bits.
constexpr std::int64_t words_in(std::int64_t bits) { return (bits + 63) / 64 * 2; }

/// Kernel source for where `layout` has the entry `index`.
std::string address_in(const Strided& layout, const std::string& index);

void write_loops(const kernel::Map& map, LoopWriter& out);
void write_loops(const kernel::Gather& gather, LoopWriter& out);
void write_loops(const kernel::Reduce& reduce, LoopWriter& out);
void write_loops(const kernel::Repack& repack, LoopWriter& out);
void write_loops(const kernel::Splice& splice, LoopWriter& out);
void write_loops(const kernel::Noise& noise, LoopWriter& out);
void write_loops(const kernel::Product& product, LoopWriter& out);
void write_loops(const kernel::Plasticity& plasticity, LoopWriter& out);
void write_loops(const kernel::Outer& outer, LoopWriter& out);
void write_loops(const kernel::Total& total, LoopWriter& out);
void write_loops(const kernel::SynapseTrace& trace, LoopWriter& out);
void write_loops(const DelayKernel auto& /*delay*/, LoopWriter& /*out*/) {
  bug("a program with delays runs on the CPU");
}
void write_loops(const WindowKernel auto& /*kernel*/, LoopWriter& /*out*/) {
  bug("a GPU is given its windows as views and folds");
}

}  // namespace spiketrace::gpu
