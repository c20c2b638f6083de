#include "backends/cpu/routine.h"
#include "events/kernels/kernels.h"
#include "spiketrace/base/random.h"

namespace spiketrace::cpu {
namespace {

template <class T>
class NoiseRoutine final : public Routine {
 public:
  NoiseRoutine(const kernel::Noise& kernel, const Setting& setting)
      : kernel_(kernel), width_(setting.format(kernel.out).width) {}

  Slicing slicing() const override { return {width_}; }

  void run(Worker& worker, const RowSpan& rows, const Slice& slice) override {
    const auto [start, count] = slice.of(width_, Slicing::kUnit);
    const Rows<T> keys = worker.rows<T>(kernel_.key, rows), out = worker.rows<T>(kernel_.out, rows);
    for (std::int64_t r = 0; r < rows.count; ++r) {
      const auto half = [&](int which) { return static_cast<std::uint64_t>(keys[r][which]); };
      const std::uint64_t key = Random(half(0) << 32 | half(1)).fork(kernel_.stream).bits();
      for (std::int64_t first = start; first < start + count; first += kDraws) {
        float draws[kDraws];
        kernels_.uniform(key, first, draws);
        std::copy_n(draws, std::min<std::int64_t>(kDraws, width_ - first), out[r] + first);
      }
    }
  }

 private:
  const DrawKernels& kernels_ = draw_kernels();
  const kernel::Noise& kernel_;
  std::int64_t width_;
};

}  // namespace

RoutinePtr prepare(const kernel::Noise& kernel, const Setting& setting) {
  return make_routine<NoiseRoutine>(kernel, setting);
}

}  // namespace spiketrace::cpu
