#pragma once

#include <array>
#include <map>
#include <optional>

#include "learn/port_set.h"
#include "learn/update_graph.h"
#include "spiketrace/learn/learner.h"

namespace spiketrace {

/// An optimiser at work: its moments, the gradient gathered since its last update, and the programs
/// that apply it on the device.
class Updater {
 public:
  /// `parameters` holds their ports. It and `step` must outlive the updater.
  Updater(const Optimizer& settings, const Step& step, PortSet& parameters, Device& device);

  const Optimizer& settings() const { return settings_; }
  OwnSettings settings_for(const std::string& path) const {
    return {settings_, step_.parameter(path)};
  }
  /// Takes these settings if they differ only in the learning rate, and says whether it did.
  bool adopt(const Optimizer& settings);
  /// Takes over the moments and the gathered gradient of an optimiser of the same name.
  void continue_from(const Updater& earlier);

  /// Where blocks add their gradients.
  PortSet& gradients() { return gradients_; }
  const PortSet& moments() const { return moments_; }
  std::int64_t steps_gathered() const { return steps_gathered_; }
  /// Whether the next update would only subtract the learning rate times the next gradient.
  bool is_plain_descent() const;
  /// Notes a block that has added its gradient, with the sum of its mask.
  void gather(std::int64_t steps, double weight);
  /// Adds what the other processes have gathered.
  void join(const SumAcross& sum_across);
  /// Applies what has been gathered, unless all of it was masked. Refuses a gradient that is not
  /// finite, and then changes no parameter.
  void update(Reduction reduction, double rate_scale);
  /// An update in which the caller has the gradients of the parameters at `others`, whose squares
  /// add up to `squares`. It applies its own part, and returns the numbers for the caller's. If the
  /// gradient's norm is not finite, it changes nothing, and returns nothing.
  std::optional<UpdateNumbers> update_beside(const std::vector<std::string>& others, double squares,
                                             double weight, Reduction reduction, double rate_scale);
  void discard();

  /// Under names that begin with "optimizer".
  void save(NamedTensors& arrays) const;
  void restore(const NamedTensors& arrays);
  /// The same, with zeros for what `arrays` lacks.
  void restore_known(NamedTensors arrays);

 private:
  /// A program, with the array for each of its buffers that is a port.
  struct BoundProgram {
    BoundProgram(BlockGraph graph, Updater& updater);
    void run();

    LoadedProgram loaded;
    std::vector<Array*> arrays;
  };
  /// Those for some of the parameters.
  struct Programs {
    Programs(const std::vector<StepParameter>& parameters, Updater& updater);

    BoundProgram norm, update;
    /// The gradients that `update` does not clear.
    std::vector<Array*> to_clear;
  };

  Array& array_for(const Buffer& port);
  /// Null if no parameter is left.
  Programs* programs_without(const std::vector<std::string>& paths);
  double squared_norm(BoundProgram& program);
  /// `norm` is that of the gradient as it was gathered.
  UpdateNumbers apply(Programs* programs, double norm, double weight, Reduction reduction,
                      double rate_scale);

  Optimizer settings_;
  PortSet& parameters_;
  PortSet gradients_, moments_, numbers_;
  const Step& step_;
  /// Those that are not frozen.
  std::vector<StepParameter> trained_;
  bool treats_all_alike_ = true;
  /// A rule with a synthesiser has a gradient even where all of the loss is masked.
  bool learns_without_loss_;
  PortName squared_norm_{ports::kSquaredNorm};
  PortName rate_scale_{ports::kRateScale};
  PortName statistic_scale_{ports::kStatisticScale};
  std::array<PortName, 4> number_ports_{ports::kGradientScale, ports::kRate, ports::kMeanCorrection,
                                        ports::kDeviationCorrection};
  /// By the paths that they leave out.
  std::map<std::vector<std::string>, std::unique_ptr<Programs>> programs_;
  std::int64_t updates_ = 0;
  std::int64_t steps_gathered_ = 0;
  double weight_gathered_ = 0;
};

}  // namespace spiketrace
