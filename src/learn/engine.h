#pragma once

#include <map>
#include <memory>
#include <utility>

#include "compiler/driver.h"
#include "learn/factored/updates.h"
#include "learn/noise_feed.h"
#include "learn/prefetcher.h"
#include "learn/stream.h"

namespace spiketrace {

/// A task's program on the device, with what a launch needs to know of its ports.
struct CompiledBlock {
  /// Where a port's array comes from.
  struct Binding {
    enum class Source : std::uint8_t { stream, block, supplied, taped, shared, gradient, held };
    Source source = Source::shared;
    PortName name;
    /// For a gradient: its parameter's port.
    PortName parameter{""};
    /// For a held matrix: its index in the plan.
    std::int32_t matrix = -1;
  };

  CompiledBlock(Program program, std::span<const FactoredMatrix> held, Device& device);

  LoadedProgram loaded;
  /// By buffer.
  std::vector<Binding> bindings;
  CarriedPorts carried;
  /// By held matrix, whether the block hands over the values of its input.
  std::vector<bool> has_input_values;
  /// Set if it can descend directly. See direct_descent.h.
  std::optional<std::vector<Bound>> descent_bounds;
  std::uint64_t shared_version = 0;
};

/// A compiled model on its device. It holds the parameters, and runs one block at a time.
class Engine {
 public:
  Engine(Step step, const CompileOptions& options);

  const CompileOptions& options() const { return options_; }
  const std::shared_ptr<const TraceGraph>& analysis() const { return analysis_; }
  const LearningRule& rule() const { return analysis_->rule; }
  /// It lasts as long as the engine, which the analysis need not.
  const Step& model() const { return first_analysis_->step; }
  Device& device() const { return *device_; }
  bool is_on_host() const { return device_->exchange() == nullptr; }
  NoiseFeed& noise() { return noise_; }
  Prefetcher& prefetcher() { return prefetcher_; }

  /// Waits for the device. What it has done since the last time is then in latest_counters.
  void collect_counters();
  const ExecutionTrace& latest_counters() const { return latest_counters_; }
  const ExecutionTrace& total_counters() const { return total_counters_; }

  /// The ports that have steps: what is fed in, and what comes out.
  PortSet& block_ports() { return block_ports_; }
  /// For an optimiser to write, which must then call parameters_changed.
  PortSet& shared_ports() { return shared_ports_; }
  void parameters_changed() { parameter_version_ = ++shared_version_; }
  /// It changes with the parameters, the completion and what is frozen.
  std::uint64_t parameter_version() const { return parameter_version_; }
  NamedTensors parameters();
  /// They must have been checked.
  void set_parameters(const NamedTensors& values);
  /// Refuses an unknown name, a wrong shape or a value that is not finite. `what` names the values.
  void check_like_parameters(const NamedTensors& values, std::string_view what) const;
  /// The parts of that.
  const StepParameter& parameter_shaped(const std::string& path, const Dims& dims,
                                        std::string_view what) const;
  [[noreturn]] void refuse_infinite(const std::string& path, std::string_view what) const;

  /// Verifies what tracing assumed about the batch size, and sets the sizes used as numbers.
  void bind_batch(const Step& step, std::int64_t samples);
  /// Analyses the model again, for these parameters not to learn. No matrix may be held.
  void freeze(std::set<std::string> paths);
  double completion() const { return completion_; }
  void set_completion(double share);
  /// Says whether the next blocks learn.
  void set_training(bool training);
  /// The most steps that one block of this batch may have.
  std::int64_t block_steps(std::int64_t samples, std::int64_t steps, bool differentiates) const;
  bool keeps_traces() const { return analysis_->memory.traces_per_sample > 0; }
  /// The widths of the rule's traces, by port.
  std::map<std::string, std::int64_t> trace_widths() const;

  /// Runs a block whose ports have been fed, adding to `gradients`. The stream is left for the
  /// caller to advance with the program returned. Only the CPU takes `after_sweeps`; see Launch.
  const CompiledBlock& run(const Step& step, const BlockTask& task, std::int64_t steps,
                           Stream& stream, PortSet* gradients, const std::function<void()>& poll,
                           const std::function<void()>& after_sweeps = {});
  /// For a task that prefers listed input, whether its program does take that.
  bool takes_listed_input(const Step& step, const BlockTask& task);
  /// Whether `gradients` may be null, for a block of so many rows to add to the parameters.
  bool can_descend(const Step& step, const BlockTask& task, std::int64_t rows);
  /// Must be called before a step that was run is destroyed.
  void forget_programs();

  // A stream that is updated every few steps *holds* the matrices: see factored/updates.h. While it
  // does, its tasks must be factored, and the ports of the matrices and their traces are stale.

  /// Whether blocks of this size, each a whole update, should be factored.
  bool should_hold(const Step& step, std::int64_t samples, std::int64_t steps);
  bool is_holding() const { return held_ != nullptr; }
  /// Begins to, unless it holds them already, which must then be for this stream and updater.
  void hold(const Step& step, Stream& stream, Updater& updater);
  /// Applies the gradient of the factored block that has just run.
  void update_held(const CompiledBlock& block, const factored::Updates::Block& update,
                   Updater& updater);
  /// Brings the ports up to date, for reading. It changes no later bit.
  void publish();
  /// The same for writing. The matrices are then no longer held.
  void release();
  /// Adds what it takes to go on with the same bits.
  void save_held(NamedTensors& arrays) const;
  void restore_held(const NamedTensors& arrays, Stream& stream, Updater& updater);

 private:
  const UpdatePlan& plan_for(const Step& step);
  CompiledBlock& compile(const Step& step, const BlockTask& task);
  /// Fills a port that the caller does not feed.
  void supply(const std::string& port, Array& rows, const BlockTask& task,
              const Launch& launch) const;

  CompileOptions options_;
  std::shared_ptr<const TraceGraph> first_analysis_, analysis_;
  std::unique_ptr<Device> device_;
  PortSet shared_ports_, block_ports_;
  Prefetcher prefetcher_;
  NoiseFeed noise_;
  ExecutionTrace latest_counters_, total_counters_;
  std::optional<bool> training_;
  double completion_ = 0;
  std::uint64_t shared_version_ = 1;
  std::uint64_t parameter_version_ = 1;
  std::pair<const Step*, std::int64_t> bound_{};
  std::map<std::pair<const Step*, BlockTask>, CompiledBlock> programs_;
  std::map<const Step*, UpdatePlan> plans_;
  std::unique_ptr<factored::Updates> held_;
  /// A step whose plan is known to be that of `held_`.
  const Step* held_for_ = nullptr;
};

}  // namespace spiketrace
