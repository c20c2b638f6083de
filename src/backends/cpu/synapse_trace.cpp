// The traces of a dense matrix. Each slice owns a block of synapses, and takes the samples in
// order. One pass over a sample's traces both reads them and lets them decay. The block's
// injections are then added, as an outer product for each state.

#include "backends/cpu/machine.h"
#include "backends/cpu/product_shape.h"
#include "backends/cpu/routine.h"
#include "backends/cpu/transposed_operand.h"

namespace spiketrace::cpu {
namespace {

template <class T>
class TraceRoutine final : public Routine {
 public:
  TraceRoutine(const kernel::SynapseTrace& kernel, const Setting& setting)
      : kernel_(kernel),
        states_(std::max(std::ssize(kernel.signals), std::ssize(kernel.injections))),
        synapses_(kernel.inputs * kernel.outputs),
        runs_(setting.format(kernel.traces).width / (states_ * synapses_)),
        shape_({RowFormat::Kind::bits, runs_ * kernel.inputs, kernel.inputs},
               runs_ * kernel.outputs) {}

  double work(const Worker& launch) const override {
    const double steps = kernel_.injections.empty() ? 0 : launch.steps;
    return static_cast<double>(launch.samples) * runs_ * states_ * synapses_ * (1 + steps / 16);
  }

  std::int64_t slices(const Worker& launch, int threads) const override {
    return std::min(Routine::slices(launch, threads), most_blocks<T>(shape_));
  }

  void run(Worker& worker, const RowSpan&, const Slice& slice) override {
    const MatrixBlock block = block_of<T>(shape_, slice, worker.steps > 8);
    for (std::int64_t sample = 0; sample < worker.samples; ++sample) {
      for (std::int64_t run = 0; run < runs_; ++run) {
        for_each_part(block.inputs, TransposedOperand<T>::kMaxColumns, [&](Slice::Range inputs) {
          advance(worker, {sample, run, inputs, block.outputs});
        });
      }
    }
  }

 private:
  static constexpr std::int64_t kChunk = TransposedOperand<T>::kMaxRows;

  /// Some of the traces of one sample and run.
  struct Part {
    std::int64_t sample, run;
    Slice::Range inputs, outputs;
  };

  void advance(Worker& worker, const Part& part) const {
    if (!kernel_.signals.empty()) read_and_decay(worker, part);
    if (kernel_.injections.empty()) return;
    for_each_part({0, worker.steps}, kChunk,
                  [&](Slice::Range steps) { inject(worker, part, steps); });
  }

  std::int64_t first_synapse(const Part& part) const {
    return part.inputs.first * shape_.outputs + part.outputs.first;
  }

  T* traces_of(const Worker& worker, const Part& part) const {
    return worker.row<T>(kernel_.traces, part.sample) + part.run * states_ * synapses_ +
           first_synapse(part);
  }

  /// In a row that has an entry for each run and output.
  std::int64_t first_output(const Part& part) const {
    return part.run * shape_.outputs + part.outputs.first;
  }

  void read_and_decay(Worker& worker, const Part& part) const {
    const T** const signals = worker.bounds.reserve<const T*>(states_ + states_ * states_);
    const T** const decays = signals + states_;
    const auto find = [&](Ref ref) { return worker.row<T>(ref, part.sample) + first_output(part); };
    std::ranges::transform(kernel_.signals, signals, find);
    std::ranges::transform(kernel_.decays, decays, find);
    kernels_.read_and_decay({.traces = traces_of(worker, part),
                             .sum = worker.row<T>(kernel_.sum, part.sample) + first_synapse(part),
                             .signals = signals,
                             .decays = kernel_.decays.empty() ? nullptr : decays,
                             .states = states_,
                             .state_stride = synapses_,
                             .rows = part.inputs.count,
                             .row_stride = shape_.outputs,
                             .columns = part.outputs.count,
                             .spare = worker.values.reserve<T>(states_ * kLine / sizeof(T))});
  }

  void inject(Worker& worker, const Part& part, Slice::Range steps) const {
    const RowSpan span{part.sample, steps.first, steps.count, 1};
    const Rows<const Word> bits = worker.rows<const Word>(kernel_.x.bits, span);
    const Rows<const T> values = worker.rows<const T>(kernel_.x.values, span);
    Chunk<T> x_rows;
    for (std::int64_t t = 0; t < steps.count; ++t)
      x_rows[t] = shape_.run_of(kernel_.x, bits[t], values[t], part.run);
    const TransposedOperand<T> x(worker, std::span(x_rows).first(steps.count), part.inputs,
                                 part.outputs.count);
    const bool has_past = !kernel_.signals.empty() || steps.first > 0;
    for (std::int64_t a = 0; a < states_; ++a) {
      const Rows<const T> whole = worker.rows<const T>(kernel_.injections[a], span);
      x.multiply(
          Rows<const T>{whole.data + first_output(part), whole.stride},
          {traces_of(worker, part) + a * synapses_, part.inputs.count, shape_.outputs, has_past});
    }
  }

  const MachineKernels<T>& kernels_ = machine_kernels<T>();
  const kernel::SynapseTrace& kernel_;
  std::int64_t states_, synapses_, runs_;
  ProductShape shape_;
};

}  // namespace

RoutinePtr prepare(const kernel::SynapseTrace& kernel, const Setting& setting) {
  if (kernel.connection) return prepare_sparse(kernel, setting);
  return make_routine<TraceRoutine>(kernel, setting);
}

}  // namespace spiketrace::cpu
