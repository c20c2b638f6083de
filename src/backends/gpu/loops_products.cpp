// The kernels that follow one row's events through a matrix.

#include <algorithm>
#include <bit>

#include "backends/gpu/loops.h"
#include "events/visit.h"

namespace spiketrace::gpu {
namespace {

// As in source/rows.cl and source/sparse.cl.
constexpr std::int64_t kWordsInBlock = 64, kLanesInEvent = 32;
/// Sizes a grid for events that only the device will count.
constexpr std::int64_t kInputsForEachEvent = 32;

Ref list_events(Ref bits, LoopWriter& out) {
  if (out.lists.contains(bits)) return out.lists[bits];
  const std::int64_t inner = out.format(bits).inner, runs = out.format(bits).width / inner;
  const std::int64_t blocks = (words_in(inner) + kWordsInBlock - 1) / kWordsInBlock;
  const Ref counts = blocks > 1 ? out.temporary(4 * runs * blocks) : Ref{},
            list = out.temporary(4 * runs * (inner + 1));
  if (counts)
    out.call("count_blocks", {runs * blocks}, out.words(bits),
             out.words(counts, LoopWriter::kWrite), runs, inner);
  out.call("compact", {runs * words_in(inner)}, out.words(bits), out.words(counts),
           out.words(list, LoopWriter::kWrite), runs, inner, "counters");
  return out.lists[bits] = list;
}

/// The arguments FANOUT.
std::string fanout_arguments(const Fanout& fanout, LoopWriter& out) {
  const std::string offsets = out.pointer("i64", out.layout.add_table(fanout.offsets));
  const std::string ends = out.words(out.layout.add_table(fanout.ends));
  return fmt::format("{}, {}, {}", offsets, ends,
                     out.words(fanout.slots.empty() ? Ref{} : out.layout.add_table(fanout.slots)));
}

/// The arguments GENERATOR.
std::string generator_arguments(const Connection& connection) {
  const Generator& generator = *connection.wiring->generator();
  return fmt::format("{}UL, {:a}f, {}, {}, {}", generator.key,
                     static_cast<double>(gap_scale(generator)), LoopWriter::number(connection.base),
                     LoopWriter::number(connection.spread),
                     int{generator.distribution == Distribution::normal});
}

Extent scatter_size(const Connection& connection) {
  const std::int64_t lanes = connection.wiring->generator() ? 1 : kLanesInEvent;
  return {(connection.inputs() / kInputsForEachEvent + 1) * lanes};
}

/// As many bits as leave room for the most terms that one output can have.
int fixed_point_precision(const Connection& connection) {
  std::uint64_t most = connection.inputs();
  if (!connection.wiring->generator()) {
    std::vector<std::uint32_t> terms(connection.outputs());
    for (const std::uint32_t end : connection.by_input().ends) ++terms[end];
    most = std::ranges::max(terms);
  }
  return 62 - static_cast<int>(std::bit_width(most));
}

void scatter(const kernel::Product& product, LoopWriter& out) {
  const Connection& connection = product.connection;
  const std::int64_t width = out.format(product.out).width;
  const bool counts = !product.x.values && !connection.weighted && connection.spread == 0;
  const Ref list = list_events(product.x.bits, out), sums = out.temporary(8 * width),
            scales = counts ? Ref{} : out.temporary(4 * width);
  out.clear(sums, 8 * width);
  if (scales) out.clear(scales, 4 * width);
  const int precision = fixed_point_precision(connection);
  const auto sum_arguments = [&](const char* pass, LoopWriter::Use use) {
    return fmt::format("{}, {}, {}, {}", pass, out.words(scales, use),
                       out.pointer("u64", sums, use), precision);
  };
  const std::vector passes =
      counts ? std::vector{"COUNT_TERMS"} : std::vector{"FIND_SCALES", "ADD_TERMS"};
  const bool is_generated = connection.wiring->generator().has_value();
  const std::string matrix =
      is_generated ? generator_arguments(connection) : fanout_arguments(connection.by_input(), out);
  for (const char* pass : passes) {
    if (is_generated) {
      out.call("scatter_generated", scatter_size(connection),
               sum_arguments(pass, LoopWriter::kWrite), out.words(list),
               out.reals(product.x.values), width / connection.outputs(), connection.inputs(),
               connection.outputs(), matrix);
    } else {
      out.call("scatter_stored", scatter_size(connection), sum_arguments(pass, LoopWriter::kWrite),
               out.words(list), out.reals(product.matrix), LoopWriter::number(connection.base),
               matrix);
    }
  }
  out.call("collect", {width}, sum_arguments(passes.back(), LoopWriter::kRead),
           out.reals(product.out, LoopWriter::kWriteOwn), width,
           LoopWriter::number(connection.base));
}

}  // namespace

void write_loops(const kernel::Product& product, LoopWriter& out) {
  const Connection& connection = product.connection;
  const std::int64_t inputs = out.format(product.x.bits).inner,
                     runs = out.format(product.x.bits).width / inputs,
                     width = out.format(product.out).width;
  if (!connection) {
    const Ref list = list_events(product.x.bits, out);
    return out.call("event_product", {width}, out.words(list), out.reals(product.x.values),
                    out.reals(product.matrix), out.reals(product.out, LoopWriter::kWriteOwn), runs,
                    inputs, width / runs);
  }
  if (connection.wiring->size() == 0) return out.clear(product.out, width * out.real_bytes());
  const bool is_generated = connection.wiring->generator().has_value();
  if (is_generated ? !connection.transposed : !product.x.values && runs == 1)
    return scatter(product, out);
  // Reals are seldom mostly zero, and a generated matrix cannot be followed from its targets.
  const std::string matrix =
      is_generated ? generator_arguments(connection)
                   : fmt::format("{}, {}, {}", out.reals(product.matrix),
                                 LoopWriter::number(connection.base),
                                 fanout_arguments(connection.flipped().by_input(), out));
  out.call(is_generated ? "gather_generated" : "gather_stored", {width}, out.words(product.x.bits),
           out.reals(product.x.values), out.reals(product.out, LoopWriter::kWriteOwn), runs, inputs,
           width / runs, "counters", matrix);
}

void write_loops(const kernel::Plasticity& plasticity, LoopWriter& out) {
  const Ref list = list_events(plasticity.spikes, out);
  if (plasticity.in != plasticity.out) out.copy(plasticity.in, plasticity.out);
  out.call("update_synapses", scatter_size(plasticity.connection), out.words(list),
           out.reals(plasticity.trace), out.reals(plasticity.out, LoopWriter::kWrite),
           LoopWriter::number(plasticity.low), LoopWriter::number(plasticity.high),
           fanout_arguments(plasticity.connection.by_input(), out));
}

}  // namespace spiketrace::gpu
