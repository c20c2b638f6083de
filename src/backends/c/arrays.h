#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "spiketrace/base/dtype.h"

namespace spiketrace::c {

struct Type {
  std::string_view name;
  /// On a processor of 32 bits.
  std::int64_t bytes = 0;
  bool is_real = false;
};

inline constexpr Type kLong{"long", 4};
/// The `real` of define_reals.
Type real_type(DType dtype);
/// The narrowest of int8_t, int16_t, int32_t and int64_t that holds such magnitudes.
Type integer_type(double largest);

/// The static arrays of a C file, and the memory that they take.
class Arrays {
 public:
  /// Entries past the values given are 0.
  void add_constant(Type type, std::string_view name, std::int64_t count,
                    const std::vector<double>& values);
  void add_variable(Type type, std::string_view name, std::int64_t count,
                    const std::vector<double>& initial = {});
  void add(const Arrays& others);

  /// Their definitions, for file scope.
  const std::string& text() const { return text_; }
  /// In bytes. A variable that does not start at zero takes both.
  std::int64_t flash() const { return flash_; }
  std::int64_t ram() const { return ram_; }

 private:
  std::string text_;
  std::int64_t flash_ = 0;
  std::int64_t ram_ = 0;
};

}  // namespace spiketrace::c
