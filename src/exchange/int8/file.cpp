#include "backends/c/text.h"
#include "base/fail.h"
#include "exchange/c_files.h"
#include "exchange/frozen.h"
#include "exchange/int8/step_code.h"

namespace spiketrace::exchange {
namespace {

constexpr const char* kInt8File =
    R"(/* A model from spiketrace, in integers alone. It is C99, and needs no heap and no library.
 *
 *   void {name}_reset(void);
 *       Begins a sequence. Call it before the first step.
 *   void {name}_step(const int16_t input[{inputs}], int32_t output[{outputs}]);
 *       Takes one step. An input of {NAME}_INPUT_ONE means 1, as does an output of {NAME}_ONE.
 *       An input or a spike of 0 costs no multiplication by its weights.
 *   int {name}_saturated(void);
 *       Whether, since the reset, a number has left its range and been held at the end of it.
 *       That is from -{range} to {range}, and far wider for whole numbers such as counters.
 */

#include <stdint.h>

#define {NAME}_INPUTS {inputs}
#define {NAME}_OUTPUTS {outputs}
#define {NAME}_INPUT_ONE {input_one}
#define {NAME}_ONE {one}

{code})";

constexpr const char* kInt8Functions = R"(
void {0}_reset(void) {{
{1}}}

void {0}_step(const int16_t* input, int32_t* output) {{
{2}}}

int {0}_saturated(void) {{
return {0}_has_saturated[0];
}})";

int8::Fractions checked_fractions(const CSourceOptions& options) {
  constexpr std::int64_t kFewest = 4;
  constexpr std::int64_t kMost = 26;
  constexpr std::int64_t kMostForInput = 15;
  const int8::Fractions defaults;
  const std::int64_t inside = options.fraction_bits.value_or(defaults.inside);
  const std::int64_t input = options.input_fraction_bits.value_or(defaults.input);
  if (inside < kFewest || inside > kMost)
    fail("--fraction-bits is {}; give from {} to {}", inside, kFewest, kMost);
  const std::int64_t most = std::min(inside, kMostForInput);
  if (input < 0 || input > most)
    fail("--input-fraction-bits is {}; give from 0 to {}", input, most);
  return {static_cast<int>(inside), static_cast<int>(input)};
}

}  // namespace

CFile int8_file(const Learner& learner, const CSourceOptions& options) {
  if (options.learn)
    fail("updates are too fine for weights of 8 bits; export with --learn or --int8, and not both");
  const int8::Fractions fractions = checked_fractions(options);
  const Step step = frozen_step(learner, false, "C");
  const int8::StepCode code = int8::translate(step, options.name, fractions);
  const std::string functions = fmt::format(kInt8Functions, options.name, code.reset, code.step);
  const std::string text = fmt::format(
      kInt8File, fmt::arg("name", options.name), fmt::arg("NAME", c::capitals(options.name)),
      fmt::arg("inputs", element_count(step.input.dims)),
      fmt::arg("outputs", element_count(step.output.dims)),
      fmt::arg("range", 1 << (30 - fractions.inside)), fmt::arg("input_one", 1 << fractions.input),
      fmt::arg("one", 1 << fractions.inside),
      fmt::arg("code", c::indented(code.arrays.text() + code.functions + functions)));
  return {text, {code.arrays.flash(), code.arrays.ram()}};
}

}  // namespace spiketrace::exchange
