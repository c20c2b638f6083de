#include "base/fail.h"

#include <filesystem>

namespace spiketrace {

std::string escape_nulls(std::string_view text) {
  std::string escaped;
  for (const char& c : text) escaped += c == '\0' ? "\\0" : std::string_view(&c, 1);
  return escaped;
}

void bug(std::string_view what, std::source_location where) {
  fail<InternalError>("internal error at {}:{}: {}. This is a bug in spiketrace; please report it",
                      std::filesystem::path(where.file_name()).filename().string(), where.line(),
                      what);
}

}  // namespace spiketrace
