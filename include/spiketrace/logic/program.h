#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "spiketrace/events/compact_binary.h"
#include "spiketrace/logic/batch_trace.h"
#include "spiketrace/runtime/devices.h"

// Epistemic logic programs: what is known, and what is only possible.
namespace spiketrace::logic {

/// A name that ends in ".xlog", in any case, means xlog's language, and any other eclingo's.
struct Source {
  static Source read(const std::filesystem::path& path);

  std::string name;
  std::string text;
};

/// Passing one is a ValueError. Each call has them afresh.
struct Limits {
  /// Literals in the ground program.
  std::int64_t ground_size = 100'000'000;
  double seconds = 600;
  /// By which the process may grow. Half of the machine's when not given.
  std::optional<std::int64_t> bytes;
  /// Edges visited while one component's decision diagram is built. Past it, that component has no
  /// probabilities.
  std::int64_t circuit_size = 50'000'000;
};

/// A predicate's facts, as columns of one length.
struct Relation {
  using Column = std::variant<std::vector<std::int64_t>, std::vector<std::uint64_t>,
                              std::vector<double>, std::vector<std::string>>;

  std::vector<Column> columns;
  /// If given, they are matched with the names in the predicate's declaration.
  std::vector<std::string> names;
};

struct ProgramOptions {
  /// "g91", "faeel" or "xlog". By default g91 for eclingo's language, and the pragma for xlog's.
  std::optional<std::string> semantics;
  /// Values for `#const`.
  std::map<std::string, std::string> constants;
  /// CSV files of facts, by predicate.
  std::multimap<std::string, std::filesystem::path> facts;
  /// The ground atoms that supplied worlds settle, in the order of their rows.
  std::vector<std::string> inputs;
  /// Where `use` looks, after the importer's folder.
  std::vector<std::filesystem::path> module_path;
  DeviceOptions device;
  /// Sends every component to clingo.
  bool force_search = false;
  Limits limits;
  /// Called often, on the calling thread. It may throw to stop a call.
  std::function<void()> poll;
  /// Called on the calling thread with each warning, those about the text before grounding starts.
  std::function<void(const std::string&)> on_warning;
  /// More facts, by predicate.
  std::multimap<std::string, Relation> relations;
  /// If the program has queries, derives only what they need, and lists no world view.
  bool queries_only = false;
  /// Keeps what WorldView::explain needs, which takes more time and memory.
  bool explain = false;
};

struct SolveOptions {
  /// How many world views to give; 0 is all.
  std::int64_t models = 1;
  /// [inputs, worlds]: which of the inputs each world makes true.
  std::variant<std::monostate, TensorView, CompactBinary> worlds;
  /// [worlds], of any scale. They give atoms probabilities.
  std::optional<TensorView> weights;
  /// In place of those that the program gives these atoms.
  std::map<std::string, double> probabilities;
};

enum class Status : std::uint8_t { impossible, possible, known };

/// Atoms are spelt without spaces, such as "-open(2)", and lists of them are sorted.
struct WorldView {
  Status status(const std::string& atom) const;
  /// Given the constraints. It is refused, with the reason, where the program leaves it open.
  double probability(const std::string& atom) const;
  /// Its natural logarithm, which is given however small the probability is.
  double log_probability(const std::string& atom) const;
  /// Why the atom has its status: ground rules, one a line, each with the place where it is
  /// written.
  std::string explain(const std::string& atom) const;

  std::vector<std::string> known;
  /// It includes what is known.
  std::vector<std::string> possible;
  /// For each possible atom: its probability, or why it has none.
  std::vector<std::variant<double, const char*>> chances;
  /// What only the methods above need.
  struct Details;
  std::shared_ptr<const Details> details;
};

/// A number, or the text of any other term.
using Cell = std::variant<std::int64_t, std::uint64_t, double, std::string>;

struct QueryAnswer {
  std::string predicate;
  /// Those known in every world view, with a cell for each of the query's variables.
  std::vector<std::vector<Cell>> rows;
  /// The names of those variables.
  std::vector<std::string> columns;
};

struct Answer {
  std::vector<WorldView> world_views;
  /// Where there is none: the component or constraint that caused it.
  std::string reason;
  std::vector<QueryAnswer> queries;
  EpistemicGpuBatchExecutionTrace trace;
  /// Of the atoms that `query(...)` asks for. One below 1e-308 is 0, and has its logarithm.
  std::map<std::string, double> probabilities, log_probabilities;
};

/// A program, ground once and solved as often as needed. Use it from one thread at a time.
class Program {
 public:
  explicit Program(const std::vector<Source>& sources, const ProgramOptions& options = {});
  Program(Program&&) noexcept;
  Program& operator=(Program&&) noexcept;
  ~Program();

  Answer solve(const SolveOptions& options = {});
  /// Whether `#show` selects this atom. With no `#show`, it selects all.
  bool shows(const std::string& atom) const;
  /// All so far. Solving may add to them.
  const std::vector<std::string>& warnings() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace spiketrace::logic
