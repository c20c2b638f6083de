// The kernels of a delay line. source/delays.cl has the arithmetic.

#include "backends/gpu/codegen/synapse_sums.h"

namespace spiketrace::gpu {
namespace {

std::int64_t length_of(const DelayLine& line, const LoopWriter& out) {
  return out.format(line.past).width / out.format(line.x).width;
}

/// Kernel source for a `Line`.
std::string line_for(const DelayLine& line, const char* sample, LoopWriter& out) {
  return fmt::format("line_of({}, {}, {}, {}, {})", out.rows(line.x), out.rows(line.past), sample,
                     out.format(line.x).width, length_of(line, out));
}

/// The lags and the two taps, each from `offset` on.
std::string matrices_of(const auto& kernel, const std::string& offset, LoopWriter& out) {
  return fmt::format("{1} + {0}, {2} + {0}, {3} + {0}", offset, out.reals(kernel.lags),
                     out.reals(kernel.taps.near), out.reals(kernel.taps.far));
}

}  // namespace

void write_loops(const kernel::Delay& delay, LoopWriter& out) {
  const std::int64_t outputs = out.format(delay.out).width;
  const std::string result = out.own(delay.out, LoopWriter::kWritten);
  const std::string line = line_for(delay.line, "sample", out);
  if (!delay.taps.near) {
    return out.each({outputs}, "{} = line_at({}, step - whole_lag({}, {}), i);", result, line,
                    out.own(delay.lags), length_of(delay.line, out));
  }
  out.each({outputs}, "if (i == 0) COUNT(DENSE_ROWS, 1);\n{} = sum_arrivals({}, step, {}, {});",
           result, line, matrices_of(delay, "i", out), outputs);
}

void write_loops(const kernel::DelayBack& back, LoopWriter& out) {
  const std::int64_t inputs = out.format(back.out).width;
  const std::int64_t outputs = out.format(back.g).width;
  const std::string result = out.own(back.out, LoopWriter::kWritten);
  const std::string wrapping =
      back.started ? fmt::format("1, {}[0] != 0", out.reals(back.started)) : "0, 0";
  const std::string reach =
      fmt::format("reach_of({}, sample, step, steps, {}, {})", out.rows(back.g),
                  back.window > 0 ? std::to_string(back.window) : "steps", wrapping);
  if (!back.taps.near) {
    return out.each({inputs}, "{} = later_by({}, whole_lag({}, ANY_LAG), i);", result, reach,
                    out.own(back.lags));
  }
  out.each({inputs}, "if (i == 0) COUNT(DENSE_ROWS, 1);\n{} = sum_reached({}, {}, {});", result,
           reach, matrices_of(back, fmt::format("i * {}L", outputs), out), outputs);
}

void write_loops(const kernel::DelaySum& sum, LoopWriter& out) {
  const std::int64_t inputs = out.format(sum.line.x).width;
  const std::int64_t lags = out.format(sum.lags).width;
  // The far taps follow the near ones, as if they were further inputs.
  const SynapseGrid taps(1, 2 * inputs, lags / inputs, {}, out);
  const auto add = [&](const std::string& earlier, const char* sample, Ref g) {
    return fmt::format(
        "add_arrivals({0}, {1}, {2}[s % {3}], s / {3}, {4}, steps, input % {5}, output)", earlier,
        line_for(sum.line, sample, out), out.reals(sum.lags), lags, out.rows(g), inputs);
  };
  if (sum.traces) {
    const auto inject = [&](const std::string& trace, Ref g) { return add(trace, "outer", g); };
    return write_trace_loops({sum.traces, sum.sum, sum.signals, sum.decays, sum.injections, inject},
                             taps, out);
  }
  const PartialSums sums(sum.sum, taps.synapses, taps.synapses, out);
  sums.write(taps, "samples", {.per_sample = 1},
             fmt::format("for (i64 b = outer; b < samples; b += {}) sum = {};\n", sums.parts(),
                         add("sum", "b", sum.injections.front())));
}

void write_loops(const kernel::Remember& remember, LoopWriter& out) {
  out.each({out.format(remember.out).width}, "{0} = line_at({1}, steps - 1 - i / {2}, i % {2});",
           out.own(remember.out, LoopWriter::kWritten), line_for(remember.line, "sample", out),
           out.format(remember.line.x).width);
}

}  // namespace spiketrace::gpu
