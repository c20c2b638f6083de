#pragma once

#include <functional>

namespace spiketrace::logic {

/// Runs `work`, and returns false if an integer division in it trapped.
///
/// clingo checks for a zero divisor, but not for -2147483648 / -1, nor for a factor that has
/// wrapped to 0. Either raises SIGFPE on x86, and depends on values that only grounding finds.
/// After a trap the frames inside `work` are dropped without their destructors, so it may hold no
/// lock while it divides. A SIGFPE on any other thread goes to the handler that was there before.
bool run_trapping_division(const std::function<void()>& work);

}  // namespace spiketrace::logic
