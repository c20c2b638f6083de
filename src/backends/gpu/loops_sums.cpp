// The kernels that pass over all the samples of a block.

#include <algorithm>
#include <utility>

#include "backends/gpu/loops.h"
#include "events/visit.h"

namespace spiketrace::gpu {
namespace {

const char* samples_of(Storage rows) { return rows == Storage::shared ? "1" : "samples"; }
const char* steps_of(Storage rows) { return rows == Storage::block ? "steps" : "1"; }

/// A sum over samples, in enough parts to fill a GPU. Their number depends on the width alone, and
/// so do the result's bits.
class PartialSums {
 public:
  PartialSums(Ref sum, std::int64_t width, LoopWriter& out)
      : out_(out),
        sum_(sum),
        width_(width),
        parts_(std::clamp<std::int64_t>(kThreads / width, 1, kMostParts)),
        partial_(parts_ == 1 ? sum : out.layout.add_piece({parts_ * width * out.real_bytes()})) {}

  Extent size() const { return {parts_ * width_}; }
  /// The arguments PARTS.
  std::string arguments() {
    const bool begins = parts_ > 1 && !std::exchange(has_begun_, true);
    return fmt::format("{}, {}, {}", out_.reals(partial_, LoopWriter::kWriteOwn), parts_,
                       int{begins});
  }
  void finish() const {
    if (parts_ == 1) return;
    const std::string parts = fmt::format("rows_at({}, {}, 0)", out_.pointer("char", partial_),
                                          width_ * out_.real_bytes());
    out_.call("add_rows", {width_}, out_.reals(sum_, LoopWriter::kWriteOwn), "1, 0", parts, parts_,
              width_);
  }

 private:
  static constexpr std::int64_t kThreads = 1 << 19, kMostParts = 128;

  LoopWriter& out_;
  Ref sum_;
  std::int64_t width_, parts_;
  Ref partial_;
  bool has_begun_ = false;
};

/// A dense or stored matrix, which each sample applies `runs` times.
struct Matrix {
  Matrix(std::int64_t uses, std::int64_t from, std::int64_t to, const Connection& connection,
         LoopWriter& out)
      : runs(uses),
        inputs(from),
        outputs(to),
        synapses(connection ? connection.wiring->stored() : from * to) {
    if (!connection) return;
    std::vector<std::uint32_t> sources(synapses), targets(synapses);
    for (std::uint32_t i = 0; i < connection.wiring->sources(); ++i) {
      for_each_stored(connection.wiring->by_source(), i, [&](std::uint32_t j, std::int64_t slot) {
        sources[slot] = i;
        targets[slot] = j;
      });
    }
    if (connection.transposed) sources.swap(targets);
    input_of = out.layout.add_table(sources);
    output_of = out.layout.add_table(targets);
  }

  /// The arguments MATRIX.
  std::string arguments(Storage rows, LoopWriter& out) const {
    return fmt::format("{}, {}, {}, {}, {}, {}, {}", samples_of(rows), runs, inputs, outputs,
                       synapses, out.words(input_of), out.words(output_of));
  }

  std::int64_t runs, inputs, outputs, synapses;
  Ref input_of, output_of;
};

Ref transposed(Ref bits, Storage rows, const Matrix& matrix, LoopWriter& out) {
  const std::int64_t width = matrix.runs * matrix.inputs;
  const Ref times =
      out.layout.add_piece({0, 4 * width, rows == Storage::block ? (width + 7) / 8 : 0});
  out.call("transpose_bits", {0, width, rows == Storage::block ? width / 32 : 0}, out.rows(bits),
           out.words(times, LoopWriter::kWrite), steps_of(rows), samples_of(rows), matrix.runs,
           matrix.inputs);
  return times;
}

void decay(const kernel::SynapseTrace& trace, const Matrix& matrix, LoopWriter& out) {
  const std::size_t states = trace.signals.size();
  std::string code = fmt::format(
      "EACH(n, samples * {} * {}) {{\n  const i64 runs = {}, outputs = {}, synapses = {}, states = "
      "{}, use = n / synapses, s = n % synapses;\n"
      "  const WORDS output_of = {};\n  const Rows traces = {};\n",
      matrix.runs, matrix.synapses, matrix.runs, matrix.outputs, matrix.synapses, states,
      out.words(matrix.output_of), out.rows(trace.traces, LoopWriter::kWriteOwn));
  for (std::size_t c = 0; c < states; ++c)
    code += fmt::format("  const real e{0} = TRACE(use, {0}, s);\n", c);
  for (std::size_t a = 0; a < states; ++a) {
    code += fmt::format("  TRACE(use, {}, s) = 0", a);
    for (std::size_t c = 0; c < states; ++c)
      code += fmt::format(" + FACTOR({}, use, OUTPUT_OF(s)) * e{}",
                          out.rows(trace.decays[a * states + c]), c);
    code += ";\n";
  }
  out.add({0, matrix.runs * matrix.synapses}, code + "}");
}

}  // namespace

void write_loops(const kernel::Outer& outer, LoopWriter& out) {
  const RowFormat& x = out.format(outer.x.bits);
  const std::int64_t runs = x.width / x.inner;
  const Matrix matrix(runs, x.inner, out.format(outer.g).width / runs, outer.connection, out);
  const Ref times = transposed(outer.x.bits, outer.rows, matrix, out);
  PartialSums sums(outer.sum, matrix.synapses, out);
  out.call("add_outer", sums.size(), sums.arguments(), out.words(times), out.rows(outer.x.values),
           out.rows(outer.g), steps_of(outer.rows), matrix.arguments(outer.rows, out));
  sums.finish();
}

void write_loops(const kernel::Total& total, LoopWriter& out) {
  const std::int64_t width = out.format(total.sum).width;
  out.call("add_rows", {width}, out.reals(total.sum, LoopWriter::kWriteOwn), "1, 0",
           out.rows(total.in), samples_of(total.rows), width);
}

void write_loops(const kernel::SynapseTrace& trace, LoopWriter& out) {
  const std::size_t states = std::max(trace.signals.size(), trace.injections.size());
  const std::int64_t synapses =
      trace.connection ? trace.connection.wiring->stored() : trace.inputs * trace.outputs;
  const Matrix matrix(out.format(trace.traces).width / synapses / states, trace.inputs,
                      trace.outputs, trace.connection, out);
  if (!trace.signals.empty()) {
    PartialSums sums(trace.sum, synapses, out);
    for (std::size_t a = 0; a < states; ++a)
      out.call("add_traces", sums.size(), sums.arguments(), out.rows(trace.traces), states, a,
               out.rows(trace.signals[a]), matrix.arguments(Storage::block, out));
    sums.finish();
  }
  if (trace.injections.empty()) return;
  const Ref times = transposed(trace.x.bits, Storage::block, matrix, out);
  if (!trace.signals.empty()) decay(trace, matrix, out);
  for (std::size_t a = 0; a < states; ++a) {
    out.call("inject_traces", {0, matrix.runs * synapses},
             out.rows(trace.traces, LoopWriter::kWriteOwn), states, a, int{trace.signals.empty()},
             out.words(times), out.rows(trace.x.values), out.rows(trace.injections[a]), "steps",
             matrix.arguments(Storage::block, out));
  }
}

}  // namespace spiketrace::gpu
