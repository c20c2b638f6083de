#pragma once

#include <map>
#include <vector>

#include "graph/step.h"
#include "learn/port_set.h"
#include "learn/state_watch.h"
#include "spiketrace/learn/learner.h"

namespace spiketrace {

/// One sample of a state that holds a value which it should not.
struct Divergence {
  const StateWatch::Entry* entry = nullptr;
  std::int64_t sample = 0;
  double value = 0;
};

/// Each port that a program writes for the next block, and the one from which that will read it.
using CarriedPorts = std::vector<std::pair<PortName, PortName>>;
CarriedPorts carried_ports(const Program& program);

/// A stream's states at some moment: each sample's row of each state in turn, as reals.
struct StateRecord {
  std::vector<std::byte> values;
  bool is_binary = false;
};

/// The same, where the states are.
struct StateCopy {
  StateCopy(Device& device, DType dtype) : ports(device, dtype) {}

  PortSet ports;
  bool is_binary = false;
};

/// What a batch of sequences carries from one block to the next: its states and traces.
class Stream {
 public:
  Stream(const Step& step, Device& device, DType dtype);

  /// 0 before it begins.
  std::int64_t samples() const { return samples_; }
  /// False while all traces are zero, and then none is touched.
  bool has_traces() const { return has_traces_; }
  /// Whether the states that store spikes hold only zeros and ones. Before a step they need not.
  bool has_binary_states() const { return has_binary_states_; }

  void begin(std::int64_t samples);
  /// Begins, unless it has. Refuses another batch size.
  void go_on(std::int64_t samples);
  void end();
  void restart_states(const std::vector<std::int64_t>& samples);
  void restart_traces(const std::vector<std::int64_t>& samples);
  void drop_traces() { has_traces_ = false; }
  /// The same, for a rule that is about to keep other ones.
  void erase_traces();
  /// If it has none, gives it traces of zero.
  void begin_traces();

  PortSet& ports() { return ports_; }
  /// Of the states that a block has just written, the samples that are NaN or infinite and should
  /// not be. Only if there are some is any state downloaded.
  std::vector<Divergence> find_divergences();
  /// Makes what a block has just written the stream's present.
  void advance(const CarriedPorts& written, bool has_traces);
  /// The same, after a block that wrote no state.
  void advance_traces(const CarriedPorts& written, bool has_traces);

  /// How many reals a record has.
  std::int64_t record_size() const;
  void record_states(StateRecord& record) const;
  void return_to(const StateRecord& record);
  void copy_states(StateCopy& copy) const;
  void return_to(const StateCopy& copy);
  /// Keeps the present states, for `come_back` to return to.
  void leave_present() { copy_states(present_); }
  void come_back() { return_to(present_); }

  NamedTensors states() const;
  void set_states(const NamedTensors& values);

  /// By port, each [batch, width]. Empty stands for zeros.
  NamedTensors traces() const;
  void set_traces(const NamedTensors& values);

  /// Adds arrays whose names begin with "stream.".
  void save(NamedTensors& arrays) const;
  /// `traces` are the widths of those that the rule keeps, by port. Empty leaves saved ones out.
  void restore(const NamedTensors& arrays, const std::map<std::string, std::int64_t>& traces);

 private:
  void upload(const StepState& state, const TensorView& values, std::int64_t samples);
  void note_values(const StepState& state, const Tensor& values);
  void require_exact_counts(const StepState& state) const;

  const Step& step_;
  PortSet ports_;
  /// By state.
  std::vector<PortName> state_ports_, next_ports_;
  StateWatch watch_;
  StateCopy present_{ports_.device(), ports_.dtype()};
  std::int64_t samples_ = 0;
  bool has_traces_ = false;
  bool has_binary_states_ = false;
};

}  // namespace spiketrace
