// Every row of the table of opcodes, on every backend, against `evaluate`. A new row needs no new
// test.

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "backends/c/program.h"
#include "backends/c/text.h"
#include "backends/maps.h"
#include "base/shared_library.h"
#include "gpu/on_gpus.h"
#include "support/engines.h"
#include "support/files.h"

namespace spiketrace::test {
namespace {

constexpr std::int32_t kOperands = 3;
constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

/// The operands a, b and c, as numbers that a float holds exactly.
Columns edge_operands() {
  constexpr std::array<float, 20> kEdges{0,     1,    -1,    0.5,       -0.3,       1e-6, -1e-6,
                                         2.5,   -7,   30,    -30,       80,         -80,  200,
                                         -1000, 1e30, -1e30, kInfinity, -kInfinity, kNan};
  constexpr std::array<float, 6> kFewer{0, 1, -2.5, kInfinity, -kInfinity, kNan};
  Columns operands(kOperands);
  const auto add = [&](double a, double b, double c) {
    operands[0].push_back(a);
    operands[1].push_back(b);
    operands[2].push_back(c);
  };
  for (const float a : kEdges) {
    for (const float b : kEdges) add(a, b, 0.25);
  }
  for (const float a : kFewer) {
    for (const float b : kFewer) {
      for (const float c : kFewer) add(a, b, c);
    }
  }
  return operands;
}

/// The CPU has other code for each operand that may have just been computed. So there is a map for
/// each opcode and operand, which copies that operand first. Map k writes buffer kOperands + k.
std::vector<kernel::Map> opcode_maps(std::int64_t width) {
  std::vector<kernel::Map> maps;
  for (const OpcodeInfo& info : kOpcodes) {
    for (std::int32_t fresh = 0; fresh < info.arity; ++fresh) {
      const Term copy{.kind = Term::Kind::compute, .opcode = Opcode::copy, .operands = {fresh}};
      Term result{.kind = Term::Kind::compute,
                  .opcode = info.opcode,
                  .operands = {0, 1, 2},
                  .destination = {kOperands + static_cast<std::int32_t>(maps.size())}};
      result.operands[fresh] = kOperands;
      maps.push_back({width, {load(0), load(1), load(2), copy, result}});
    }
  }
  return maps;
}

template <class T>
bool agrees(double actual, double exact) {
  using Limits = std::numeric_limits<T>;
  const double expected = static_cast<T>(exact);
  if (std::isnan(expected)) return std::isnan(actual);
  if (std::isinf(expected)) return actual == expected;
  return std::abs(actual - expected) <= 8 * Limits::epsilon() * std::abs(expected) + Limits::min();
}

/// `run` takes the first three arguments of `run_maps`.
template <class T>
void check_every_opcode(const auto& run) {
  SCOPED_TRACE(to_string(dtype_of<T>()));
  Columns buffers = edge_operands();
  const std::size_t width = buffers[0].size();
  const std::vector<kernel::Map> maps = opcode_maps(width);
  buffers.resize(kOperands + maps.size(), std::vector<double>(width));
  const Columns results = run(maps, buffers, dtype_of<T>());
  for (const kernel::Map& map : maps) {
    const Term& result = map.terms.back();
    for (std::size_t i = 0; i < width; ++i) {
      const double a = buffers[0][i], b = buffers[1][i], c = buffers[2][i];
      const double actual = results[result.destination.buffer][i];
      const double exact = evaluate(result.opcode, a, b, c);
      if (agrees<T>(actual, exact)) continue;
      ADD_FAILURE() << fmt::format("{}({}, {}, {}) = {}, not {}", to_string(result.opcode), a, b, c,
                                   actual, exact);
      break;
    }
  }
}

void check_every_opcode_on(const DeviceOptions& device) {
  const auto run = [&](const auto&... arguments) { return run_maps(arguments..., device); };
  check_every_opcode<float>(run);
  check_every_opcode<double>(run);
}

/// As `run_maps`, but through the C backend and the system's compiler, in the current folder.
Columns run_maps_as_c(const std::vector<kernel::Map>& maps, Columns buffers, DType dtype) {
  const Program program = program_of(maps, buffers.size(), dtype);
  const c::CProgram code(program, "own", [](const Buffer& buffer) { return buffer.port; });
  const std::string name(to_string(dtype));
  std::ofstream source(name + ".c");
  c::Arrays ports;
  for (std::size_t k = 0; k < buffers.size(); ++k)
    ports.add_variable(c::real_type(dtype), fmt::format("p{}", k), maps[0].width, buffers[k]);
  source << "#include <math.h>\n" << c::define_reals(dtype) << code.arrays.text() << ports.text();
  // The arrays are static, so the test finds them through pointers.
  for (std::size_t k = 0; k < buffers.size(); ++k)
    source << fmt::format("real *const p{0}_at = p{0};\n", k);
  source << "void run(void) {\n" << code.step << "}\n";
  source.close();
  const std::string command = fmt::format(
      "${{CC:-cc}} -std=c99 -pedantic -Wall -Wextra -Wdouble-promotion -Wno-unused-variable "
      "-Werror -O1 "
      "-shared -fPIC {0}.c -o {0}.so -lm",
      name);
  EXPECT_EQ(std::system(command.c_str()), 0);  // NOLINT(bugprone-command-processor)

  const SharedLibrary library({fs::absolute(name + ".so")}, "the C did not compile");
  library.find<void()>("run")();
  for (std::size_t k = 0; k < buffers.size(); ++k) {
    const std::byte* row =
        *library.find<std::byte* const>((program.buffers[k].port + "_at").c_str());
    convert({row, dtype, {maps[0].width}, {1}}, DType::float64, buffers[k].data());
  }
  return buffers;
}

using EveryOpcode = InFolder;

TEST_F(EveryOpcode, HoldsAtTheEdgesOnTheCpu) {
  for_each_engine([] { check_every_opcode_on({.threads = 1}); });
}

TEST_F(EveryOpcode, HoldsAtTheEdgesInC) {
  check_every_opcode<float>(run_maps_as_c);
  check_every_opcode<double>(run_maps_as_c);
}

using EveryOpcodeOnGpus = OnGpus;

TEST_F(EveryOpcodeOnGpus, HoldsAtTheEdges) {
  for (const std::string& name : gpus) {
    SCOPED_TRACE(name);
    check_every_opcode_on({.name = name, .require_device = true});
  }
}

TEST_F(EveryOpcode, HasTheTraitsThatItsRowClaims) {
  const Columns x = edge_operands();
  for (const OpcodeInfo& info : kOpcodes) {
    SCOPED_TRACE(info.name);
    EXPECT_EQ(find_opcode(info.name), info.opcode);
    bool commutes = info.arity > 1, is_binary = true;
    for (std::size_t i = 0; i < x[0].size(); ++i) {
      const double value = evaluate(info.opcode, x[0][i], x[1][i], x[2][i]);
      commutes &= agrees<double>(evaluate(info.opcode, x[1][i], x[0][i], x[2][i]), value);
      is_binary &= value == 0 || value == 1;
    }
    EXPECT_EQ(info.is(OpcodeInfo::kCommutes), commutes);
    EXPECT_EQ(info.is(OpcodeInfo::kBinary), is_binary);
  }
}

TEST(Opcode, MinimumAndMaximumPassANanOn) {
  for (const Opcode opcode : {Opcode::minimum, Opcode::maximum}) {
    EXPECT_TRUE(std::isnan(evaluate(opcode, kNan, 1)));
    EXPECT_TRUE(std::isnan(evaluate(opcode, 1, kNan)));
  }
}

TEST(Opcode, IsSpelledByWholeWords) {
  const std::vector<std::string> names{"b", "x[a]"};
  const auto for_floats = [](std::string_view name) { return std::string(name) + "f"; };
  EXPECT_EQ(spell(Opcode::power, names), "pow(b, x[a])");
  EXPECT_EQ(spell(Opcode::abs, {names.data(), 1}, for_floats), "fabsf(b)");
  EXPECT_EQ(spell(Opcode::sigmoid, {names.data(), 1}, for_floats), "1 / (1 + expf(-b))");
}

}  // namespace
}  // namespace spiketrace::test
