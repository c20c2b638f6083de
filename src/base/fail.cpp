#include "base/fail.h"

namespace spiketrace {

void bug(std::string_view what, std::source_location where) {
  fail<InternalError>("internal error at {}:{}: {}. This is a bug in spiketrace; please report it",
                      where.file_name(), where.line(), what);
}

}  // namespace spiketrace
