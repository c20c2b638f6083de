// The kernels that pass over all the samples of a block. source/sums.cl has the method.

#include <algorithm>

#include "backends/gpu/codegen/synapse_sums.h"

namespace spiketrace::gpu {
namespace {

const char* samples_of(Storage rows) { return rows == Storage::shared ? "1" : "samples"; }
const char* steps_of(Storage rows) { return rows == Storage::block ? "steps" : "1"; }

/// Each input's events over a block.
class Listing {
 public:
  Listing(const Events& x, Storage rows, std::int64_t samples_in_segment, const SynapseGrid& grid,
          LoopWriter& out)
      : out_(out),
        values_(x.values),
        outputs_(grid.outputs),
        sizes_(fmt::format("{}, {}, {}, {}, {}", samples_in_segment, samples_of(rows),
                           steps_of(rows), grid.runs, grid.inputs)) {
    constexpr std::int64_t kStepsInSegment = 256;
    const std::int64_t width = grid.runs * grid.inputs;
    const bool has_steps = rows == Storage::block;
    const std::int64_t slack = 2 * out.target.tuning.in_flight;
    events_ =
        out.layout.add_piece(has_steps ? Extent{slack, 0, 2 * width} : Extent{slack, 2 * width});
    const std::int64_t counts_per_row = has_steps ? width / kStepsInSegment + 1 : 0;
    counts_ = out.layout.add_piece({0, 4 * width, 4 * counts_per_row});
    out.call("list_by_input",
             {width, width / samples_in_segment, counts_per_row / samples_in_segment},
             str(LoopWriter::kWritten), out.rows(x.bits));
  }

  std::string str(bool writes = false) const {
    return fmt::format("listing_at({}, {}, {})", out_.global("u16", events_, writes),
                       out_.words(counts_, writes), sizes_);
  }

  /// Kernel source for how many there are in all, and for each run of a sample.
  std::string segments() const { return fmt::format("segments_in(listing_at(0, 0, {}))", sizes_); }
  std::string spans() const { return fmt::format("spans_in(listing_at(0, 0, {}))", sizes_); }

  /// Kernel source for `sum` plus the events' x g, over the segments `range`: first, end and
  /// stride.
  std::string add(const std::string& sum, const std::string& range, Ref g) const {
    return fmt::format("add_segments({}, {}, {}, {}, {}, {}, {}, input, output)", sum, str(), range,
                       values_ ? 1 : 0, out_.rows(values_), out_.rows(g), outputs_);
  }

 private:
  LoopWriter& out_;
  Ref values_, events_, counts_;
  std::int64_t outputs_;
  std::string sizes_;
};

void add_outer_in_tiles(const kernel::Outer& outer, const SynapseGrid& grid, LoopWriter& out) {
  const std::int64_t tall = held_in_tile(grid.inputs);
  const std::int64_t wide = held_in_tile(grid.outputs);
  const auto tiles_along = [](std::int64_t size, std::int64_t held) {
    return (size - 1) / (held * Loop::Tiles::kSide) + 1;
  };
  const std::int64_t tiles = tiles_along(grid.inputs, tall) * tiles_along(grid.outputs, wide);
  // A tile's threads have so much to do that half as many fill a GPU.
  const PartialSums sums(outer.sum, grid.synapses, 2 * tiles * Loop::Tiles::kLanes, out);
  out.add({{sums.parts() * tiles}, false, Loop::Tiles{}},
          fmt::format("dense_outer(left, right, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {});",
                      tall, wide, out.rows(outer.x.values), out.rows(outer.g),
                      out.reals(sums.partial(), LoopWriter::kWritten), sums.parts(),
                      sums.is_direct() ? 0 : 1, samples_of(outer.rows), steps_of(outer.rows),
                      grid.runs, grid.inputs, grid.outputs));
  sums.finish(std::to_string(sums.parts()));
}

}  // namespace

void write_loops(const kernel::Outer& outer, LoopWriter& out) {
  constexpr std::int64_t kSamplesInSegment = 8;
  const RowFormat& x = out.format(outer.x.bits);
  const std::int64_t runs = x.width / x.inner;
  const SynapseGrid grid(runs, x.inner, out.format(outer.g).width / runs, outer.connection, out);
  const bool is_large = runs * grid.synapses > out.target.tuning.tile_above;
  if (outer.x.values && !outer.connection && is_large && out.allows_tiles)
    return add_outer_in_tiles(outer, grid, out);
  const Listing listing(outer.x, outer.rows, kSamplesInSegment, grid, out);
  const PartialSums sums(outer.sum, grid.synapses, grid.synapses, out);
  const std::string range = fmt::format("outer, {}, {}", listing.segments(), sums.parts());
  sums.write(grid, listing.segments(), {.per_sample = runs},
             fmt::format("sum = {};\n", listing.add("sum", range, outer.g)));
}

void write_loops(const kernel::Total& total, LoopWriter& out) {
  out.each({out.format(total.sum).width}, "{} += sum_samples({}, {}, i);",
           out.own(total.sum, LoopWriter::kWritten), out.rows(total.in), samples_of(total.rows));
}

void write_loops(const kernel::SynapseTrace& trace, LoopWriter& out) {
  const std::size_t states = std::max(trace.signals.size(), trace.injections.size());
  const std::int64_t synapses =
      trace.connection ? trace.connection.wiring->stored() : trace.inputs * trace.outputs;
  const SynapseGrid grid(out.format(trace.traces).width / synapses / states, trace.inputs,
                         trace.outputs, trace.connection, out);
  std::optional<Listing> listing;
  if (!trace.injections.empty()) listing.emplace(trace.x, Storage::block, 1, grid, out);
  const auto inject = [&](const std::string& earlier, Ref injection) {
    const std::string range = fmt::format("outer * {0}, (outer + 1) * {0}, 1", listing->spans());
    return listing->add(earlier, range, injection);
  };
  write_trace_loops(
      {trace.traces, trace.sum, trace.signals, trace.decays, trace.injections, inject}, grid, out);
}

}  // namespace spiketrace::gpu
