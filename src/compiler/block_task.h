#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

namespace spiketrace {

/// The names of the ports that a block adds to its step's.
namespace ports {
inline const std::string kInputBits = "input_bits";
inline const std::string kOutput = "output";
inline const std::string kOutputGradient = "output_gradient";
inline const std::string kInputGradient = "input_gradient";
inline const std::string kLoss = "loss";
/// 1 at the first step of each window.
inline const std::string kWindowStart = "window_start";
/// 1 at the last step of each window that something follows, and of the one that nothing does.
inline const std::string kWindowEnd = "window_end";
inline const std::string kSequenceEnd = "sequence_end";
inline const std::string kGradientPrefix = "gradient:";
inline const std::string kStatePrefix = "state:";
inline const std::string kTracePrefix = "trace:";
/// A block reads a state or small trace from one port, and writes it to another with this prefix.
inline const std::string kNextPrefix = "next:";
inline const std::string kTapePrefix = "tape:";
inline std::string taped(std::int64_t node) { return kTapePrefix + std::to_string(node); }
inline std::string recorded(const std::string& name) { return "recorded:" + name; }
inline std::string spikes(const std::string& name) { return "spikes:" + name; }
}  // namespace ports

/// What one block is asked to do. Each task has its own program, with no work that it does not
/// need.
struct BlockTask {
  enum class Goal : std::uint8_t {
    outputs,
    loss,
    loss_gradient,
    given_gradient,  ///< from dLoss/dOutput in a port
  };
  Goal goal = Goal::outputs;
  /// The input is all zeros and ones, and comes as bits.
  bool binary_input = false;
  /// Any other input comes as a list where the program allows it: see lowering/listed_input.h.
  bool prefers_listed_input = false;
  /// Each state that the step sets to zeros and ones holds only those on entry, too.
  bool binary_states = false;
  /// False where the traces on entry are zero.
  bool reads_traces = false;
  /// False where nothing follows the block.
  bool writes_traces = false;
  bool ends_sequence = false;
  bool gives_outputs = true;
  /// The learner holds the factored matrices and their traces: see factors.h. The block hands over
  /// their factors, and says which rows of the lazy ones it is about to read.
  bool is_factored = false;
  std::vector<std::string> record;
  std::vector<std::string> record_spikes;
  /// The device has the faster kernels for convolution and pooling, as the CPU does.
  bool has_window_kernels = false;
  /// See rules/tape.h. The forward half has no gradient, and the backward half hands on no state.
  enum class Half : std::uint8_t { both, forward, backward };
  Half half = Half::both;
  /// In a forward half: whether its backward half will.
  bool gives_input_gradient = false;

  bool wants_gradient() const {
    return goal == Goal::loss_gradient || goal == Goal::given_gradient;
  }
  auto operator<=>(const BlockTask&) const = default;
};

}  // namespace spiketrace
