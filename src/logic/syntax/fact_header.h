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

}  // namespace spiketrace::logic
