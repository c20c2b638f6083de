#pragma once

// Highway compiles a file of loops once for each instruction set, in a namespace of that set's own.
// There the file gathers its loops into a table of functions for each real type, and defines
// `for_float` and `for_double`, which return those.

/// Defines `chosen<float>()` and `chosen<double>()`, which return the tables of the widest set that
/// this processor has. It belongs under HWY_ONCE, in the namespace that holds Highway's.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
#define SPIKETRACE_CHOOSE_SIMD_TABLE(Table, chosen) \
  HWY_EXPORT(for_float);                            \
  HWY_EXPORT(for_double);                           \
  template <>                                       \
  const Table<float>& chosen() {                    \
    return *HWY_DYNAMIC_DISPATCH(for_float)();      \
  }                                                 \
  template <>                                       \
  const Table<double>& chosen() {                   \
    return *HWY_DYNAMIC_DISPATCH(for_double)();     \
  }
// NOLINTEND(bugprone-macro-parentheses)
