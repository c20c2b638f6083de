#pragma once

#include <deque>

#include "data/tables/rows.h"
#include "formats/lines.h"

namespace spiketrace::data {

/// How the rows of a text table are cut, and the first of them.
struct TextHead {
  char separator = ',';
  std::deque<formats::Line> first_rows;
};

/// Finds the table at the start of `lines`, and gives `rows` its width, its header and any
/// warnings.
TextHead read_text_head(formats::LineReader& lines, TextKind kind, Rows& rows);

}  // namespace spiketrace::data
