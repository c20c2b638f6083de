#include "logic/syntax/built_ins.h"

#include <map>
#include <set>

namespace spiketrace::logic {
namespace {

/// An entry with no arity stands for every arity.
bool is_listed(const std::set<std::string_view>& entries, std::string_view signature) {
  return entries.contains(signature) || entries.contains(signature.substr(0, signature.find('/')));
}

}  // namespace

const BuiltIn* find_built_in(std::string_view signature) {
  static const std::map<std::string_view, BuiltIn> kBuiltIns{
      {"=../2", {"--", {"+-", "-+"}}}, {"append/3", {"lll", {"++-", "--+"}}},
      {"functor/3", {"---", {"+--"}}}, {"is_list/1", {"-", {"+"}}},
      {"length/2", {"--", {"+-"}}},    {"list_to_set/2", {"ll", {"+-"}}},
      {"member/2", {"el", {"-+"}}},    {"memberchk/2", {"el", {"-+"}}},
      {"msort/2", {"ll", {"+-"}}},     {"nth/3", {"-le", {"-+-"}}},
      {"sort/2", {"ll", {"+-"}}}};
  const auto found = kBuiltIns.find(signature);
  return found == kBuiltIns.end() ? nullptr : &found->second;
}

bool is_xlog_built_in(std::string_view signature) {
  static const std::set<std::string_view> kEntries{
      // Lists.
      "append", "is_list", "length", "list_to_set", "member", "memberchk", "msort", "nth", "sort",
      // Terms and goals.
      "findall", "functor", "ground", "maplist", "nonvar", "var",
      // Reserved.
      "assert", "asserta", "assertz", "call", "retract", "enumerate/2", "pair/3", "pairs/2",
      "zip/3", "zip_with_index/2"};
  return is_listed(kEntries, signature);
}

bool is_prolog_built_in(std::string_view signature) {
  static const std::set<std::string_view> kEntries{
      // Control.
      "true/0", "call", "clause/2", "consult/1", "forall/2", "once/1", "subquery", "use_module",
      // Solutions.
      "aggregate_all/3", "all/3", "all_or_none/3", "bagof/3", "findall/3", "setof/3",
      // Terms.
      "arg/3", "atom/1", "atom_number/2", "atomic/1", "callable/1", "compare/3", "compound/1",
      "dif/2", "float/1", "functor/3", "ground/1", "integer/1", "nonvar/1", "number/1", "var/1",
      // Arithmetic.
      "between/3", "plus/3", "succ/2",
      // Lists.
      "append/3", "exclude/3", "flatten/2", "foldl", "include/3", "is_list/1", "last/2", "length/2",
      "maplist", "max_list/2", "member/2", "memberchk/2", "min_list/2", "msort/2", "nth0/3",
      "nth1/3", "numlist/3", "permutation/2", "reverse/2", "select/3", "select_uniform",
      "select_weighted", "sort/2", "sum_list/2",
      // Output.
      "debugprint", "nl/0", "write/1", "writeln", "writenl"};
  return is_listed(kEntries, signature);
}

}  // namespace spiketrace::logic
