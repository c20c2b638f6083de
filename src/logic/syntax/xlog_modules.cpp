#include <fmt/core.h>

#include <algorithm>

#include "logic/syntax/xlog_syntax.h"

namespace spiketrace::logic::xlog {
namespace {

namespace fs = std::filesystem;

constexpr const char* kNoProbabilities =
    "an imported file cannot give probabilities; move them to the entry file";

class Loader {
 public:
  Loader(const std::vector<fs::path>& search_path, Translation& out)
      : search_path_(search_path), out_(out) {}

  void add_entry(const Source& source) {
    entry_folder_ = fs::path(source.name).parent_path();
    Module entry = parse(out_.keep(source), out_);
    for (const auto& [predicate, declaration] : entry.declarations) declare(predicate, declaration);
    std::ranges::move(entry.clauses, std::back_inserter(whole.clauses));
    std::ranges::move(entry.facts, std::back_inserter(whole.facts));
    std::ranges::move(entry.functions, std::back_inserter(whole.functions));
    std::ranges::move(entry.queries, std::back_inserter(whole.queries));
    std::ranges::move(entry.choices, std::back_inserter(whole.choices));
    std::ranges::move(entry.probability_queries, std::back_inserter(whole.probability_queries));
    std::ranges::move(entry.pragmas, std::back_inserter(whole.pragmas));
    for (const Import& import : entry.imports) add_import(import, 0);
  }

  Module whole;

 private:
  void declare(const std::string& predicate, const Declaration& declaration) {
    const Declaration& kept = whole.declarations.try_emplace(predicate, declaration).first->second;
    if (kept.types != declaration.types)
      out_.error(declaration.position,
                 fmt::format("{} is declared otherwise in {}; make them agree", predicate,
                             kept.position.source->name));
  }

  std::optional<fs::path> find(const Import& import) const {
    std::vector<fs::path> folders{fs::path(import.position.source->name).parent_path()};
    folders.insert(folders.end(), search_path_.begin(), search_path_.end());
    folders.push_back(entry_folder_);
    for (const fs::path& folder : folders) {
      std::error_code missing;
      fs::path path = fs::canonical(folder / (import.path + ".xlog"), missing);
      if (!missing) return path;
    }
    return std::nullopt;
  }

  void add_import(const Import& import, int depth) {
    constexpr int kDeepest = 64;
    const std::optional<fs::path> path = find(import);
    if (!path)
      return out_.error(
          import.position,
          fmt::format(
              "there is no {}.xlog beside this file or the entry file, or on the module path",
              import.path));
    if (depth > kDeepest)
      return out_.error(
          import.position,
          fmt::format("imports are nested more than {} deep; flatten them", kDeepest));
    if (!imported_.emplace(*path, import.names).second) return;
    Module module = parse(out_.keep(Source::read(*path)), out_);
    for (const Pragma& pragma : module.pragmas)
      out_.warn(pragma.position,
                fmt::format("the pragma {} counts only in the entry file", pragma.key));

    const std::set<std::string> selected(import.names.begin(), import.names.end());
    std::set<std::string> own, withheld, offered;
    for (const auto& [predicate, declaration] : module.declarations) own.insert(predicate);
    for (const Clause& clause : module.clauses) {
      if (clause.head) own.insert(clause.head->predicate());
    }
    for (const FactTable& table : module.facts) own.insert(table.predicate());
    for (Function& function : module.functions) {
      if (function.is_private) continue;
      offered.insert(function.head.text);
      if (selected.empty() || selected.contains(function.head.text))
        whole.functions.push_back(std::move(function));
    }
    for (const std::string& predicate : own) {
      const std::string name = predicate.substr(0, predicate.find('/'));
      const bool is_private =
          module.declarations.contains(predicate) && module.declarations.at(predicate).is_private;
      if (!is_private) offered.insert(name);
      if (is_private || (!selected.empty() && !selected.contains(name))) withheld.insert(predicate);
    }
    for (const std::string& name : import.names) {
      if (!offered.contains(name))
        out_.error(import.position,
                   fmt::format("{} has no public predicate or function '{}'", import.path, name));
    }
    for (const auto& [predicate, declaration] : module.declarations) {
      if (!withheld.contains(predicate)) declare(predicate, declaration);
    }
    for (const Clause& clause : module.clauses) add_exported(clause, withheld);
    for (FactTable& table : module.facts) {
      if (!withheld.contains(table.predicate())) whole.facts.push_back(std::move(table));
    }
    for (const ChoiceOfAtoms& choice : module.choices) {
      if (!choice.options.empty()) out_.error(choice.options[0].second.position, kNoProbabilities);
    }
    for (const Import& inner : module.imports) add_import(inner, depth + 1);
  }

  void add_exported(const Clause& clause, const std::set<std::string>& withheld) {
    if (!clause.head)
      return out_.error(
          clause.position,
          "an imported file cannot have constraints or evidence; move this to the entry file");
    if (clause.option) return out_.error(clause.position, kNoProbabilities);
    if (withheld.contains(clause.head->predicate())) return;
    for (const Literal& literal : clause.body) {
      if (literal.has_atom() && withheld.contains(literal.term.predicate()))
        out_.error(
            literal.term.position,
            fmt::format(
                "this exported rule needs {}, which is private or not selected; export that too",
                literal.term.predicate()));
    }
    whole.clauses.push_back(clause);
  }

  const std::vector<fs::path>& search_path_;
  fs::path entry_folder_;
  Translation& out_;
  std::set<std::pair<fs::path, std::vector<std::string>>> imported_;
};

}  // namespace

Module load(const std::vector<Source>& sources, const std::vector<fs::path>& search_path,
            Translation& out) {
  Loader loader(search_path, out);
  for (const Source& source : sources) loader.add_entry(source);
  return std::move(loader.whole);
}

}  // namespace spiketrace::logic::xlog
