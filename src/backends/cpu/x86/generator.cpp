#include "backends/cpu/x86/generator.h"

#include <algorithm>
#include <array>
#include <set>

#include "backends/cpu/x86/assembler.h"
#include "backends/cpu/x86/code_page.h"
#include "base/fail.h"
#include "hwy/targets.h"

namespace spiketrace::cpu::x86 {
namespace {

/// A call costs nothing beside a wider row, and threads may want to share one.
constexpr std::int64_t kWidestFused = 4096;
/// The code of a longer map would not fit the cache.
constexpr std::size_t kMostTerms = 4096;

/// Those of the instruction set that Highway has chosen for the other kernels, or 0.
int vector_bytes() {
  const auto target = hwy::SupportedAndGeneratedTargets().front();
  if (target == HWY_AVX2) return 32;
  return target <= HWY_AVX3 ? 64 : 0;
}

std::optional<VectorProgram> vector_program_of(const kernel::Map& map, DType dtype) {
  return map.terms.size() > kMostTerms ? std::nullopt : to_vector_program(map, dtype);
}

/// A generated function, and each thread's block for it.
class Function {
 public:
  Function(const Assembler& code, const Setting& setting)
      : page_(code.code()),
        initial_block_(code.block()),
        cursors_(code.cursors().begin(), code.cursors().end()) {
    if (page_.function() == nullptr)
      fail("the system has no executable memory left; set SPIKETRACE_INTERPRET=1 to do without");
    for (int thread = 0; thread < setting.threads; ++thread) blocks_.emplace_back(setting.memory);
  }

  void call(Worker& worker, const RowSpan& rows, const Rounds& rounds, Slice::Range bytes = {}) {
    Memory& memory = blocks_[worker.thread];
    if (memory.size() == 0)
      std::ranges::copy(initial_block_, memory.reserve(std::ssize(initial_block_)));
    std::byte* const block = memory.data();
    const RowSpan second = rounds.rows_of(1, rows);
    for (const auto& [ref, offset] : cursors_) {
      const Rows<std::byte> found = worker.rows<std::byte>(ref, rows);
      const std::byte* const next = worker.row<std::byte>(ref, second.sample, second.step);
      new (block + offset) RowCursor{found.data, found.stride, next - found.data};
    }
    const Counts* const counts =
        new (block) Counts{rounds.count, rows.count, bytes.first, bytes.first + bytes.count};
    page_.function()(block);
    worker.counters.events += counts->events;
  }

 private:
  CodePage page_;
  std::vector<std::byte> initial_block_;
  std::vector<std::pair<Ref, int>> cursors_;
  std::vector<Memory> blocks_;
};

class FusedRoutine final : public Routine {
 public:
  void run(Worker& worker, const RowSpan& rows, const Slice&) override {
    run_rounds(worker, rows, {});
  }

  void run_rounds(Worker& worker, const RowSpan& rows, const Rounds& rounds) override {
    const bool is_plain = worker.has_plain_matrices && for_plain_matrices;
    (is_plain ? for_plain_matrices : for_panels)->call(worker, rows, rounds);
    worker.counters.event_rows += event_products * rows.count * rounds.count;
    worker.counters.dense_rows += dense_products * rows.count * rounds.count;
  }

  std::unique_ptr<Function> for_panels;
  /// Null where there is no product.
  std::unique_ptr<Function> for_plain_matrices;
  std::int64_t event_products = 0;
  std::int64_t dense_products = 0;
};

class SlicedMapRoutine final : public Routine {
 public:
  SlicedMapRoutine(const kernel::Map& map, const Assembler& code, const Setting& setting)
      : function_(code, setting), map_(map), entry_bytes_(size_of(setting.program.dtype)) {}

  double work(const Worker&) const override {
    return static_cast<double>(map_.width) * std::ssize(map_.terms) / 8;
  }

  Slicing slicing() const override { return {map_.width}; }

  void run(Worker& worker, const RowSpan& rows, const Slice& slice) override {
    const auto [first, count] = slice.of(map_.width, Slicing::kUnit);
    if (count == 0) return;
    function_.call(worker, rows, {}, {first * entry_bytes_, count * entry_bytes_});
  }

 private:
  Function function_;
  const kernel::Map& map_;
  std::int64_t entry_bytes_;
};

class X86Generator final : public Generator {
 public:
  X86Generator(const Setting& setting, const Frames& frames);

  bool can_fuse(const Kernel& kernel) const override;
  RoutinePtr fuse(std::span<const Kernel* const> kernels, int direction) const override;
  RoutinePtr slice(const kernel::Map& map) const override;

 private:
  bool is_small(const kernel::Product& product) const;
  void write(Assembler& code, const Kernel& kernel, bool reads_plain_matrices) const;

  Setting setting_;
  const Program& program_;
  const Frames& frames_;
  /// By buffer. The bits of a dense operand are not read, though a product names them.
  std::vector<bool> is_read_;
  /// Those of the sweeps in any order.
  std::set<const kernel::Product*> hoisted_;
};

X86Generator::X86Generator(const Setting& setting, const Frames& frames)
    : setting_(setting),
      program_(setting.program),
      frames_(frames),
      is_read_(program_.buffers.size()) {
  for (std::size_t i = 0; i < is_read_.size(); ++i)
    is_read_[i] = program_.buffers[i].storage <= Storage::block;
  for (const Sweep& sweep : program_.sweeps) {
    for (const Sweep::Carry& carry : sweep.carries) is_read_[carry.buffer] = true;
    for (const Kernel& kernel : sweep.kernels) {
      const auto* product = std::get_if<kernel::Product>(&kernel);
      if (product != nullptr && sweep.order == Sweep::Order::any) hoisted_.insert(product);
      if (product != nullptr && product->x.values && !product->lazy && is_small(*product)) continue;
      for (const KernelOperand& operand : operands_of(kernel)) {
        if (operand.access == Access::read) is_read_[operand.ref.buffer] = true;
      }
    }
  }
}

/// A larger product is better served by products.cpp, which looks at its operand before it chooses
/// between events and dense arithmetic, and takes a large matrix a panel at a time.
bool X86Generator::is_small(const kernel::Product& product) const {
  constexpr std::int64_t kMostDenseInputs = 64;
  const RowFormat& x = program_.buffers[product.x.bits.buffer].format;
  if (product.connection || x.inner != x.width || product.x.is_listed) return false;
  if (product.x.values && x.inner > kMostDenseInputs) return false;
  // Many rows of many spikes are multiplied faster densely, unless the first cache holds the
  // matrix.
  const bool may_go_dense = !product.x.values && hoisted_.contains(&product);
  const std::int64_t most_bytes = may_go_dense ? kFirstCacheBytes : kSecondCacheBytes;
  return program_.buffers[product.out.buffer].format.width <= kWidestFused &&
         row_bytes(program_.buffers[product.matrix.buffer].format, program_.dtype) <= most_bytes;
}

bool X86Generator::can_fuse(const Kernel& kernel) const {
  const auto format = [&](Ref ref) { return program_.buffers[ref.buffer].format; };
  if (const auto* map = std::get_if<kernel::Map>(&kernel))
    return map->width <= kWidestFused && vector_program_of(*map, program_.dtype);
  if (const auto* product = std::get_if<kernel::Product>(&kernel)) return is_small(*product);
  if (const auto* repack = std::get_if<kernel::Repack>(&kernel)) {
    const RowFormat out = format(repack->out);
    return out.kind == RowFormat::Kind::bits && out.inner == out.width && out.width <= kWidestFused;
  }
  // The interpreter sums a longer row by halves.
  constexpr std::int64_t kWidestReduced = 1024;
  const auto* reduce = std::get_if<kernel::Reduce>(&kernel);
  return reduce != nullptr && format(reduce->out).width == 1 &&
         format(reduce->in).width <= kWidestReduced;
}

void X86Generator::write(Assembler& code, const Kernel& kernel, bool reads_plain_matrices) const {
  if (const auto* map = std::get_if<kernel::Map>(&kernel)) {
    write_map(code, *vector_program_of(*map, program_.dtype), map->width, false);
  } else if (const auto* product = std::get_if<kernel::Product>(&kernel)) {
    write_product(code, *product, reads_plain_matrices);
  } else if (const auto* pack = std::get_if<kernel::Repack>(&kernel)) {
    if (is_read_[pack->out.buffer]) write_pack(code, *pack);
  } else {
    write_reduce(code, std::get<kernel::Reduce>(kernel));
  }
}

RoutinePtr X86Generator::fuse(std::span<const Kernel* const> kernels, int direction) const {
  const auto generate = [&](bool reads_plain_matrices) {
    Assembler code(program_, frames_, vector_bytes(), direction);
    code.write_function([&] {
      for (const Kernel* kernel : kernels) write(code, *kernel, reads_plain_matrices);
    });
    return std::make_unique<Function>(code, setting_);
  };

  auto routine = std::make_unique<FusedRoutine>();
  for (const Kernel* kernel : kernels) {
    if (const auto* product = std::get_if<kernel::Product>(kernel))
      ++(product->x.values ? routine->dense_products : routine->event_products);
  }
  routine->for_panels = generate(false);
  if (routine->dense_products + routine->event_products > 0)
    routine->for_plain_matrices = generate(true);
  return routine;
}

RoutinePtr X86Generator::slice(const kernel::Map& map) const {
  const std::optional<VectorProgram> program = vector_program_of(map, program_.dtype);
  if (!program) return nullptr;
  Assembler code(program_, frames_, vector_bytes(), 0);
  code.write_function([&] { write_map(code, *program, map.width, true); });
  return std::make_unique<SlicedMapRoutine>(map, code, setting_);
}

}  // namespace

std::string obstacle() {
  if (vector_bytes() == 0) return "generated code needs AVX2";
  constexpr std::array<std::uint8_t, 1> kReturn{0xc3};
  const bool allows_code = CodePage(kReturn).function() != nullptr;
  return allows_code ? "" : "the system forbids executable memory";
}

std::unique_ptr<Generator> make_generator(const Setting& setting, const Frames& frames) {
  return std::make_unique<X86Generator>(setting, frames);
}

}  // namespace spiketrace::cpu::x86
