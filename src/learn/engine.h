#pragma once

#include <map>
#include <memory>
#include <utility>

#include "compiler/driver.h"
#include "learn/noise_feed.h"
#include "learn/prefetcher.h"
#include "learn/stream.h"

namespace spiketrace {

/// A compiled model on its device. It holds the parameters, and runs one block at a time.
class Engine {
 public:
  Engine(Step step, const CompileOptions& options);

  const CompileOptions& options() const { return options_; }
  const std::shared_ptr<const TraceGraph>& analysis() const { return analysis_; }
  const LearningRule& rule() const { return analysis_->rule; }
  const Step& model() const { return analysis_->step; }
  Device& device() { return *device_; }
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
  void parameters_changed() { ++shared_version_; }
  NamedTensors parameters() const;
  void set_parameters(const NamedTensors& values);
  /// Refuses an unknown name, a wrong shape or a value that is not finite. `what` names the values.
  void check_like_parameters(const NamedTensors& values, std::string_view what) const;

  /// Verifies what tracing assumed about the batch size, and sets the sizes used as numbers.
  void bind_batch(const Step& step, std::int64_t samples);
  /// Says whether the next blocks learn.
  void set_training(bool training);
  /// The most steps that one block of this batch may have.
  std::int64_t block_steps(std::int64_t samples, std::int64_t steps, bool differentiates) const;
  /// The widths of the rule's traces, by port.
  std::map<std::string, std::int64_t> trace_widths() const;

  /// Runs a block whose ports have been fed, adding to `gradients`. The stream is left for the
  /// caller to advance with the program returned. Only the CPU takes `after_sweeps`; see Launch.
  const Program& run(const Step& step, const BlockTask& task, std::int64_t steps, Stream& stream,
                     PortSet* gradients, const std::function<void()>& poll,
                     const std::function<void()>& after_sweeps = {});
  /// Whether `gradients` may be null, for the block to add to the parameters themselves.
  bool can_descend(const Step& step, const BlockTask& task);
  /// Must be called before a step that was run is destroyed.
  void forget_programs();

 private:
  struct Compiled {
    Compiled(Program program, Device& device);

    LoadedProgram loaded;
    /// Set if it can descend directly. See direct_descent.h.
    std::optional<std::vector<Bound>> descent_bounds;
    std::uint64_t shared_version = 0;
  };

  Compiled& compile(const Step& step, const BlockTask& task);
  /// Fills a port that the caller does not feed. It leaves any other alone.
  void supply(const std::string& port, Array& rows, const BlockTask& task,
              const Launch& launch) const;

  CompileOptions options_;
  std::shared_ptr<const TraceGraph> analysis_;
  std::unique_ptr<Device> device_;
  PortSet shared_ports_, block_ports_;
  Prefetcher prefetcher_;
  NoiseFeed noise_;
  ExecutionTrace latest_counters_, total_counters_;
  std::optional<bool> training_;
  std::uint64_t shared_version_ = 1;
  std::pair<const Step*, std::int64_t> bound_{};
  std::map<std::pair<const Step*, BlockTask>, Compiled> programs_;
};

}  // namespace spiketrace
