#include "logic/syntax/front_end.h"

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "logic/syntax/given_facts.h"
#include "logic/syntax/lp.h"
#include "logic/syntax/xlog.h"

namespace spiketrace::logic {
namespace {

bool is_xlog(const Source& source) { return lower_case(source.name).ends_with(".xlog"); }

void read_lp(const std::vector<Source>& sources, const ProgramOptions& options, Translation& out) {
  out.semantics = options.semantics.value_or("g91");
  if (out.semantics == "xlog") fail("the semantics xlog is for .xlog files; choose g91 or faeel");
  if (!options.module_path.empty())
    out.warn_once("the module path is for xlog's 'use'; #include looks only beside its own file");
  for (const auto& [name, value] : options.constants) check_lp_constant(name, value, out);
  for (const std::string& atom : options.inputs) add_lp_input(atom, out);
  const auto undeclared = [](const std::string&) { return std::vector<FactColumns>(); };
  for (FactTable& table : given_facts(options, Language::lp, undeclared, out))
    out.add_facts(std::move(table));
  translate_lp(sources, options.inputs, out);
}

void read_xlog(const std::vector<Source>& sources, const ProgramOptions& options,
               Translation& out) {
  if (!std::ranges::all_of(sources, is_xlog))
    fail("some of the files are .xlog and some are not; use one language");
  if (!options.constants.empty())
    fail("xlog has no constants to set; leave '{}' out", options.constants.begin()->first);
  const xlog::Pragmas pragmas = xlog::translate(sources, options, out);
  out.semantics = options.semantics.value_or(pragmas.epistemic_mode);
  out.most_rounds = pragmas.max_recursion_depth;
  if (out.semantics == "xlog" && (out.inputs > 0 || !out.probabilistic_rules.empty()))
    fail(
        "the semantics xlog has one world, and so no inputs or probabilities; choose g91 or faeel");
}

}  // namespace

void translate(const std::vector<Source>& sources, const ProgramOptions& options,
               Translation& out) {
  const std::vector<std::string> names{"g91", "faeel", "xlog"};
  if (options.semantics && std::ranges::count(names, *options.semantics) == 0)
    fail("unknown semantics '{}'; {}", *options.semantics, suggest(*options.semantics, names));
  out.explains = options.explain;
  out.queries_only = options.queries_only;
  std::ranges::any_of(sources, is_xlog) ? read_xlog(sources, options, out)
                                        : read_lp(sources, options, out);
  out.throw_errors();
}

}  // namespace spiketrace::logic
