#include "data/tables/class_names.h"

#include <algorithm>
#include <bit>

#include "formats/text.h"

namespace spiketrace::data {
namespace {

/// Checkpoints of format 1 may name a class by the bytes of its cell: with quotes still doubled,
/// with UTF-16 less its zero bytes, and with no blanks or quotes at the ends.
std::vector<std::string> former_names(const std::string& label) {
  std::string cell;
  for (const char letter : label) cell.append(letter == '"' ? 2 : 1, letter);
  std::vector<std::string> names{cell, formats::to_utf16(cell, std::endian::little),
                                 formats::to_utf16(cell, std::endian::big)};
  for (std::string& name : names) {
    std::erase(name, '\0');
    name.erase(0, name.find_first_not_of(" \t\""));
    name.erase(name.find_last_not_of(" \t\"") + 1);
  }
  return names;
}

}  // namespace

std::string class_name(const std::string& label) { return formats::escape_stray_bytes(label); }

std::optional<std::size_t> find_class(const std::vector<std::string>& classes,
                                      const std::string& label) {
  std::vector<std::string> names = former_names(label);
  names.insert(names.begin(), {label, class_name(label)});
  for (const std::string& name : names) {
    const auto found = std::ranges::find(classes, name);
    if (found != classes.end()) return found - classes.begin();
  }
  const auto found = std::ranges::find(classes, formats::compose_accents(class_name(label)),
                                       formats::compose_accents);
  if (found != classes.end()) return found - classes.begin();
  return std::nullopt;
}

}  // namespace spiketrace::data
