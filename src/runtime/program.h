#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/opcode.h"
#include "base/strided.h"
#include "events/wiring.h"

// What a device runs. It speaks of buffers and a few kinds of kernel, never of models or rules.
//
// A *row* is one value of one sample at one step, as a flat array, and a *buffer* holds all the
// rows of one value. A *port* is a buffer whose memory the caller supplies by name: an input, an
// output, a parameter or a state. A *launch* runs a program once, on a *block* of consecutive steps
// of a batch of samples. A *sweep* is one loop over that block's steps.
namespace spiketrace {

/// How one row is held. A product treats a row as one or more *runs* of `inner` entries, each of
/// which it multiplies by the same matrix: a convolution has a run for each position.
struct RowFormat {
  enum class Kind : std::uint8_t {
    reals,
    bits,    ///< one bit an entry, in 64-bit words; each run of `inner` begins a new word
    panels,  ///< a matrix of `inner` rows, in whatever layout suits the device's products
  };
  Kind kind = Kind::reals;
  std::int64_t width = 1;
  std::int64_t inner = 0;

  bool operator==(const RowFormat&) const = default;
};

/// Which rows a buffer has, and so how long they must live.
enum class Storage : std::uint8_t {
  shared,   ///< one row
  sample,   ///< one for each sample
  block,    ///< one for each sample and step, kept to the end of the launch
  tape,     ///< the same, kept only to the end of that sample's sweeps
  scratch,  ///< one for each sample, kept only within one sweep
  rolling,  ///< two for each sample: a recurrence's value before and after the step
};

struct Buffer {
  RowFormat format;
  Storage storage = Storage::shared;
  /// Not empty where the caller supplies the array.
  std::string port;
  /// The float64 values of a constant: `width` of them, or one to repeat.
  std::optional<Tensor> values;
};

/// At step t, row t + shift of a buffer. A recurrence has one row more than there are steps.
struct Ref {
  std::int32_t buffer = -1;
  std::int32_t shift = 0;

  explicit operator bool() const { return buffer >= 0; }
  auto operator<=>(const Ref&) const = default;
};

/// The left operand of a product: which entries are non-zero, and their values unless all are 1.
struct Events {
  Ref bits;
  Ref values;
  /// If set, a row of `values` begins with those of the non-zero entries, in order, and the rest of
  /// it means nothing. Only the CPU is given this, and only for one run and a dense matrix.
  bool is_listed = false;
};

/// An input at any step: the block's own rows, and before them those of `past`, whose row r is that
/// of r + 1 steps before the block. Lags are taken to the nearest that `past` has room for.
struct DelayLine {
  Ref x, past;
};

/// The weights [i][j] of what is as old as a synapse's lag, and of what is one step older.
struct DelayTaps {
  Ref near, far;
};

/// The view `layout` of some events, in runs of `inputs`, which is never made. It has fewer than
/// 2^32 entries, and so have the result and the matrix that it goes with.
struct Patches {
  Events events;
  Strided layout;
  std::int64_t inputs = 0;
};

namespace kernel {

/// A fused position-by-position program. It reads everything before it overwrites anything.
struct Map {
  struct Term {
    enum class Kind : std::uint8_t { load, splat, literal, compute };
    Kind kind = Kind::literal;
    /// What to load; for a splat, a row of width 1.
    Ref source;
    double number = 0;
    Opcode opcode = Opcode::copy;
    /// Earlier terms.
    std::array<std::int32_t, 3> operands{};
    /// Where to store a computed term, if anywhere.
    Ref destination;
  };
  std::int64_t width = 0;
  std::vector<Term> terms;
};

/// out[i] = in[layout(i)]
struct Gather {
  Ref in, out;
  Strided layout;
};

/// out[layout(i)] = opcode(out[layout(i)], in[i]), starting from the opcode's identity.
struct Reduce {
  Ref in, out;
  Strided layout;
  Opcode opcode = Opcode::add;
};

/// Copies between two formats of row.
struct Repack {
  Ref in, out;
};

/// out = x matrix, for each run of x. The device chooses between events and dense arithmetic.
struct Product {
  Events x;
  /// In panels; or with a connection, its weights if it has any.
  Ref matrix, out;
  Connection connection;
  /// If set, the matrix's rows may be out of date, and it has this number in Launch::catch_up.
  std::optional<std::int32_t> lazy;
};

/// sum += the outer product of x and g, over every run of every row.
struct Outer {
  Events x;
  Ref g, sum;
  /// Whether the rows are shared, per sample, or per sample and step.
  Storage rows = Storage::block;
  /// If set, the sum has only its synapses.
  Connection connection;
};

/// Product and Outer for the patches of a convolution, with a plain matrix and a row for each step.
struct PatchProduct {
  Patches x;
  Ref matrix, out;
};
struct PatchOuter {
  Patches x;
  Ref g, sum;
};

/// out = Reduce(g matrix, layout), for a sparse g: a convolution's gradient for its input. The
/// layout is made of pieces of adjacent numbers, and so is each row of the matrix, where zeros fill
/// each piece up to a multiple of kPadding.
struct PatchBack {
  static constexpr std::int64_t kPadding = 16;
  static std::int64_t padded(std::int64_t piece) {
    return (piece + kPadding - 1) / kPadding * kPadding;
  }

  Events g;
  Ref matrix, out;
  Strided layout;
  std::int64_t piece = 0;
};

/// out[i] = opcode(in[layout(i) + spacing], in[layout(i)]), for maximum or greater: max pooling by
/// pairs, and which of each pair won. The layout's last axis is adjacent numbers. A comparison
/// gives bits, in runs of that axis.
struct Pool {
  Ref in, out;
  Strided layout;
  std::int64_t spacing = 0;
  Opcode opcode = Opcode::maximum;
};

/// Its gradient, for pairs that do not overlap: in[i] goes to out[layout(i)], or `spacing` further
/// on where that comparison, `choice`, holds. All else is 0.
struct Unpool {
  Ref in, choice, out;
  Strided layout;
  std::int64_t spacing = 0;
};

/// out = the sum of Reduce over the pieces, each `spacing` further on than the one before. It is
/// the gradient of any other pooling by slices.
struct Interleave {
  std::vector<Ref> pieces;
  Ref out;
  Strided layout;
  std::int64_t spacing = 0;
};

/// sum += in, over every row.
struct Total {
  Ref in, sum;
  Storage rows = Storage::sample;
};

/// Reads or advances eligibility traces e[run][a][i][j], of which each sample has its own:
///
///   sum[i][j] += signals[a][j] e[a][i][j]
///   e[a][i][j] = decays[a S + c][j] e[c][i][j] + x_t[i] injections_t[a][j]
///
/// summed over repeated indices and over steps t. With no signals the traces on entry count as
/// zero; with no injections they are left alone.
struct SynapseTrace {
  Ref traces, sum;
  Events x;
  std::vector<Ref> signals, decays, injections;
  std::int64_t inputs = 0;
  std::int64_t outputs = 0;
  /// If set, (i, j) runs only over its synapses.
  Connection connection;
};

/// out = in, with trace[j] added to each synapse (i, j) of an active i, within the bounds. `trace`
/// is the decaying record of j's spikes that STDP uses. `in` and `out` may be one row.
struct Plasticity {
  Ref in, spikes, trace, out;
  Connection connection;
  double low = 0, high = 0;
};

/// Makes a row of bits from pieces of others. What no piece covers is 0.
struct Splice {
  struct Piece {
    Ref in;
    std::int64_t from = 0, to = 0, count = 0;
  };
  std::vector<Piece> pieces;
  Ref out;
};

/// Uniform draws on [0, 1), which depend on a row's key and on `stream`.
struct Noise {
  Ref key, out;
  std::int64_t stream = 0;
};

/// out_t[j] = the sum over i of near[i][j] x_s[i] + far[i][j] x_{s - 1}[i], at s = t - lags[i][j].
/// With no taps, out_t[i] = x_{t - lags[i]}[i].
struct Delay {
  DelayLine line;
  Ref lags;
  DelayTaps taps;
  Ref out;
};

/// The transpose of Delay, within each window: it takes g from the later steps that x reaches.
struct DelayBack {
  Ref g;
  /// If set, a step past the end of its window goes round to the start. In a sample's first window
  /// it does so only where this is not 0.
  Ref started;
  Ref lags;
  DelayTaps taps;
  Ref out;
  /// 0 for the whole block.
  std::int64_t window = 0;
};

/// SynapseTrace for the taps of a Delay, each of which has its own delayed input as x. With no
/// traces, it adds the one injection's outer product to the sum instead.
struct DelaySum {
  DelayLine line;
  Ref lags, traces, sum;
  std::vector<Ref> signals, decays, injections;
};

/// out = the past that the next block begins with.
struct Remember {
  DelayLine line;
  Ref out;
};

}  // namespace kernel

using Kernel =
    std::variant<kernel::Map, kernel::Gather, kernel::Reduce, kernel::Repack, kernel::Product,
                 kernel::Outer, kernel::Total, kernel::SynapseTrace, kernel::Plasticity,
                 kernel::Splice, kernel::Noise, kernel::Delay, kernel::DelayBack, kernel::DelaySum,
                 kernel::Remember, kernel::PatchProduct, kernel::PatchOuter, kernel::PatchBack,
                 kernel::Pool, kernel::Unpool, kernel::Interleave>;

template <class Kind>
concept DelayKernel = std::same_as<Kind, kernel::Delay> || std::same_as<Kind, kernel::DelayBack> ||
                      std::same_as<Kind, kernel::DelaySum> || std::same_as<Kind, kernel::Remember>;

/// Only the CPU is given these: see BlockTask::has_window_kernels.
template <class Kind>
concept WindowKernel =
    std::same_as<Kind, kernel::PatchProduct> || std::same_as<Kind, kernel::PatchOuter> ||
    std::same_as<Kind, kernel::PatchBack> || std::same_as<Kind, kernel::Pool> ||
    std::same_as<Kind, kernel::Unpool> || std::same_as<Kind, kernel::Interleave>;

enum class Access : std::uint8_t {
  read,
  written,
  accumulated,  ///< added to, so that it must hold zeros or an earlier sum
};

struct KernelOperand {
  std::string_view name;
  Ref ref;
  Access access = Access::read;
};

/// The rows that a kernel uses. One that it both reads and writes is listed twice.
std::vector<KernelOperand> operands_of(Kernel kernel);

/// Calls `visit(ref, written)` on each of those, and lets it change them. A sum counts as written.
void for_each_ref(Kernel& kernel, const std::function<void(Ref&, bool)>& visit);

/// Kernels that run on each sample by itself.
struct Sweep {
  enum class Order : std::uint8_t {
    any,       ///< steps do not depend on one another
    forward,   ///< all kernels on the first step, then all on the next
    backward,  ///< the same, from the last step
    once,      ///< on rows that have no steps
    whole,     ///< each kernel takes all the steps at once, since it reads across them
  };
  /// Copies a recurrence's value in before the sweep, and out after it.
  struct Carry {
    std::int32_t buffer = -1;
    Ref initial, last;
  };
  Order order = Order::any;
  std::vector<Carry> carries;
  std::vector<Kernel> kernels;
};

/// The work for one block of steps.
struct Program {
  DType dtype = DType::float32;
  std::vector<Buffer> buffers;
  /// Depends on shared ports alone, and so is repeated only when they change.
  std::vector<Kernel> setup;
  std::vector<Sweep> sweeps;
  /// Sums over samples, and what follows from the sums.
  std::vector<Kernel> finish;
};

/// The sums that must be zeros before `kernels` run. A sum that is a port is the caller's to clear.
std::vector<Ref> sums_to_clear(const Program& program, const std::vector<Kernel>& kernels);

/// The bytes of one row, before any padding that a device adds.
std::int64_t row_bytes(const RowFormat& format, DType dtype);

std::string_view to_string(Sweep::Order order);
/// Each kernel is followed by a count of its operations.
std::string to_string(const Program& program);

}  // namespace spiketrace
