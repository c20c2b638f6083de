// The kernels of pooling, and of its gradient.

#include <cstring>
#include <utility>

#include "backends/cpu/routine.h"
#include "backends/cpu/run_groups.h"

namespace spiketrace::cpu {
namespace {

/// Each run of the layout begins a new word of the choices. This is a word's worth of some runs.
struct ChoiceBlock {
  std::int64_t index, address;
  std::int64_t word, word_stride;
  Runs runs;
};

std::vector<ChoiceBlock> choice_blocks(const Strided& layout, bool is_gradient) {
  const RunGroups groups(layout, is_gradient);
  const std::int64_t length = groups.runs.length;
  const auto word_of = [&](std::int64_t index) { return index / length * words_for(length); };
  const std::int64_t stride = word_of(is_gradient ? groups.runs.in_stride : groups.runs.out_stride);
  std::vector<ChoiceBlock> blocks;
  for (const auto& [index, address] : groups.starts) {
    for (std::int64_t j = 0; j < length; j += kWordBits) {
      blocks.push_back(
          {index + j, address + j, word_of(index) + j / kWordBits, stride, groups.runs});
      blocks.back().runs.length = std::min(kWordBits, length - j);
    }
  }
  return blocks;
}

template <class T>
class MaximumRoutine final : public Routine {
 public:
  MaximumRoutine(const kernel::Pool& kernel, const Setting&)
      : kernel_(kernel), groups_(kernel.layout, false) {}

  void run(Worker& worker, const RowSpan& rows, const Slice&) override {
    const Rows<T> in = worker.rows<T>(kernel_.in, rows);
    const Rows<T> out = worker.rows<T>(kernel_.out, rows);
    for (std::int64_t r = 0; r < rows.count; ++r) {
      for (const auto& [index, address] : groups_.starts)
        kernels_.maximum_of_pairs(in[r] + address, kernel_.spacing, out[r] + index, groups_.runs);
    }
  }

 private:
  const MachineKernels<T>& kernels_ = machine_kernels<T>();
  const kernel::Pool& kernel_;
  RunGroups groups_;
};

template <class T>
class ChoiceRoutine final : public Routine {
 public:
  ChoiceRoutine(const kernel::Pool& kernel, const Setting&)
      : kernel_(kernel), blocks_(choice_blocks(kernel.layout, false)) {
    for (ChoiceBlock& block : blocks_) block.runs.out_stride = block.word_stride;
  }

  void run(Worker& worker, const RowSpan& rows, const Slice&) override {
    const Rows<T> in = worker.rows<T>(kernel_.in, rows);
    const Rows<Word> out = worker.rows<Word>(kernel_.out, rows);
    for (std::int64_t r = 0; r < rows.count; ++r) {
      for (const ChoiceBlock& at : blocks_)
        kernels_.compare_pairs(in[r] + at.address, kernel_.spacing, out[r] + at.word, at.runs);
    }
  }

 private:
  const MachineKernels<T>& kernels_ = machine_kernels<T>();
  const kernel::Pool& kernel_;
  std::vector<ChoiceBlock> blocks_;
};

template <class T>
class UnpoolRoutine final : public Routine {
 public:
  UnpoolRoutine(const kernel::Unpool& kernel, const Setting& setting)
      : kernel_(kernel),
        width_(setting.format(kernel.out).width),
        blocks_(choice_blocks(kernel.layout, true)) {}

  void run(Worker& worker, const RowSpan& rows, const Slice&) override {
    const Rows<T> in = worker.rows<T>(kernel_.in, rows);
    const Rows<Word> choices = worker.rows<Word>(kernel_.choice, rows);
    const Rows<T> out = worker.rows<T>(kernel_.out, rows);
    const bool has_gaps = 2 * kernel_.layout.size() < width_;
    for (std::int64_t r = 0; r < rows.count; ++r) {
      if (has_gaps) std::memset(out[r], 0, width_ * sizeof(T));
      for (const ChoiceBlock& at : blocks_) {
        kernels_.unpool(in[r] + at.index, choices[r] + at.word, at.word_stride, out[r] + at.address,
                        kernel_.spacing, at.runs);
      }
    }
  }

 private:
  const MachineKernels<T>& kernels_ = machine_kernels<T>();
  const kernel::Unpool& kernel_;
  std::int64_t width_;
  std::vector<ChoiceBlock> blocks_;
};

template <class T>
class InterleaveRoutine final : public Routine {
 public:
  InterleaveRoutine(const kernel::Interleave& kernel, const Setting& setting)
      : kernel_(kernel), width_(setting.format(kernel.out).width), groups_(kernel.layout, true) {
    std::vector<std::uint8_t> is_written(width_);
    for (std::int64_t k = 0; k < std::ssize(kernel.pieces); ++k) {
      kernel.layout.for_each([&](std::int64_t, std::int64_t address) {
        overlaps_ |= std::exchange(is_written[address + k * kernel.spacing], 1) != 0;
      });
    }
    has_gaps_ = std::ranges::count(is_written, 0) > 0;
  }

  void run(Worker& worker, const RowSpan& rows, const Slice&) override {
    for (std::int64_t r = 0; r < rows.count; ++r) {
      T* const out = worker.rows<T>(kernel_.out, rows)[r];
      if (overlaps_ || has_gaps_ || groups_.starts.empty()) std::memset(out, 0, width_ * sizeof(T));
      for (std::int64_t k = 0; k < std::ssize(kernel_.pieces); ++k)
        place(worker.rows<T>(kernel_.pieces[k], rows)[r], out + k * kernel_.spacing);
    }
  }

 private:
  void place(const T* piece, T* out) const {
    const auto move = overlaps_ ? kernels_.add_runs : kernels_.copy_runs;
    for (const auto& [index, address] : groups_.starts)
      move(piece + index, out + address, groups_.runs);
    if (!groups_.starts.empty()) return;
    kernel_.layout.for_each(
        [&](std::int64_t index, std::int64_t address) { out[address] += piece[index]; });
  }

  const MachineKernels<T>& kernels_ = machine_kernels<T>();
  const kernel::Interleave& kernel_;
  std::int64_t width_;
  RunGroups groups_;
  bool overlaps_ = false;
  bool has_gaps_ = false;
};

}  // namespace

RoutinePtr prepare(const kernel::Pool& kernel, const Setting& setting) {
  if (kernel.opcode == Opcode::maximum) return make_routine<MaximumRoutine>(kernel, setting);
  return make_routine<ChoiceRoutine>(kernel, setting);
}

RoutinePtr prepare(const kernel::Unpool& kernel, const Setting& setting) {
  return make_routine<UnpoolRoutine>(kernel, setting);
}

RoutinePtr prepare(const kernel::Interleave& kernel, const Setting& setting) {
  return make_routine<InterleaveRoutine>(kernel, setting);
}

}  // namespace spiketrace::cpu
