#include "backends/c/arrays.h"

#include <fmt/core.h>

#include <algorithm>

#include "backends/c/text.h"

namespace spiketrace::c {
namespace {

bool are_zeros(const std::vector<double>& values) {
  return std::ranges::count(values, 0) == std::ssize(values);
}

/// "{1, 2, ...}", in lines.
std::string initializer(Type type, const std::vector<double>& values) {
  if (are_zeros(values)) return "{0}";
  const DType dtype = type.is_real && type.bytes == 4 ? DType::float32 : DType::float64;
  const std::size_t in_line = type.bytes <= 2 ? 16 : 6;
  std::string text = "{";
  for (std::size_t k = 0; k < values.size(); ++k)
    text += (k % in_line == 0 ? "\n" : " ") + number(values[k], dtype) + ",";
  return text + "\n}";
}

}  // namespace

Type real_type(DType dtype) { return {"real", dtype == DType::float32 ? 4 : 8, true}; }

Type integer_type(double largest) {
  if (largest < 0x1p7) return {"int8_t", 1};
  if (largest < 0x1p15) return {"int16_t", 2};
  if (largest < 0x1p31) return {"int32_t", 4};
  return {"int64_t", 8};
}

void Arrays::add_constant(Type type, std::string_view name, std::int64_t count,
                          const std::vector<double>& values) {
  text_ += fmt::format("static const {} {}[{}] = {};\n", type.name, name, count,
                       initializer(type, values));
  flash_ += count * type.bytes;
}

void Arrays::add_variable(Type type, std::string_view name, std::int64_t count,
                          const std::vector<double>& initial) {
  text_ += fmt::format("static {} {}[{}]", type.name, name, count);
  ram_ += count * type.bytes;
  if (!are_zeros(initial)) {
    text_ += " = " + initializer(type, initial);
    flash_ += count * type.bytes;
  }
  text_ += ";\n";
}

void Arrays::add(const Arrays& others) {
  text_ += others.text_;
  flash_ += others.flash_;
  ram_ += others.ram_;
}

}  // namespace spiketrace::c
