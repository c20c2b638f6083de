// The kernels that follow one row's events through a matrix.

#include <algorithm>
#include <bit>

#include "backends/gpu/codegen/loops.h"
#include "events/visit.h"

namespace spiketrace::gpu {
namespace {

/// As in source/sparse.cl.
constexpr std::int64_t kLanesInEvent = 32;
/// Sizes a grid for events that only the device will count.
constexpr std::int64_t kInputsForEachEvent = 32;

std::int64_t list_words(std::int64_t inputs, const LoopWriter& out) {
  return inputs + out.target.tuning.in_flight;
}

/// Gives each run a list, as source/entries.cl describes one. A thread takes a word, and counts the
/// events before it: by whole blocks of words, and then within its own block.
Ref list_events(Ref bits, LoopWriter& out) {
  constexpr std::int64_t kWordsInBlock = 64;
  if (out.lists.contains(bits)) return out.lists[bits];
  const std::int64_t inner = out.format(bits).inner;
  const std::int64_t runs = out.format(bits).width / inner;
  const std::int64_t words = words_in(inner);
  const std::int64_t blocks = (words + kWordsInBlock - 1) / kWordsInBlock;
  const std::string count_bits = out.in_space("count_bits", bits);
  std::string earlier_blocks;
  if (blocks > 1) {
    const Ref counts = out.temporary(4 * runs * blocks);
    out.each({runs * blocks},
             "const int first = i % {0} * {1};\n"
             "{2} = {3}({4} + i / {0} * {5}L + first, LEAST({1}, {5} - first));",
             blocks, kWordsInBlock, out.own(counts, LoopWriter::kWritten), count_bits,
             out.near(bits), words);
    earlier_blocks = fmt::format("  for (int b = 0; b < w / {}; ++b) listed += {}[run * {} + b];\n",
                                 kWordsInBlock, out.near(counts), blocks);
  }
  const Ref list = out.temporary(4 * runs * list_words(inner, out));
  out.each({runs * words},
           "const int run = i / {0}, w = i % {0};\n"
           "const u32 word = {1}[i];\n"
           "if (word != 0 || w + 1 == {0}) {{\n"
           "  u32 listed = {2}({1} + i - w % {3}, w % {3});\n{4}"
           "  {5}({6} + run * {7}L, listed, word, 32u * w, w + 1 == {0}, counters);\n}}",
           words, out.near(bits), count_bits, kWordsInBlock, earlier_blocks,
           out.in_space("list_word", list), out.near(list, LoopWriter::kWritten),
           list_words(inner, out));
  return out.lists[bits] = list;
}

/// The sizes of a product with a dense matrix.
struct ProductSizes {
  std::int64_t runs, inputs, outputs;
};

void multiply_in_tiles(const kernel::Product& product, const ProductSizes& sizes, LoopWriter& out) {
  const auto [runs, inputs, outputs] = sizes;
  const bool takes_block = out.temporaries() == Storage::tape;
  const bool takes_samples = out.temporaries() != Storage::shared;
  const std::int64_t tall = takes_block ? 4 : out.target.tuning.step_tile_height;
  const std::int64_t wide = held_in_tile(outputs);
  const std::int64_t columns = wide * Loop::Tiles::kSide;
  Extent rows{.fixed = runs};
  if (takes_samples) rows = takes_block ? Extent{.per_row = runs} : Extent{.per_sample = runs};
  const auto rows_of = [&](Ref ref, bool writes) {
    return takes_block ? out.rows(ref, writes) : out.rows_now(ref, writes);
  };
  out.add(
      {rows, false, Loop::Tiles{tall * Loop::Tiles::kSide, (outputs + columns - 1) / columns}},
      fmt::format("dense_product(left, right, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, counters);",
                  tall, wide, rows_of(product.x.values, false), out.reals(product.matrix),
                  rows_of(product.out, LoopWriter::kWritten), takes_samples ? "samples" : "1",
                  takes_block ? "steps" : "1", runs, inputs, outputs));
}

/// Spikes are followed one by one. Reals are seldom mostly zero, and so are all multiplied.
void multiply_dense(const kernel::Product& product, const ProductSizes& sizes, LoopWriter& out) {
  const auto [runs, inputs, outputs] = sizes;
  const Ref values = product.x.values;
  const bool is_large = runs * inputs * outputs > out.target.tuning.tile_above;
  const bool has_one_matrix = out.layout[product.matrix.buffer].storage == Storage::shared;
  if (values && is_large && has_one_matrix && out.allows_tiles)
    return multiply_in_tiles(product, sizes, out);
  const std::string result = out.own(product.out, LoopWriter::kWritten);
  const std::string column = fmt::format("{} + i % {}", out.reals(product.matrix), outputs);
  if (values) {
    return out.each({runs * outputs},
                    "if (i == 0) COUNT(DENSE_ROWS, {0});\n"
                    "{1} = {2}({3} + i / {4} * {5}L, {6}, {5}, {4});",
                    runs, result, out.in_space("sum_dense", values), out.near(values), outputs,
                    inputs, column);
  }
  const Ref list = list_events(product.x.bits, out);
  out.each({runs * outputs}, "{0} = {1}({2} + i / {3} * {4}L, {5}, {3});", result,
           out.in_space("sum_events", list), out.near(list), outputs, list_words(inputs, out),
           column);
}

/// The arguments FANOUT.
std::string fanout_arguments(const Fanout& fanout, LoopWriter& out) {
  const std::string offsets = out.global("i64", out.layout.add_table(fanout.offsets));
  const std::string ends = out.words(out.layout.add_table(fanout.ends));
  return fmt::format("{}, {}, {}", offsets, ends,
                     out.words(fanout.slots.empty() ? Ref{} : out.layout.add_table(fanout.slots)));
}

/// The arguments GENERATOR.
std::string generator_arguments(const Connection& connection, const LoopWriter& out) {
  const Generator& generator = *connection.wiring->generator();
  return fmt::format("{}UL, {:a}f, {}, {}, {}", generator.key,
                     static_cast<double>(gap_scale(generator)), out.number(connection.base),
                     out.number(connection.spread),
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
  out.clear(sums, width, "u64");
  if (scales) out.clear(scales, width);
  const int precision = fixed_point_precision(connection);
  const auto sum_arguments = [&](const char* pass, bool writes) {
    return fmt::format("{}, {}, {}, {}", pass, out.words(scales, writes),
                       out.global("u64", sums, writes), precision);
  };
  const std::vector passes =
      counts ? std::vector{"COUNT_TERMS"} : std::vector{"FIND_SCALES", "ADD_TERMS"};
  const bool is_generated = connection.wiring->generator().has_value();
  const std::string matrix = is_generated ? generator_arguments(connection, out)
                                          : fanout_arguments(connection.by_input(), out);
  for (const char* pass : passes) {
    if (is_generated) {
      out.call("scatter_generated", scatter_size(connection),
               sum_arguments(pass, LoopWriter::kWritten), out.words(list),
               out.reals(product.x.values), width / connection.outputs(), connection.inputs(),
               connection.outputs(), matrix);
    } else {
      out.call("scatter_stored", scatter_size(connection),
               sum_arguments(pass, LoopWriter::kWritten), out.words(list),
               out.reals(product.matrix), out.number(connection.base), matrix);
    }
  }
  out.call("collect", {width}, sum_arguments(passes.back(), false),
           out.reals(product.out, LoopWriter::kWritten), width, out.number(connection.base));
}

}  // namespace

std::int64_t dense_multiplications(const Program& program, const Kernel& kernel) {
  const auto* product = std::get_if<kernel::Product>(&kernel);
  if (product == nullptr || product->connection || !product->x.values) return 0;
  return program.buffers[product->x.bits.buffer].format.inner *
         program.buffers[product->out.buffer].format.width;
}

void write_loops(const kernel::Product& product, LoopWriter& out) {
  const Connection& connection = product.connection;
  const std::int64_t inputs = out.format(product.x.bits).inner,
                     runs = out.format(product.x.bits).width / inputs,
                     width = out.format(product.out).width;
  if (!connection) return multiply_dense(product, {runs, inputs, width / runs}, out);
  if (connection.wiring->size() == 0) return out.clear(product.out, width);
  const bool is_generated = connection.wiring->generator().has_value();
  if (is_generated ? !connection.transposed : !product.x.values && runs == 1)
    return scatter(product, out);
  // Reals are seldom mostly zero, and a generated matrix cannot be followed from its targets.
  const std::string matrix =
      is_generated
          ? generator_arguments(connection, out)
          : fmt::format("{}, {}, {}", out.reals(product.matrix), out.number(connection.base),
                        fanout_arguments(connection.flipped().by_input(), out));
  out.call(is_generated ? "gather_generated" : "gather_stored", {width}, out.words(product.x.bits),
           out.reals(product.x.values), out.reals(product.out, LoopWriter::kWritten), runs, inputs,
           width / runs, "counters", matrix);
}

void write_loops(const kernel::Plasticity& plasticity, LoopWriter& out) {
  const Ref list = list_events(plasticity.spikes, out);
  if (plasticity.in != plasticity.out) out.copy(plasticity.in, plasticity.out);
  out.call("update_synapses", scatter_size(plasticity.connection), out.words(list),
           out.reals(plasticity.trace), out.reals(plasticity.out, LoopWriter::kWritten),
           out.number(plasticity.low), out.number(plasticity.high),
           fanout_arguments(plasticity.connection.by_input(), out));
}

}  // namespace spiketrace::gpu
