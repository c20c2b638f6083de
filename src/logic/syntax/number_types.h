#pragma once

#include "logic/syntax/terms.h"

// xlog's types of number, by name.
namespace spiketrace::logic {

bool is_integer_type(std::string_view type);
bool is_real_type(std::string_view type);
/// `number` as a value of `type`, if that can hold it. Only a real is rounded, to f32.
std::optional<Number> as_type(const Number& number, std::string_view type);
/// The value of an integer type that has the same low bits.
__int128 wrapped(unsigned __int128 bits, std::string_view type);
/// The f64 with the same shortest text, so that 0.1 is still spelt 0.1.
double widened(float real);

}  // namespace spiketrace::logic
