#pragma once

#include "logic/syntax/fact_rows.h"

namespace spiketrace::logic {

/// Removes any header from `rows`, which are not empty, and returns whether there was one. Under a
/// header that has the declared names, the cells are put in the declared order. Whatever is decided
/// on weaker evidence than that draws a warning.
///
/// `comment` is the cells of a line that begins with '#' just above the rows, or else empty.
bool take_header(std::vector<FactRow>& rows, const FactRow& comment, const FactColumns& columns,
                 Translation& out);

/// For a row that is known to be a header: which of its cells each column takes. They keep their
/// order if it has none of the declared names.
std::vector<std::size_t> order_of_columns(const FactRow& header, const FactColumns& columns,
                                          Translation& out);

}  // namespace spiketrace::logic
