#include "backends/gpu/codegen/synapse_sums.h"

#include <algorithm>

#include "events/visit.h"

namespace spiketrace::gpu {
namespace {

void read_traces(const TraceRecursion& recursion, const SynapseGrid& grid, LoopWriter& out) {
  const PartialSums sums(recursion.sum, grid.synapses, grid.synapses, out);
  const std::int64_t states = std::ssize(recursion.signals);
  std::string text;
  for (std::int64_t a = 0; a < states; ++a) {
    text += fmt::format(
        "sum = add_traces(sum, {}, {}, outer, {}, samples, {}, {}, {}, {} + s, output);\n",
        out.rows(recursion.traces), out.rows(recursion.signals[a]), sums.parts(), grid.runs,
        states * grid.synapses, grid.outputs, a * grid.synapses);
  }
  sums.write(grid, fmt::format("samples * {}", grid.runs), {.per_sample = grid.runs}, text);
}

/// In one pass, since the traces are far larger than any cache.
void advance_traces(const TraceRecursion& recursion, const SynapseGrid& grid, LoopWriter& out) {
  const std::int64_t states = std::ssize(recursion.injections);
  const bool has_earlier = !recursion.signals.empty();
  std::string text = grid.locate(out);
  text += fmt::format("REALS traces = row_of({0}, outer / {1}, 0) + outer % {1} * {2} + s;\n",
                      out.rows(recursion.traces, LoopWriter::kWritten), grid.runs,
                      states * grid.synapses);
  for (std::int64_t c = 0; has_earlier && c < states; ++c)
    text += fmt::format("const real e{} = traces[{}];\n", c, c * grid.synapses);
  for (std::int64_t a = 0; a < states; ++a) {
    std::string decayed = "0";
    for (std::int64_t c = 0; has_earlier && c < states; ++c) {
      decayed +=
          fmt::format(" + row_of({0}, outer / {1}, 0)[outer % {1} * {2} + output] * e{3}",
                      out.rows(recursion.decays[a * states + c]), grid.runs, grid.outputs, c);
    }
    text += fmt::format("traces[{}] = {};\n", a * grid.synapses,
                        recursion.inject(decayed, recursion.injections[a]));
  }
  out.add({{.per_sample = grid.runs * grid.synapses}}, text);
}

}  // namespace

SynapseGrid::SynapseGrid(std::int64_t uses, std::int64_t from, std::int64_t to,
                         const Connection& connection, LoopWriter& out)
    : runs(uses),
      inputs(from),
      outputs(to),
      synapses(connection ? connection.wiring->stored() : from * to) {
  if (!connection) return;
  std::vector<std::uint32_t> sources(synapses);
  std::vector<std::uint32_t> targets(synapses);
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

std::string SynapseGrid::locate(LoopWriter& out) const {
  const std::string ends = input_of ? fmt::format("input = {}[s], output = {}[s]",
                                                  out.words(input_of), out.words(output_of))
                                    : fmt::format("input = s / {0}, output = s % {0}", outputs);
  return fmt::format("const i64 outer = i / {0}, s = i % {0}, {1};\n", synapses, ends);
}

PartialSums::PartialSums(Ref sum, std::int64_t width, std::int64_t threads, LoopWriter& out)
    : out_(out), sum_(sum), width_(width) {
  constexpr std::int64_t kEnoughThreads = 1 << 18;
  constexpr std::int64_t kMostParts = 128;
  parts_ = std::clamp<std::int64_t>(kEnoughThreads / threads, 1, kMostParts);
  partial_ = is_direct() ? sum : out.layout.add_piece({parts_ * width * out.real_bytes()});
}

void PartialSums::write(const SynapseGrid& grid, const std::string& pieces, const Extent& usual,
                        const std::string& text) const {
  out_.add(
      {.size = {parts_ * width_},
       .busy = Extent{width_ * usual.fixed, width_ * usual.per_sample, width_ * usual.per_row}},
      fmt::format("{}if (outer >= {}) break;\nreal sum = 0;\n{}{} {} sum;", grid.locate(out_),
                  pieces, text, out_.own(partial_, LoopWriter::kWritten, "real"),
                  is_direct() ? "+=" : "="));
  finish(fmt::format("LEAST({}, {})", parts_, pieces));
}

void PartialSums::finish(const std::string& parts) const {
  if (is_direct()) return;
  out_.each({width_}, "{} += sum_samples(rows_at({}, {}, 0), {}, i);",
            out_.own(sum_, LoopWriter::kWritten), out_.global("char", partial_),
            width_ * out_.real_bytes(), parts);
}

void write_trace_loops(const TraceRecursion& recursion, const SynapseGrid& grid, LoopWriter& out) {
  if (!recursion.signals.empty()) read_traces(recursion, grid, out);
  if (!recursion.injections.empty()) advance_traces(recursion, grid, out);
}

}  // namespace spiketrace::gpu
