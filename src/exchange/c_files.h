#pragma once

#include <string>

#include "spiketrace/io/c_source.h"

// The two kinds of file that to_c writes.
namespace spiketrace::exchange {

struct CFile {
  std::string text;
  Footprint footprint;
};

/// It computes in the learner's dtype, and may learn.
CFile float_file(const Learner& learner, const CSourceOptions& options);
CFile int8_file(const Learner& learner, const CSourceOptions& options);

}  // namespace spiketrace::exchange
