#include "runtime/program.h"

#include "events/kernels/kernels.h"

namespace spiketrace {

std::int64_t row_bytes(const RowFormat& format, DType dtype) {
  if (format.kind != RowFormat::Kind::bits) return format.width * size_of(dtype);
  return format.width / format.inner * words_for(format.inner) * sizeof(Word);
}

}  // namespace spiketrace
