#include "backends/cpu/routine.h"
#include "events/kernels/kernels.h"

namespace spiketrace::cpu {
namespace {

/// Sets bits `to`, `to` + 1, ... of `out`, which are clear, from those at `from` in `in`.
void copy_bits(const Word* in, std::uint64_t from, Word* out, std::uint64_t to,
               std::uint64_t count) {
  constexpr std::uint64_t kBits = kWordBits;
  const auto copy_within_word = [&](std::uint64_t size) {
    if (size == 0) return;
    Word piece = in[from / kBits] >> from % kBits;
    if (from % kBits + size > kBits) piece |= in[from / kBits + 1] << (kBits - from % kBits);
    out[to / kBits] |= (piece & ((Word{1} << size) - 1)) << to % kBits;
    from += size;
    to += size;
    count -= size;
  };
  copy_within_word(std::min(count, -to % kBits));
  const std::uint64_t words = count / kBits, shift = from % kBits;
  const Word* const source = in + from / kBits;
  Word* const destination = out + to / kBits;
  if (shift == 0) std::copy_n(source, words, destination);
  for (std::uint64_t w = 0; shift > 0 && w < words; ++w)
    destination[w] = source[w] >> shift | source[w + 1] << (kBits - shift);
  from += words * kBits;
  to += words * kBits;
  copy_within_word(count % kBits);
}

class SpliceRoutine final : public Routine {
 public:
  SpliceRoutine(const kernel::Splice& kernel, const Setting& setting)
      : kernel_(kernel), words_(words_for(setting.format(kernel.out).width)) {}

  void run(Worker& worker, const RowSpan& rows, const Slice&) override {
    const Rows<Word> out = worker.rows<Word>(kernel_.out, rows);
    for (std::int64_t r = 0; r < rows.count; ++r) {
      std::fill_n(out[r], words_, 0);
      for (const auto& [in, from, to, count] : kernel_.pieces)
        copy_bits(worker.rows<Word>(in, rows)[r], from, out[r], to, count);
    }
  }

 private:
  const kernel::Splice& kernel_;
  std::int64_t words_;
};

}  // namespace

RoutinePtr prepare(const kernel::Splice& kernel, const Setting& setting) {
  return std::make_unique<SpliceRoutine>(kernel, setting);
}

}  // namespace spiketrace::cpu
