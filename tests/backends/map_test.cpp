#include <gtest/gtest.h>

#include <array>

#include "backends/cpu/device.h"
#include "backends/maps.h"
#include "base/dispatch.h"
#include "spiketrace/base/random.h"
#include "support/engines.h"

namespace spiketrace::test {
namespace {

/// Operands are drawn from all earlier terms, and results may overwrite inputs.
kernel::Map random_map(Random& random, std::int32_t buffers) {
  constexpr std::array kExact{Opcode::negate,   Opcode::abs,           Opcode::add,
                              Opcode::subtract, Opcode::minimum,       Opcode::greater,
                              Opcode::multiply, Opcode::greater_equal, Opcode::select,
                              Opcode::equal,    Opcode::multiply_add,  Opcode::subtract_product};
  kernel::Map map{1 + random.below(150), {load(0), load(1), load(2), {.number = 2}}};
  const std::vector<std::int64_t> destinations = random.permutation(buffers);
  for (const std::int64_t destination : destinations) {
    for (std::int64_t left = 1 + random.below(3); left > 0; --left) {
      Term term{.kind = Term::Kind::compute, .opcode = kExact[random.below(kExact.size())]};
      const std::int64_t known = std::ssize(map.terms);
      for (std::int32_t& operand : term.operands)
        operand = random.below(3) == 0 ? known - 1 : random.below(known);
      map.terms.push_back(term);
    }
    map.terms.back().destination = {static_cast<std::int32_t>(destination)};
  }
  return map;
}

TEST(Map, RandomProgramsAgreeWithALoop) {
  constexpr std::int32_t kBuffers = 5;
  for_each_engine([] {
    Random random;
    for (int round = 0; round < 200; ++round) {
      const kernel::Map map = random_map(random, kBuffers);
      Columns buffers(kBuffers, std::vector<double>(map.width));
      for (std::vector<double>& values : buffers) {
        for (double& value : values) value = random.below(4) - 1;
      }
      Columns expected = buffers;
      for (std::int64_t i = 0; i < map.width; ++i) {
        std::vector<double> values;
        for (const Term& term : map.terms) {
          const auto [a, b, c] = term.operands;
          if (term.kind == Term::Kind::compute) {
            values.push_back(evaluate(term.opcode, values[a], values[b], values[c]));
          } else {
            values.push_back(term.source ? buffers[term.source.buffer][i] : term.number);
          }
          if (term.destination) expected[term.destination.buffer][i] = values.back();
        }
      }
      ASSERT_EQ(run_maps({map}, buffers, DType::float64), expected) << round;
    }
  });
}

/// u = x s + c in any order, with s a splat and c shared. Then y = h = h / 2 + u, in `order`.
Program two_sweeps(std::int64_t width, Sweep::Order order, DType dtype) {
  enum : std::int32_t { kX, kS, kC, kY, kU, kH };
  const RowFormat row{RowFormat::Kind::reals, width};
  const auto compute = [](Opcode opcode, std::array<std::int32_t, 3> operands, std::int32_t to) {
    return Term{
        .kind = Term::Kind::compute, .opcode = opcode, .operands = operands, .destination = {to}};
  };
  const kernel::Map drive{width,
                          {load(kX),
                           {Term::Kind::splat, {kS}},
                           load(kC),
                           compute(Opcode::multiply_add, {0, 1, 2}, kU)}};
  const kernel::Map filter{width,
                           {load(kH),
                            {.number = 0.5},
                            load(kU),
                            compute(Opcode::multiply_add, {0, 1, 2}, kH),
                            compute(Opcode::copy, {3}, kY)}};
  return {.dtype = dtype,
          .buffers = {{row, Storage::block, "x"},
                      {{}, Storage::block, "s"},
                      {row, Storage::shared, "c"},
                      {row, Storage::block, "y"},
                      {row, Storage::tape},
                      {row, Storage::scratch}},
          .sweeps = {{.kernels = {drive}}, {order, {{kH, {kC}}}, {filter}}}};
}

template <class T>
void check_sweeps(std::int64_t width, std::int64_t steps, Sweep::Order order) {
  constexpr std::int64_t kSamples = 3;
  const Program program = two_sweeps(width, order, dtype_of<T>());
  const auto entry = [](std::int64_t port, std::int64_t b, std::int64_t t, std::int64_t i) {
    return static_cast<T>((port + 5 * b + 3 * t + i * i) % 7);
  };
  const auto device = cpu::open_device(1);
  std::vector<std::unique_ptr<Array>> arrays;
  std::vector<Array*> ports(program.buffers.size());
  for (std::int64_t port = 0; port < 4; ++port) {
    const Buffer& buffer = program.buffers[port];
    const bool is_shared = buffer.storage == Storage::shared;
    const ArrayShape shape{program.dtype, buffer.format, is_shared ? 1 : kSamples,
                           is_shared ? 1 : steps};
    ports[port] = arrays.emplace_back(device->allocate(shape)).get();
    ports[port]->write([&](const HostRows& rows) {
      for (std::int64_t k = 0; k < shape.samples * shape.steps; ++k) {
        for (std::int64_t i = 0; i < shape.format.width; ++i)
          rows.row<T>(k / steps, k % steps)[i] = entry(port, k / steps, k % steps, i);
      }
    });
  }
  device->load(program)->run({.samples = kSamples, .steps = steps, .ports = ports});
  ports[3]->read([&](const HostRows& rows) {
    for (std::int64_t k = 0; k < kSamples * width; ++k) {
      const std::int64_t b = k / width, i = k % width;
      T h = entry(2, 0, 0, i);
      for (std::int64_t done = 0; done < steps; ++done) {
        const std::int64_t t = order == Sweep::Order::forward ? done : steps - 1 - done;
        h = h / 2 + (entry(0, b, t, i) * entry(1, b, t, 0) + entry(2, 0, 0, i));
        ASSERT_EQ(rows.row<T>(b, t)[i], h) << width << " wide, step " << t << " of " << steps;
      }
    }
  });
}

TEST(Map, JoinedRowsAndWholeBlocksAgreeWithALoop) {
  for_each_engine([] {
    for (const std::int64_t width : {1, 5, 16, 20, 33, 64, 70}) {
      for (const std::int64_t steps : {1, 7, 8, 17, 37}) {
        check_sweeps<float>(width, steps, Sweep::Order::forward);
        check_sweeps<double>(width, steps, Sweep::Order::backward);
      }
    }
  });
}

TEST(Map, FlushesSubnormalsAndRestoresTheCallersMode) {
  const volatile double small = 1e-160;
  const Term square{.kind = Term::Kind::compute, .opcode = Opcode::square, .destination = {1}};
  EXPECT_EQ(run_maps({{1, {load(0), square}}}, {{small}, {1}}, DType::float64)[1][0], 0);
  EXPECT_GT(small * small, 0);
}

}  // namespace
}  // namespace spiketrace::test
