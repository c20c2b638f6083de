#include "logic/circuit/loss_compiler.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/fail.h"
#include "logic/circuit/compilation.h"
#include "logic/ground/xlog_values.h"

namespace spiketrace::logic {
namespace {

using Product = sum_product::Circuit;

constexpr std::int64_t kDefaultSmoothing = 8;
constexpr std::size_t kMostStates = 4096;

/// A loss's variables, each with the weight of its first case.
struct Variables {
  void add(Variable variable, std::int64_t first_weight) {
    cases.push_back(std::move(variable));
    first_weights.push_back(static_cast<std::int32_t>(first_weight));
  }

  std::vector<Variable> cases;
  std::vector<std::int32_t> first_weights;
};

/// An atom that the next group's rules read, and the atom by which they read it.
struct Remembered {
  Atom now, previous;
};

/// Each outcome's atom, and its target. A ground atom has two, and the first wants it false.
std::vector<Literal> read_outcomes(int index, const std::string& pattern,
                                   const Grounding& grounding, Product::Observation& observation) {
  std::map<clingo::Symbol, Atom> atoms;
  std::vector<clingo::Symbol> values;
  for (const auto& [symbol, atom] : grounding.observed) {
    const std::span<const clingo::Symbol> arguments = clingo::arguments_of(symbol);
    if (clingo::number_of(arguments[0]) != index) continue;
    if (arguments.size() == 1) {
      observation = {{0, 1}, {"false", "true"}};
      return {-atom, atom};
    }
    atoms[values.emplace_back(arguments[1])] = atom;
  }
  if (values.empty())
    fail("{} is observed, and no rule derives it; correct its name, or the size of the group",
         pattern);
  xlog::sort_values(values);
  std::vector<Literal> literals;
  for (const clingo::Symbol value : values) {
    const Cell cell = to_cell(value);
    const auto* whole = std::get_if<std::int64_t>(&cell);
    if (number_in(values[0]) && (whole == nullptr || *whole < 0 || *whole > std::int64_t{1} << 53))
      fail(
          "{} can have the value {}, and its targets must be all names, or all whole numbers from "
          "0 to 2^53, since -1 means none; shift or rename them",
          pattern, spelt(value));
    observation.targets.push_back(whole != nullptr ? *whole : std::ssize(literals));
    observation.outcomes.push_back(whole != nullptr ? spelt(value) : std::get<std::string>(cell));
    literals.push_back(atoms[value]);
  }
  return literals;
}

/// A case of an observation's variable forbids the worlds that do not derive its outcome.
void add_observations(Grounding& grounding, Product& product, Variables& variables) {
  GroundProgram& program = grounding.program;
  for (int index = 0; const std::string& pattern : product.options.observed) {
    const std::int64_t first_weight = product.weights();
    Variable cases;
    for (const Literal outcome :
         read_outcomes(index++, pattern, grounding, product.observations.emplace_back())) {
      cases.push_back({program.add_atom()});
      program.rules.push_back({.body = {program.atoms, -outcome}});
    }
    cases.emplace_back();
    variables.add(std::move(cases), first_weight);
  }
}

void add_constant_choice(const Choice& choice, std::span<const Atom> inputs, Product& product,
                         Variables& variables) {
  Variable cases;
  std::vector<double> weights;
  for (const auto& [option, probability] : choice.cases()) {
    cases.push_back(option ? std::vector{inputs[*option]} : std::vector<Atom>());
    weights.push_back(probability);
  }
  variables.add(std::move(cases), product.weights());
  const double total = std::reduce(weights.begin(), weights.end());
  for (const double weight : weights) product.constants.push_back(weight / total);
  product.log_of_least_constants += std::log(std::ranges::min(weights) / total);
}

void add_choices(const Grounding& grounding, Product& product, Variables& variables) {
  std::span<const Atom> rest = grounding.program.inputs;
  for (const Choice& choice : grounding.choices) {
    const std::span<const Atom> inputs = rest.first(choice.options.size());
    rest = rest.subspan(inputs.size());
    if (!choice.reading) {
      add_constant_choice(choice, inputs, product, variables);
      continue;
    }
    std::int64_t first_weight = choice.reading->member * product.outputs();
    for (std::size_t n = 0; n < choice.reading->network; ++n)
      first_weight += product.networks[n].outputs();
    Variable cases;
    for (const Atom input : inputs) cases.push_back({input});
    variables.add(std::move(cases), first_weight);
  }
}

/// Drops the rules that bear on neither the constraints nor those atoms.
std::vector<Remembered> find_remembered(Grounding& grounding) {
  constexpr std::string_view kPrefix = "previous(";
  std::map<Atom, Atom> present_of;
  std::vector<Atom> wanted;
  for (const auto& [name, atom] : grounding.named) {
    if (!name.starts_with(kPrefix)) continue;
    const Atom now = grounding.find(name.substr(kPrefix.size(), name.size() - kPrefix.size() - 1));
    wanted.push_back(present_of[atom] = now);
  }
  for (const GroundRule& rule : grounding.program.rules) {
    if (std::ranges::any_of(rule.head, [&](Atom atom) { return present_of.contains(atom); }))
      fail(
          "in a loss, 'previous' reads the group before, and cannot be derived; rename this "
          "predicate");
  }
  drop_unqueried_rules(wanted, grounding);
  std::vector<Remembered> remembered;
  for (const GroundRule& rule : grounding.program.rules) {
    for (const Literal literal : rule.body) {
      const auto entry = present_of.extract(std::abs(literal));
      if (entry && entry.mapped() != 0) remembered.push_back({entry.mapped(), entry.key()});
    }
  }
  return remembered;
}

/// Under one order of the variables: finds the states that can be reached, compiles the rules for
/// each, and writes their diagrams out as sums of products.
class TransitionWriter {
 public:
  TransitionWriter(Compilation& compilation, const Variables& variables, Product& out)
      : compilation_(compilation),
        diagrams_(compilation.diagrams),
        variables_(variables),
        out_(out) {}

  void write(const std::vector<Remembered>& remembered, const Grounding& grounding) {
    state_for({});
    for (std::int32_t from = 0; from < std::ssize(states_); ++from) {
      const Compilation::Worlds worlds = compilation_.derive(states_[from]);
      if (compilation_.project(worlds.stable).several != kFalse)
        fail(
            "for some labels the program has several stable models, and nothing says how to share "
            "their probability; add rules that choose one");
      for (const auto& [atom, position] : grounding.aggregated) {
        if (worlds.rows[atom] != kTrue) fail("{}", position.describe("error", kUncertainRows));
      }
      for (const auto& [state, where] : split_by_state(worlds, remembered))
        out_.transitions.push_back(
            {from, state_for(state), node_for(compilation_.project(where).some)});
    }
    out_.states = static_cast<std::int32_t>(states_.size());
  }

 private:
  /// The `previous` atoms that hold.
  using State = std::vector<Atom>;

  static void require_few(std::size_t states) {
    if (states > kMostStates)
      fail("the atoms that rules read by 'previous' can be true in over {} ways; remember less",
           kMostStates);
  }

  std::int32_t state_for(const State& state) {
    const auto [entry, is_new] = numbers_.try_emplace(state, states_.size());
    if (is_new) states_.push_back(state);
    require_few(states_.size());
    return entry->second;
  }

  std::vector<std::pair<State, Node>> split_by_state(const Compilation::Worlds& worlds,
                                                     const std::vector<Remembered>& remembered) {
    std::vector<std::pair<State, Node>> parts;
    if (worlds.stable != kFalse) parts.emplace_back(State(), worlds.stable);
    for (const auto& [now, previous] : remembered) {
      diagrams_.spend(std::ssize(parts));
      for (std::size_t k = 0, count = parts.size(); k < count; ++k) {
        const Node with_it = diagrams_.both(parts[k].second, worlds.rows[now]);
        if (with_it == kFalse) continue;
        const Node without_it = diagrams_.without(parts[k].second, worlds.rows[now]);
        if (without_it != kFalse) parts.emplace_back(State(parts[k].first), without_it);
        parts[k].first.push_back(previous);
        parts[k].second = with_it;
      }
      require_few(parts.size());
    }
    return parts;
  }

  std::int32_t node_for(Node node) {
    if (node == kTrue) return 0;
    if (const auto found = written_.find(node); found != written_.end()) return found->second;
    std::int32_t weight = variables_.first_weights[compilation_.variable_at(diagrams_.level(node))];
    std::vector<Product::Edge> edges;
    for (const Node child : diagrams_.children(node)) {
      if (child != kFalse) edges.push_back({weight, node_for(child)});
      ++weight;
    }
    out_.edges.insert(out_.edges.end(), edges.begin(), edges.end());
    out_.ends.push_back(static_cast<std::int32_t>(out_.edges.size()));
    return written_[node] = out_.nodes() - 1;
  }

  Compilation& compilation_;
  Diagrams& diagrams_;
  const Variables& variables_;
  Product& out_;
  std::vector<State> states_;
  std::map<State, std::int32_t> numbers_;
  std::unordered_map<Node, std::int32_t> written_;
};

void settle_smoothing(bool remembers, ProgramLossOptions& options) {
  if (remembers && options.across == "samples")
    fail(
        "rules that read 'previous' need a stream, and across is 'samples'; choose 'utterances' or "
        "'steps'");
  if (!remembers && options.smoothing)
    fail("smoothing is {}, and no rule reads 'previous'; leave it out", *options.smoothing);
  if (remembers) options.smoothing = options.smoothing.value_or(kDefaultSmoothing);
}

}  // namespace

Product compile_sum_product(Grounding grounding, const std::vector<Network>& networks,
                            const ProgramLossOptions& options, const Watch& watch) {
  Product outline{.options = options};
  for (const auto& [name, labels] : networks) outline.networks.push_back({name, labels});
  Variables variables;
  add_observations(grounding, outline, variables);
  add_choices(grounding, outline, variables);
  const std::vector<Remembered> remembered = find_remembered(grounding);
  settle_smoothing(!remembered.empty(), outline.options);
  const std::optional<Circuit> circuit = model_circuit(grounding.program);
  if (!circuit) fail("{}", kHardDisjunction);

  std::optional<Product> best;
  const auto attempt = [&](Compilation& compilation) {
    Product product = outline;
    TransitionWriter(compilation, variables, product).write(remembered, grounding);
    if (!best || product.edges.size() < best->edges.size()) best = std::move(product);
  };
  const std::int64_t budget = watch.limits().circuit_size;
  if (!compile_circuit(*circuit, variables.cases, {budget, true}, watch, attempt))
    fail(
        "the loss's decision diagram has passed the limit of {} on a circuit's size; raise that, "
        "use a smaller group, or observe a long number digit by digit",
        budget);
  if (best->transitions.empty())
    fail("the program's constraints can never hold, whatever the labels are; correct them");
  return std::move(*best);
}

}  // namespace spiketrace::logic
