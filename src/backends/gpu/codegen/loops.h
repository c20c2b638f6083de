#pragma once

#include <fmt/core.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "backends/gpu/codegen/layout.h"
#include "backends/gpu/driver.h"
#include "backends/gpu/tuning.h"
#include "base/fail.h"

// Every kind of kernel becomes a few loops with no barrier inside, which mostly call the functions
// of the folder `source`. A loop's text leaves a gap for each operand, since where that lies is
// known only once all the loops have been put into kernels.
namespace spiketrace::gpu {

/// What a program is compiled for.
struct Target {
  /// The size of a work-group that would best have `wanted` threads.
  std::int64_t group_size(std::int64_t wanted) const;

  DriverInfo device;
  Tuning tuning;
  /// If set, the size of every work-group but a tile's.
  std::optional<int> lanes;
  bool is_guarded = false;
};

/// A gap in a loop's text.
struct Operand {
  enum class Form : std::uint8_t {
    own,       ///< entry `i` of this row, which only pass `i` touches; it may be a register
    near,      ///< a pointer to this row, which may be in the work-group's memory
    space,     ///< "global" or "local", as that pointer is
    global,    ///< a pointer to this row in main memory
    rows,      ///< a `Rows` of all samples and steps
    rows_now,  ///< a `Rows` of all samples at this step
  };

  bool may_be_on_chip() const { return form <= Form::space; }

  Form form = Form::global;
  Ref ref;
  bool writes = false;
  std::string type;
};

struct Loop {
  /// A loop of source/tiles.cl. It has barriers inside, and is a kernel by itself.
  struct Tiles {
    static constexpr std::int64_t kSide = 16, kLanes = kSide * kSide;

    /// Its grid has `across` groups for each `tall` of the loop's size.
    std::int64_t tall = 1, across = 1;
  };

  Extent size;
  /// If set, the text is one pass, number `i`. Otherwise it has its own loop.
  bool is_one_pass = true;
  std::optional<Tiles> tiles;
  /// Each operand stands between two pieces.
  std::vector<std::string> pieces;
  std::vector<Operand> operands;
  /// If set, the passes beyond so many are known to have nothing to do.
  std::optional<Extent> busy;
};

/// Whether one of the two must wait for the other, and whether that takes a barrier.
bool depend(const Operand& a, const Operand& b);
bool need_barrier(const Operand& a, const Operand& b);

/// Writes the loops of one stage. Its functions for operands return a mark for the gap.
class LoopWriter {
 public:
  static constexpr bool kWritten = true;

  /// `temporaries` is the storage that the stage's rows have.
  LoopWriter(const Program& program, const Target& given, Layout& placed, Storage temporaries)
      : target(given), layout(placed), program_(program), temporaries_(temporaries) {}

  const RowFormat& format(Ref ref) const { return program_.buffers[ref.buffer].format; }
  /// Whether it is one of the program's, and so has a format.
  bool is_buffer(Ref ref) const { return ref.buffer < std::ssize(program_.buffers); }
  std::int64_t real_bytes() const { return size_of(program_.dtype); }
  Storage temporaries() const { return temporaries_; }
  Ref temporary(std::int64_t bytes) const { return layout.add_rows(temporaries_, bytes); }

  /// See Operand::Form. The type is that of the buffer, and u32 for a temporary.
  std::string own(Ref ref, bool writes = false, const char* type = nullptr);
  std::string near(Ref ref, bool writes = false, const char* type = nullptr);
  /// The name of a function of source/entries.cl, for a near pointer to `ref`.
  std::string in_space(const char* function, Ref ref);
  /// These give a null pointer if there is no `ref`.
  std::string global(const char* type, Ref ref, bool writes = false);
  std::string reals(Ref ref, bool writes = false) { return global("real", ref, writes); }
  std::string words(Ref ref, bool writes = false) { return global("u32", ref, writes); }
  std::string rows(Ref ref, bool writes = false);
  std::string rows_now(Ref ref, bool writes = false);
  std::string number(double value) const;

  /// Adds a loop, given the text of one pass.
  template <class... Arguments>
  void each(const Extent& size, fmt::format_string<Arguments...> pass, Arguments&&... arguments) {
    add({size}, fmt::format(pass, std::forward<Arguments>(arguments)...));
  }
  /// Adds function(lane, lanes, arguments...).
  template <class... Arguments>
  void call(const char* function, const Extent& size, const Arguments&... arguments) {
    add({size, false},
        fmt::format("{}(lane, lanes{});", function, (fmt::format(", {}", arguments) + ...)));
  }
  /// `loop` has no text yet.
  void add(Loop loop, std::string_view text);
  void clear(Ref ref, std::int64_t count, const char* type = nullptr);
  /// One of the two must be a buffer.
  void copy(Ref from, Ref to);

  const Target& target;
  Layout& layout;
  std::vector<Loop> loops;
  /// Whether a large product of reals may be tiled over the stage's rows.
  bool allows_tiles = false;
  /// Each run's list of events, by the bits that it was made from, while those are unchanged.
  std::map<Ref, Ref> lists;

 private:
  const char* type_of(Ref ref) const;
  std::string mark(Operand operand);

  const Program& program_;
  Storage temporaries_;
  std::vector<Operand> marked_;
};

/// The 32-bit words in a run of so many bits.
constexpr std::int64_t words_in(std::int64_t bits) { return (bits + 63) / 64 * 2; }
constexpr std::int64_t rounded_up(std::int64_t count, std::int64_t unit) {
  return (count + unit - 1) / unit * unit;
}
/// How many entries along an axis of this size each thread of a tile holds.
constexpr std::int64_t held_in_tile(std::int64_t size) {
  if (size <= Loop::Tiles::kSide) return 1;
  return size <= 2 * Loop::Tiles::kSide ? 2 : 4;
}

/// For each row of a product of reals with a dense matrix, and 0 for any other kernel.
std::int64_t dense_multiplications(const Program& program, const Kernel& kernel);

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
void write_loops(const kernel::Delay& delay, LoopWriter& out);
void write_loops(const kernel::DelayBack& back, LoopWriter& out);
void write_loops(const kernel::DelaySum& sum, LoopWriter& out);
void write_loops(const kernel::Remember& remember, LoopWriter& out);
void write_loops(const WindowKernel auto& /*kernel*/, LoopWriter& /*out*/) {
  bug("a GPU is given its windows as views and folds");
}

}  // namespace spiketrace::gpu
