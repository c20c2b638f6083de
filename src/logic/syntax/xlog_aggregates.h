#pragma once

#include "logic/syntax/xlog_writer.h"

// Aggregates and findall. Their numbers are wider than clingo's, so a rule first *notes* each row
// by a call that derives nothing, and a later one asks for the total.
namespace spiketrace::logic::xlog {

/// Derives `head` from the distinct bindings of `variables` that satisfy `body`, in groups by the
/// head's other arguments. With `is_uncertain`, the rows may differ from world to world.
void write_aggregates(const Term& head, const Words& variables, const Words& body,
                      bool is_uncertain, Writer& writer);

/// The literals that bind the collection's list. `goal` has no wildcards.
std::string write_findall(const Term& goal, const Literal::Collection& collection, Writer& writer);

}  // namespace spiketrace::logic::xlog
