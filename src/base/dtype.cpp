#include "spiketrace/base/dtype.h"

#include <algorithm>
#include <array>

#include "base/dispatch.h"
#include "base/text.h"

namespace spiketrace {
namespace {

constexpr std::array<std::string_view, 11> kNames{"bool",   "int8",    "uint8",  "int16",
                                                  "uint16", "int32",   "uint32", "int64",
                                                  "uint64", "float32", "float64"};

}  // namespace

std::string_view to_string(DType dtype) { return kNames.at(static_cast<std::size_t>(dtype)); }

DType parse_dtype(std::string_view name) {
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) {
    fail("unknown dtype '{}'; {}", name, suggest(name, {kNames.begin(), kNames.end()}));
  }
  return static_cast<DType>(found - kNames.begin());
}

std::size_t size_of(DType dtype) {
  return with_element_type(dtype, [](auto element) { return sizeof(element); });
}

}  // namespace spiketrace
