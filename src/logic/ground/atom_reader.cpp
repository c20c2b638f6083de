#include "logic/ground/atom_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "logic/syntax/terms.h"

namespace spiketrace::logic {
namespace {

int index_in(clingo::Symbol atom, std::size_t argument = 0) {
  return clingo::number_of(clingo::arguments_of(atom)[argument]);
}

/// clingo's language has no reals, so there a probability may be text. NaN if it is no number.
double probability_from(clingo::Symbol term) {
  if (const std::optional<Number> number = number_in(term)) return to_real(*number);
  return parse_real(std::get<std::string>(to_cell(term))).value_or(std::nan(""));
}

}  // namespace

AtomReader::AtomReader(Translation& translation, const std::map<clingo::Symbol, Position>& totalled,
                       const std::vector<bool>& unnamed, Grounding& out)
    : translation_(translation), totalled_(totalled), unnamed_(unnamed), out_(out) {
  out.program.inputs.resize(translation.inputs);
  out.choices = translation.choices;
  out.query_rows.resize(translation.queries.size());
  for (std::size_t k = 0; k < translation.queries.size(); ++k) {
    const auto& [predicate, columns, is_whole_relation] = translation.queries[k];
    if (is_whole_relation) whole_queries_.insert({{predicate, columns.size()}, k});
  }
}

void AtomReader::read(clingo::Symbol symbol, Atom atom) {
  const std::string_view predicate = clingo::name_of(symbol);
  if (predicate.starts_with(kHidden)) return read_hidden(predicate, symbol, atom);
  auto [query, end] = whole_queries_.equal_range({predicate, clingo::arguments_of(symbol).size()});
  for (; query != end; ++query) out_.query_rows[query->second].push_back({symbol, atom});
  if (atom < std::ssize(unnamed_) && unnamed_[atom]) return;
  spelling_.clear();
  spell(symbol, false, spelling_);
  out_.named.push_back({out_.keep(spelling_), atom});
  if (spelling_.find(kHidden) != std::string::npos)
    to_respell_.emplace_back(out_.named.size() - 1, symbol);
}

void AtomReader::read_hidden(std::string_view name, clingo::Symbol symbol, Atom atom) {
  if (name == "__st_input") out_.program.inputs[index_in(symbol)] = atom;
  if (name == "__st_constraint") marks_[atom] = &translation_.constraints[index_in(symbol)];
  if (name == "__st_rule") marks_[atom] = &translation_.rules[index_in(symbol)];
  if (name.starts_with("__st_magic") && translation_.explains) marks_[atom] = nullptr;
  if (name == "__st_query") out_.query_rows[index_in(symbol)].push_back({symbol, atom});
  if (name == "__st_asked") out_.asked.push_back({symbol, atom});
  if (name == "__st_observed") out_.observed.push_back({symbol, atom});
  if (name == "__st_violated") out_.violations.push_back({symbol, atom});
  if (name == "__st_option") options_.push_back({symbol, atom});
  if (const auto row = totalled_.find(symbol); row != totalled_.end())
    out_.aggregated.emplace_back(atom, row->second);
}

void AtomReader::finish() {
  remove_marks();
  add_instances();
  for (const auto& [index, symbol] : to_respell_) out_.named[index].name = out_.keep(spelt(symbol));
  std::ranges::sort(out_.named, {}, &Grounding::Named::name);
}

void AtomReader::remove_marks() {
  std::vector<GroundRule>& rules = out_.program.rules;
  for (std::int32_t r = 0; r < std::ssize(rules); ++r) {
    if (!rules[r].weights.empty() || (!rules[r].is_constraint() && !translation_.explains))
      continue;
    std::erase_if(rules[r].body, [&](Literal literal) {
      const auto mark = marks_.find(literal);
      if (mark != marks_.end() && mark->second != nullptr) out_.origins[r] = *mark->second;
      return mark != marks_.end();
    });
  }
}

void AtomReader::add_instances() {
  // By rule, values of its variables, and probabilities: its first input.
  std::map<std::array<clingo::Symbol, 3>, std::size_t> instances;
  std::vector<Atom>& inputs = out_.program.inputs;
  for (const auto& [symbol, atom] : options_) {
    const std::span<const clingo::Symbol> parts = clingo::arguments_of(symbol);
    const auto [instance, is_new] =
        instances.try_emplace({parts[0], parts[1], parts[2]}, inputs.size());
    if (is_new) {
      Choice& choice = out_.choices.emplace_back();
      for (const clingo::Symbol probability : clingo::arguments_of(parts[2]))
        choice.options.push_back({"", probability_from(probability)});
      inputs.resize(inputs.size() + choice.options.size());
      if (!choice.is_valid())
        translation_.error(translation_.probabilistic_rules[index_in(symbol)],
                           fmt::format("{}: {}", spelt(parts[2]).substr(1), kInvalidChoice));
    }
    inputs[instance->second + index_in(symbol, 3)] = atom;
  }
  translation_.throw_errors();
}

}  // namespace spiketrace::logic
