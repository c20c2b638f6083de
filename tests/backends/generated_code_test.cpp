// Generated code against the interpreter, bit for bit, and both against the C library.

#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <fstream>
#include <limits>

#include "backends/cpu/device.h"
#include "backends/maps.h"
#include "base/dispatch.h"
#include "spiketrace/base/random.h"
#include "support/engines.h"

namespace spiketrace::test {
namespace {

bool generates_code() { return cpu::describe_kernels().ends_with("generated code"); }

/// Which NaN it is may differ.
bool have_same_bits(const Columns& a, const Columns& b) {
  return std::ranges::equal(a, b, [](const auto& p, const auto& q) {
    return std::ranges::equal(p, q, [](double x, double y) {
      return std::bit_cast<std::uint64_t>(x) == std::bit_cast<std::uint64_t>(y) ||
             (std::isnan(x) && std::isnan(y));
    });
  });
}

/// Its operands come from far back, so that many values wait at once, and it overwrites its inputs.
kernel::Map crowded_map(Random& random, std::int32_t buffers) {
  std::vector<Opcode> opcodes;
  for (const OpcodeInfo& info : kOpcodes) {
    // Any one of these would leave the whole map to the interpreter.
    const std::array kInterpreted{Opcode::detach, Opcode::spike, Opcode::sin,
                                  Opcode::cos,    Opcode::fmod,  Opcode::power};
    if (std::ranges::count(kInterpreted, info.opcode) > 0) continue;
    opcodes.insert(opcodes.end(), is_costly(info.opcode) ? 1 : 4, info.opcode);
  }
  kernel::Map map{1 + random.below(70), {{.number = 0}, {.number = -0.0}, {.number = 0.7}}};
  for (std::int32_t k = 0; k < buffers; ++k) map.terms.push_back(load(k));
  const std::int64_t leaves = std::ssize(map.terms);
  for (const std::int64_t destination : random.permutation(buffers)) {
    for (std::int64_t left = 1 + random.below(5); left > 0; --left) {
      Term term{.kind = Term::Kind::compute, .opcode = opcodes[random.below(std::ssize(opcodes))]};
      for (std::int32_t& operand : term.operands)
        operand = random.below(random.below(3) == 0 ? leaves : std::ssize(map.terms));
      map.terms.push_back(term);
    }
    map.terms.back().destination = {static_cast<std::int32_t>(destination)};
  }
  return map;
}

TEST(GeneratedCode, HasTheInterpretersBitsWhenRegistersRunOut) {
  if (!generates_code()) GTEST_SKIP() << cpu::describe_kernels();
  for_each_instruction_set([] {
    Random random;
    for (int round = 0; generates_code() && round < 60; ++round) {
      const auto count = static_cast<std::int32_t>(1 + random.below(60));
      const kernel::Map map = crowded_map(random, count);
      Columns buffers(count, std::vector<double>(map.width));
      for (std::vector<double>& values : buffers) {
        for (double& value : values) value = random.below(8) == 0 ? 0 : 2 * random.normal();
      }
      const DType dtype = round % 2 == 0 ? DType::float32 : DType::float64;
      const auto run = [&] { return run_maps({map}, buffers, dtype); };
      ASSERT_TRUE(have_same_bits(with_interpreter(false, run), with_interpreter(true, run)))
          << round;
    }
  });
}

/// Of both signs and every size, and thick around 1 and where exp overflows.
template <class T>
std::vector<double> all_magnitudes() {
  using Limits = std::numeric_limits<T>;
  Random random;
  std::vector<double> values;
  const double largest_log = std::log(Limits::max());
  for (int k = 0; k < 500; ++k) {
    const double sign = k % 2 == 0 ? 1 : -1;
    values.push_back(sign * std::exp(0.98 * largest_log * (2 * random.uniform() - 1)));
    values.push_back(sign * std::exp(-20 * random.uniform()));
    values.push_back(sign + 0.4 * random.normal());
    values.push_back(sign * 0.97 * largest_log * random.uniform());
    values.push_back(largest_log - 0.01 - random.uniform());
  }
  for (double& value : values) value = static_cast<T>(value);
  return values;
}

template <class T>
void check_formula(Opcode opcode) {
  using Limits = std::numeric_limits<T>;
  const std::vector<double> x = all_magnitudes<T>();
  const Term term{.kind = Term::Kind::compute, .opcode = opcode, .destination = {1}};
  const auto width = static_cast<std::int64_t>(x.size());
  const std::vector<double> y = run_maps({{width, {load(0), term}}}, {x, x}, dtype_of<T>())[1];
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double exact = static_cast<T>(evaluate(opcode, x[i]));
    if (y[i] == exact || (std::isnan(y[i]) && std::isnan(exact))) continue;
    ASSERT_NEAR(y[i], exact, 4 * Limits::epsilon() * std::abs(exact) + 2 * Limits::min())
        << to_string(opcode) << " of " << x[i];
  }
}

TEST(Formulas, AreWithinFourRoundingsOfTheCLibrary) {
  for_each_engine([] {
    for (const Opcode opcode :
         {Opcode::exp, Opcode::expm1, Opcode::log, Opcode::log1p, Opcode::sigmoid, Opcode::tanh}) {
      check_formula<float>(opcode);
      check_formula<double>(opcode);
    }
  });
}

/// The bytes of this process's mappings that have these permissions and no file.
std::uint64_t anonymous_bytes(const std::string& permissions) {
  std::ifstream maps("/proc/self/maps");
  std::uint64_t bytes = 0;
  for (std::string line; std::getline(maps, line);) {
    if (line.find(" " + permissions + "p 00000000 00:00 0 ") == std::string::npos) continue;
    const std::string end = line.substr(line.find('-') + 1);
    bytes += std::stoull(end, nullptr, 16) - std::stoull(line, nullptr, 16);
  }
  return bytes;
}

TEST(GeneratedCode, IsNeverWritableAndIsFreedWithItsProgram) {
  if (!generates_code()) GTEST_SKIP() << cpu::describe_kernels();
  const Term square{.kind = Term::Kind::compute, .opcode = Opcode::square, .destination = {1}};
  const Program program = program_of({{5, {load(0), square}}}, 2, DType::float32);
  const std::uint64_t before = anonymous_bytes("r-x");
  const auto device = cpu::open_device(1);
  std::unique_ptr<Executable> loaded = device->load(program);
  EXPECT_GT(anonymous_bytes("r-x"), before);
  EXPECT_EQ(anonymous_bytes("rwx"), 0);
  loaded.reset();
  EXPECT_EQ(anonymous_bytes("r-x"), before);

  const auto interpreting = with_interpreter(true, [] { return cpu::open_device(1); });
  loaded = interpreting->load(program);
  EXPECT_EQ(anonymous_bytes("r-x"), before);
}

}  // namespace
}  // namespace spiketrace::test
