#include "spiketrace/io/c_source.h"

#include <algorithm>
#include <cctype>

#include "base/fail.h"
#include "exchange/c_files.h"
#include "formats/file.h"

namespace spiketrace {

Footprint to_c(const Learner& learner, const std::filesystem::path& path,
               const CSourceOptions& options) {
  const auto is_allowed = [](unsigned char c) {
    return c < 0x80 && (std::isalnum(c) != 0 || c == '_');
  };
  if (options.name.empty() || std::isdigit(static_cast<unsigned char>(options.name[0])) != 0 ||
      !std::ranges::all_of(options.name, is_allowed))
    fail("the name is '{}'; give letters, digits and underscores, with no digit first",
         options.name);
  if (!options.int8 && (options.fraction_bits || options.input_fraction_bits)) {
    fail("{} is for a file that computes in integers; add --int8, or leave it out",
         options.fraction_bits ? "--fraction-bits" : "--input-fraction-bits");
  }
  const exchange::CFile file =
      options.int8 ? exchange::int8_file(learner, options) : exchange::float_file(learner, options);
  formats::write_atomically(path, file.text);
  return file.footprint;
}

}  // namespace spiketrace
