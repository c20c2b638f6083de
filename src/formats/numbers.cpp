#include "formats/numbers.h"

#include <fmt/format.h>

#include <cmath>
#include <type_traits>

#include "base/dispatch.h"
#include "formats/bytes.h"

namespace spiketrace::formats {
namespace {

/// Calls `use` with a function that gives the number at an index, in its own C++ type.
template <class Use>
auto with_typed_numbers(const Numbers& numbers, Use use) {
  return with_element_type(numbers.type, [&]<class T>(T) {
    return use([first = numbers.first, stride = numbers.stride](std::int64_t index) {
      return load_bytes<T>(first + index * stride);
    });
  });
}

}  // namespace

int Numbers::precision() const {
  return float_precision(is_float(type) ? size_of(type) : sizeof(double));
}

double Numbers::operator[](std::int64_t index) const {
  return with_typed_numbers(*this, [&](auto at) { return static_cast<double>(at(index)); });
}

std::string Numbers::text(std::int64_t index) const {
  return with_typed_numbers(*this, [&](auto at) { return fmt::format("{}", +at(index)); });
}

void Numbers::copy_to(std::span<double> out) const {
  with_typed_numbers(*this, [&](auto at) {
    for (std::int64_t k = 0; k < std::ssize(out); ++k) out[k] = static_cast<double>(at(k));
  });
}

bool Numbers::copy_whole_to(std::span<std::int64_t> out) const {
  return with_typed_numbers(*this, [&](auto at) {
    for (std::int64_t k = 0; k < std::ssize(out); ++k) {
      const auto value = +at(k);
      constexpr bool kIsReal = std::is_floating_point_v<decltype(value)>;
      if constexpr (kIsReal || sizeof value == 8) {
        if (!(std::abs(static_cast<double>(value)) <= 0x1p60)) return false;
      }
      out[k] = static_cast<std::int64_t>(value);
      if constexpr (kIsReal) {
        if (static_cast<double>(out[k]) != value) return false;
      }
    }
    return true;
  });
}

}  // namespace spiketrace::formats
