#pragma once

#include <cstdint>
#include <iosfwd>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "spiketrace/base/source_location.h"
#include "spiketrace/base/tensor.h"

namespace spiketrace {

/// A traced step with its hidden groups and traced weights.
struct TraceGraph;

/// The step as readable text, one operation a line.
std::string to_string(const TraceGraph& graph);

/// The names from the root module down to a parameter or state.
using Path = std::vector<std::string>;

/// The names joined with dots.
std::string to_string(const Path& path);

enum class Level { info, warning, error };

std::string to_string(Level level);

struct Diagnostic {
  Level level = Level::info;
  /// A stable identifier, such as "relation_excluded_non_temporal".
  std::string kind;
  /// What was found, and what to do about it.
  std::string message;
  SourceLocation location;
  /// Empty unless it is about a parameter.
  Path weight;
  std::vector<Path> states;
};

/// States whose neurons depend on one another position by position, and so share traces.
struct HiddenGroup {
  std::vector<Path> states;
  Dims dims;
};

struct TracedWeight {
  Path path;
  /// Indices into the hidden groups.
  std::vector<int> groups;
};

/// A parameter with no trace. It gets the gradient of the same step, or of the same window.
struct ExcludedWeight {
  Path path;
  /// The kind of the diagnostic that explains it.
  std::string reason;
};

/// How a parameter's gradient under the rule compares with that of bptt.
struct GradientPaths {
  bool exact() const { return dropped.empty(); }

  Path path;
  /// What it leaves out beyond any window, in words.
  std::vector<std::string> dropped;
};

/// How a parameter is updated on a stream that learns every few steps.
struct StreamUpdate {
  /// Whether a row is brought up to date only when its input is not zero. That also takes an
  /// optimiser with no momentum, decay or bounds: sgd or neuron_rms.
  bool lazy() const { return reason.empty(); }

  Path path;
  /// Why each update visits all of it, in words.
  std::string reason;
};

/// What the chosen rule holds, in bytes.
struct MemoryNeed {
  /// The parameters and their gradients.
  std::int64_t parameters = 0;
  std::int64_t states_per_sample = 0;
  std::int64_t traces_per_sample = 0;
  /// At most this much for each step of a block. Under bptt the block is the whole sequence.
  std::int64_t tape_per_sample_step = 0;
  /// The most steps in a block; 0 under bptt.
  std::int64_t block = 0;
};

/// What one pass of the compiler leaves, as text for people. Names and notation may change from
/// one release to the next.
struct PassListing {
  std::string name;
  std::string purpose;
  std::string text;
};

/// Each listing under a heading.
std::string to_string(const std::vector<PassListing>& passes);

/// A read-only view of what the compiler found. It holds nothing but the graph.
class CompilationReport {
 public:
  explicit CompilationReport(std::shared_ptr<const TraceGraph> graph);

  const std::shared_ptr<const TraceGraph>& graph() const { return graph_; }
  std::vector<HiddenGroup> hidden_groups() const;
  std::vector<TracedWeight> etrace_weights() const;
  std::vector<ExcludedWeight> excluded_weights() const;
  std::vector<GradientPaths> gradients() const;
  std::vector<StreamUpdate> stream_updates() const;
  /// States that belong to no hidden group.
  std::vector<Path> dynamic_states() const;
  const std::vector<Diagnostic>& diagnostics() const;
  /// Under the keys hidden_groups, etrace_weights, excluded_weights, warnings and errors.
  std::map<std::string, std::int64_t> counts() const;
  MemoryNeed memory() const;
  /// The model after each pass in turn, from its step down to the kernels of a block in mid-stream.
  std::vector<PassListing> passes() const;

  /// Level 0 is a summary, 1 adds groups, weights, gradients, updates and memory, and 2 adds
  /// warnings and errors.
  std::string to_str(int level = 1) const;
  /// Prints `to_str(level)` to standard output.
  void show(int level = 1) const;
  void show(int level, std::ostream& file) const;

 private:
  std::shared_ptr<const TraceGraph> graph_;
};

}  // namespace spiketrace
