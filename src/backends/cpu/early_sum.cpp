#include "backends/cpu/early_sum.h"

#include <cstring>
#include <utility>

#include "backends/cpu/array.h"
#include "events/kernels/kernels.h"

namespace spiketrace::cpu {
namespace {

/// While it lives, a worker finds a buffer elsewhere.
class Redirection {
 public:
  Redirection(Worker& worker, Ref ref, const BufferView& view)
      : view_(worker.views[ref.buffer]), own_(std::exchange(view_, view)) {}
  Redirection(const Redirection&) = delete;
  Redirection& operator=(const Redirection&) = delete;
  ~Redirection() { view_ = own_; }

 private:
  BufferView& view_;
  BufferView own_;
};

/// A matrix for each sample, and their sum.
template <class T>
class SampleSums {
 public:
  SampleSums(std::int64_t entries, MemoryUse& use)
      : entries_(entries), bytes_(round_up(entries * sizeof(T), kLine)), memory_(use) {}

  void reserve(std::int64_t samples) { memory_.reserve(bytes_for(samples, 1, bytes_)); }
  BufferView from(std::int64_t sample) const { return {memory_.data() + sample * bytes_, bytes_}; }
  double work(const Worker& launch) const { return 4.0 * launch.samples * entries_; }

  void add_to(Ref sum, const Worker& worker, const Slice& slice) const {
    const auto [first, count] = slice.of(entries_, kLine / sizeof(T));
    for (std::int64_t sample = 0; sample < worker.samples; ++sample) {
      const T* const own = reinterpret_cast<const T*>(from(sample).data);
      real_kernels<T>().add(own + first, count, worker.row<T>(sum) + first);
    }
  }

 private:
  std::int64_t entries_, bytes_;
  Memory memory_;
};

bool is_worth_doing_early(const kernel::SynapseTrace& kernel, const Launch& launch) {
  // In a shorter block, the rows of all samples are no burden.
  constexpr std::int64_t kLeastSteps = 64;
  return launch.steps >= std::max(kLeastSteps, 2 * kernel.inputs);
}

void run_on_tile(Routine& routine, Worker& worker, std::int64_t samples) {
  const std::int64_t batch = std::exchange(worker.samples, samples);
  routine.run(worker, {}, {});
  worker.samples = batch;
}

/// A matrix's gradient: either `late` makes it in the finish, or that adds up each sample's own.
template <class T>
class EarlyGradient : public EarlySum {
 public:
  bool choose_early(const Launch& launch) override {
    is_early_ = is_worth_it(launch);
    if (is_early_) sums_.reserve(launch.samples);
    return is_early_;
  }

  void sum_tile(Worker& worker, std::int64_t first, std::int64_t samples) override {
    if (!is_early_) return;
    const BufferView own_sums = sums_.from(first);
    const Redirection to_own_sums(worker, sum_, own_sums);
    write_sums(worker, own_sums, samples);
  }

  double work(const Worker& launch) const override {
    return is_early_ ? sums_.work(launch) : late_->work(launch);
  }

  std::int64_t slices(const Worker& launch, int threads) const override {
    return is_early_ ? Routine::slices(launch, threads) : late_->slices(launch, threads);
  }

  void run(Worker& worker, const RowSpan& rows, const Slice& slice) override {
    is_early_ ? sums_.add_to(sum_, worker, slice) : late_->run(worker, rows, slice);
  }

 protected:
  EarlyGradient(Ref sum, std::int64_t entries, RoutinePtr late, MemoryUse& use)
      : sum_(sum), late_(std::move(late)), sums_(entries, use) {}

  virtual bool is_worth_it(const Launch& launch) const = 0;
  /// The worker finds `sums` in place of the gradient.
  virtual void write_sums(Worker& worker, const BufferView& sums, std::int64_t samples) = 0;

  Routine& late() { return *late_; }

 private:
  Ref sum_;
  RoutinePtr late_;
  SampleSums<T> sums_;
  bool is_early_ = false;
};

/// A sample's own gradient is a trace that starts from zero, so a SynapseTrace makes it.
template <class T>
class EarlyOuter final : public EarlyGradient<T> {
 public:
  EarlyOuter(const kernel::Outer& outer, const Setting& setting)
      : EarlyGradient<T>(outer.sum,
                         setting.format(outer.x.bits).width * setting.format(outer.g).width,
                         prepare(outer, setting), setting.memory),
        as_trace_{.traces = outer.sum,
                  .x = outer.x,
                  .injections = {outer.g},
                  .inputs = setting.format(outer.x.bits).width,
                  .outputs = setting.format(outer.g).width},
        early_(prepare(as_trace_, setting)) {}

 private:
  bool is_worth_it(const Launch& launch) const override {
    return is_worth_doing_early(as_trace_, launch);
  }

  void write_sums(Worker& worker, const BufferView& /*sums*/, std::int64_t samples) override {
    run_on_tile(*early_, worker, samples);
  }

  kernel::SynapseTrace as_trace_;
  RoutinePtr early_;
};

/// A convolution has a row for each patch of each step, so it is nearly always worth it.
template <class T>
class EarlyPatchOuter final : public EarlyGradient<T> {
 public:
  EarlyPatchOuter(const kernel::PatchOuter& outer, const Setting& setting)
      : EarlyGradient<T>(outer.sum, setting.format(outer.sum).width, prepare(outer, setting),
                         setting.memory),
        kernel_(outer) {}

 private:
  bool is_worth_it(const Launch& launch) const override {
    const std::int64_t patches = kernel_.x.layout.size() / kernel_.x.inputs;
    return launch.steps * patches >= 2 * kernel_.x.inputs;
  }

  void write_sums(Worker& worker, const BufferView& sums, std::int64_t samples) override {
    std::memset(sums.data, 0, samples * sums.sample_stride);
    run_on_tile(this->late(), worker, samples);
  }

  const kernel::PatchOuter& kernel_;
};

template <class T>
class EarlyTrace final : public EarlySum {
 public:
  EarlyTrace(const kernel::SynapseTrace& trace, const Setting& setting)
      : kernel_(trace),
        memory_(setting.memory),
        routine_(prepare(trace, setting)),
        sums_(trace.inputs * trace.outputs, setting.memory) {}

  bool choose_early(const Launch& launch) override {
    is_early_ = is_worth_doing_early(kernel_, launch);
    if (!is_early_ || !has_past()) return is_early_;
    sums_.reserve(launch.samples);
    traces_ = static_cast<CpuArray*>(launch.ports[kernel_.traces.buffer]);
    if (!spare_ || spare_->shape().samples != traces_->shape().samples) {
      spare_.reset();
      spare_ = std::make_unique<CpuArray>(traces_->shape(), memory_);
    }
    return true;
  }

  void sum_tile(Worker& worker, std::int64_t first, std::int64_t samples) override {
    if (!is_early_) return;
    // Traces that count as zero have nothing to lose.
    if (!has_past()) return run_on_tile(*routine_, worker, samples);
    const BufferView next{spare_->rows().row<std::byte>(first), spare_->rows().sample_stride};
    const BufferView sums = sums_.from(first);
    std::memcpy(next.data, traces_->rows().row<std::byte>(first), samples * next.sample_stride);
    std::memset(sums.data, 0, samples * sums.sample_stride);
    const Redirection to_spare(worker, kernel_.traces, next);
    const Redirection to_own_sums(worker, kernel_.sum, sums);
    run_on_tile(*routine_, worker, samples);
  }

  double work(const Worker& launch) const override {
    if (!is_early_) return routine_->work(launch);
    return has_past() ? sums_.work(launch) : 0;
  }

  std::int64_t slices(const Worker& launch, int threads) const override {
    return is_early_ ? Routine::slices(launch, threads) : routine_->slices(launch, threads);
  }

  void run(Worker& worker, const RowSpan& rows, const Slice& slice) override {
    if (!is_early_) return routine_->run(worker, rows, slice);
    if (!has_past()) return;
    sums_.add_to(kernel_.sum, worker, slice);
    if (slice.index == 0) traces_->swap_rows(*spare_);
  }

 private:
  bool has_past() const { return !kernel_.signals.empty(); }

  const kernel::SynapseTrace& kernel_;
  MemoryUse& memory_;
  RoutinePtr routine_;
  SampleSums<T> sums_;
  bool is_early_ = false;
  CpuArray* traces_ = nullptr;
  std::unique_ptr<CpuArray> spare_;
};

bool is_one_dense_run(const auto& kernel, const Setting& setting) {
  const RowFormat& x = setting.format(kernel.x.bits);
  return !kernel.connection && x.inner == x.width;
}

}  // namespace

std::unique_ptr<EarlySum> EarlySum::make(const Kernel& kernel, const Setting& setting) {
  if (const auto* patches = std::get_if<kernel::PatchOuter>(&kernel))
    return make_routine<EarlyPatchOuter, EarlySum>(*patches, setting);
  const auto* outer = std::get_if<kernel::Outer>(&kernel);
  if (outer != nullptr && outer->rows == Storage::block && is_one_dense_run(*outer, setting))
    return make_routine<EarlyOuter, EarlySum>(*outer, setting);
  const auto* trace = std::get_if<kernel::SynapseTrace>(&kernel);
  if (trace != nullptr && !trace->injections.empty() && is_one_dense_run(*trace, setting))
    return make_routine<EarlyTrace, EarlySum>(*trace, setting);
  return nullptr;
}

}  // namespace spiketrace::cpu
