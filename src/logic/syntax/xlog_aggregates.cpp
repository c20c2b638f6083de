#include "logic/syntax/xlog_aggregates.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace spiketrace::logic::xlog {
namespace {

/// The values of one aggregate, noted for each row and group.
struct Notes {
  Notes(const std::string& value, const std::string& row, const std::string& group,
        const Position& where, Writer& writer)
      : id(writer.hidden("noted")) {
    writer.add_rule(id, {row, writer.call("note", where, {id, group, value, row}) + " = 0"});
  }

  /// A literal that always holds, and makes clingo ground its rule after the last note.
  std::string are_complete() const { return "not " + id; }

  std::string id;
};

/// Over rows that are facts.
std::string total(const std::string& result, const std::string& kind, const Notes& notes,
                  const std::string& group, const Position& where, Writer& writer) {
  return fmt::format("{} = {}, {}", result,
                     writer.call("total", where, {notes.id, group, quoted(kind)}),
                     notes.are_complete());
}

/// Takes the rows in turn: part(G, I, S) says that those of the first I that hold have the total S.
/// So there is an atom for each partial total, and not for each subset of the rows.
std::string running_total(const std::string& result, const Term& aggregate, const Notes& notes,
                          const std::string& row, const std::string& group, Writer& writer) {
  const Position& where = aggregate.position;
  const std::string item = writer.hidden("item");
  const std::string part = writer.hidden("part");
  const auto size_of = [&](const std::string& some) {
    return writer.call("size", where, {notes.id, some});
  };
  const std::string before = applied(part, {"G", "I", "S"});
  const std::string place = writer.call("place", where, {notes.id, group, row});
  writer.add_rule(applied(item, {group, place, aggregate.arguments[0].text}),
                  {row, notes.are_complete()});
  writer.add_rule(applied(part, {writer.call("groups", where, {notes.id}), "0", "#inf"}),
                  {notes.are_complete()});
  const std::string folded = writer.call("fold", where, {quoted(aggregate.text), "S", "V"});
  writer.add_rule(applied(part, {"G", "I+1", folded}), {before, applied(item, {"G", "I", "V"})});
  writer.add_rule(applied(part, {"G", "I+1", "S"}),
                  {before, "I < " + size_of("G"), "not " + applied(item, {"G", "I", "_"})});
  const std::string end = result + "End";
  return fmt::format("{}, {} = {}, {} != #inf", applied(part, {group, end, result}), end,
                     size_of(group), result);
}

}  // namespace

void write_aggregates(const Term& head, const Words& variables, const Words& body,
                      bool is_uncertain, Writer& writer) {
  Term keys = head;
  std::erase_if(keys.arguments, is_aggregate);
  const Words keyed = keys.variable_names();
  const std::string row = applied(writer.hidden("row"), variables);
  const std::string group = applied(writer.hidden("group"), keyed);
  writer.add_rule(row, body);
  Words totals;
  if (!is_uncertain) {
    writer.add_rule(group, {row});
    totals.push_back(group);
  }
  Words tuple{"0"};
  std::ranges::copy_if(variables, std::back_inserter(tuple), [&](const std::string& name) {
    return std::ranges::count(keyed, name) == 0;
  });
  Term derived = head;
  for (Term& argument : derived.arguments) {
    if (!is_aggregate(argument)) continue;
    const std::string result = fmt::format("_R{}", totals.size());
    if (argument.text == "count" && !is_uncertain) {
      totals.push_back(fmt::format("{} = #count{{{} : {}}}", result, join(tuple, ","), row));
    } else {
      const Notes notes(argument.arguments[0].text, row, group, argument.position, writer);
      totals.push_back(is_uncertain
                           ? running_total(result, argument, notes, row, group, writer)
                           : total(result, argument.text, notes, group, argument.position, writer));
    }
    argument = {Term::Kind::variable, result};
  }
  writer.add_rule(derived.for_clingo(), totals);
}

std::string write_findall(const Term& goal, const Literal::Collection& collection, Writer& writer) {
  const std::string row = applied(writer.hidden("row"), goal.variable_names());
  const std::string group = applied("group", collection.keys);
  writer.add_rule(row, {goal.for_clingo()});
  const Notes notes(collection.entry.for_clingo(), row, group, goal.position, writer);
  return total(collection.list.for_clingo(), "findall", notes, group, goal.position, writer);
}

}  // namespace spiketrace::logic::xlog
