#pragma once

#include <compare>

#include "logic/syntax/terms.h"

// How xlog compares values. Its order is total, with -0.0 below 0.0 and NaN above all. Its equality
// is IEEE's, under which the two zeros are equal, and NaN differs from itself.
namespace spiketrace::logic::xlog {

std::strong_ordering order_of(const Number& a, const Number& b);
bool differ(const Number& a, const Number& b);

/// Numbers come first, and then all else by its text.
std::strong_ordering order_of(clingo::Symbol a, clingo::Symbol b);
bool differ(clingo::Symbol a, clingo::Symbol b);
void sort_values(std::vector<clingo::Symbol>& values);

/// Refuses any other term.
Number required_number(clingo::Symbol symbol);
/// Refuses a number that `type` cannot hold. With no type, any fits.
Number fitted(const Number& number, std::string_view type);

}  // namespace spiketrace::logic::xlog
