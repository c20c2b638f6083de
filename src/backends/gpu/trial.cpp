// Drivers miscompile, so a program runs beside the CPU before it is trusted. Its ports are filled
// with random numbers, since a user's first block may be too quiet to show a fault.
//
// Two correct devices differ by rounding, and rounding can flip a spike, which changes all that
// follows by any amount. So where they differ, the CPU runs twice more, with its numbers nudged
// one way and then the other, by far more than rounding does. A spike that rounding can flip, one
// of the nudges flips too. An entry is wrong only if it is much further off than they moved it.

#include "backends/gpu/trial.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "backends/cpu/device.h"
#include "backends/for_each_kernel.h"
#include "base/dispatch.h"
#include "events/kernels/kernels.h"
#include "spiketrace/base/random.h"

namespace spiketrace::gpu {
namespace {

/// What fills the ports. A shared port of one number is often a switch, such as "training", so
/// both of its settings are tried.
enum class Filling : std::uint8_t {
  switches_off,  ///< numbers of either sign, and some zeros
  switches_on,   ///< the same
  positive,      ///< for a program that those take out of the range of a logarithm or a root
};

/// By buffer, the entries of each port that the program writes.
using Outcome = std::map<std::int32_t, std::vector<float>>;

/// Relative to the number nudged.
constexpr double kNudge = 0x1p-14;

double signed_draw(Random& random) { return 2 * random.uniform() - 1; }

/// Whole numbers stay, for they count things and are rarely rounded.
Program with_nudged_literals(Program program, double nudge) {
  Random random;
  for_each_kernel(program, [&](Kernel& kernel) {
    auto* map = std::get_if<kernel::Map>(&kernel);
    if (map == nullptr) return;
    for (kernel::Map::Term& term : map->terms) {
      if (term.number != std::floor(term.number)) term.number *= 1 + nudge * signed_draw(random);
    }
  });
  return program;
}

bool is_all_finite(const Outcome& outcome) {
  return std::ranges::all_of(outcome, [](const auto& port) {
    return std::ranges::all_of(port.second, [](float value) { return std::isfinite(value); });
  });
}

/// `nudged` has the CPU's further outcomes, if there are any yet.
bool is_close(const Outcome& actual, const Outcome& expected, const std::vector<Outcome>& nudged) {
  constexpr double kRounding = 1e-4, kNudgesAllowed = 4;
  // In a very wide row the nudges flip many spikes, whose effects cancel here and there.
  constexpr std::size_t kEntriesForEachOutlier = 10'000;
  for (const auto& [port, wanted] : expected) {
    const std::vector<float>& given = actual.at(port);
    std::size_t outliers = 0;
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      double allowed = kRounding * (1 + std::abs(wanted[i]));
      for (const Outcome& other : nudged)
        allowed += kNudgesAllowed * std::abs(other.at(port)[i] - wanted[i]);
      // Devices differ in how far a NaN spreads, since a product may skip its zeros.
      if (!std::isfinite(allowed)) continue;
      const bool is_within = std::abs(given[i] - wanted[i]) <= allowed;
      if (!is_within) ++outliers;
    }
    if (outliers > wanted.size() / kEntriesForEachOutlier) return false;
  }
  return true;
}

class Trial {
 public:
  Trial(const Program& program, Executable& tried, const Allocator& allocate)
      : program_(program), tried_(tried), allocate_(allocate) {
    for_each_kernel(program, [&](const Kernel& kernel) {
      if (const auto* noise = std::get_if<kernel::Noise>(&kernel)) keys_.insert(noise->key.buffer);
      for (const KernelOperand& operand : operands_of(kernel)) {
        if (operand.access != Access::read) written_.insert(operand.ref.buffer);
      }
    });
    for (const Sweep& sweep : program.sweeps) {
      for (const Sweep::Carry& carry : sweep.carries) written_.insert(carry.last.buffer);
    }
    constexpr std::int64_t kLargeRow = 1 << 22;
    for (const Buffer& buffer : program.buffers) {
      if (buffer.storage != Storage::shared && buffer.format.width > kLargeRow) samples_ = 1;
    }
  }

  bool passes() {
    bool has_compared = false;
    for (const Filling filling : {Filling::switches_off, Filling::switches_on}) {
      const Outcome expected = run_on_cpu(filling, 0);
      if (!is_all_finite(expected)) continue;
      if (!agrees(filling, expected)) return false;
      has_compared = true;
    }
    return has_compared || agrees(Filling::positive, run_on_cpu(Filling::positive, 0));
  }

 private:
  static constexpr std::int64_t kSteps = 4;

  bool agrees(Filling filling, const Outcome& expected) {
    const Outcome actual = run(tried_, allocate_, filling, 0);
    return is_close(actual, expected, {}) ||
           is_close(actual, expected, {run_on_cpu(filling, kNudge), run_on_cpu(filling, -kNudge)});
  }

  Outcome run_on_cpu(Filling filling, double nudge) const {
    const Program program = with_nudged_literals(program_, nudge);
    const Allocator allocate = [&](const ArrayShape& shape) { return cpu_->allocate(shape); };
    return run(*cpu_->load(program), allocate, filling, nudge);
  }

  Outcome run(Executable& executable, const Allocator& allocate, Filling filling,
              double nudge) const {
    std::vector<std::unique_ptr<Array>> arrays(program_.buffers.size());
    std::vector<Array*> ports(arrays.size());
    for (std::int32_t index = 0; index < std::ssize(arrays); ++index) {
      const Buffer& buffer = program_.buffers[index];
      if (buffer.port.empty()) continue;
      arrays[index] = allocate({.dtype = program_.dtype,
                                .format = buffer.format,
                                .samples = buffer.storage == Storage::shared ? 1 : samples_,
                                .steps = buffer.storage == Storage::block ? kSteps : 1});
      ports[index] = arrays[index].get();
      fill(*arrays[index], index, filling, nudge);
    }
    executable.run({.samples = samples_, .steps = kSteps, .ports = ports});
    Outcome outcome;
    for (std::int32_t index = 0; index < std::ssize(arrays); ++index) {
      if (arrays[index] && written_.contains(index)) outcome[index] = entries_of(*arrays[index]);
    }
    return outcome;
  }

  /// One entry of a port of reals.
  double draw(std::int32_t index, Filling filling, double nudge, Random& random) const {
    const Buffer& buffer = program_.buffers[index];
    const bool is_shared = buffer.storage == Storage::shared;
    if (keys_.contains(index)) return static_cast<double>(random.below(1 << 24));
    const double factor = 1 + nudge * signed_draw(random);
    if (filling == Filling::positive) return factor * (1 - random.uniform());
    if (is_shared && buffer.format.width == 1) return filling == Filling::switches_on ? 1 : 0;
    if (!is_shared && random.uniform() >= share_active(buffer.format, 0.75)) return 0;
    // A square matrix of such numbers keeps the size of what it multiplies.
    const double size = is_shared ? 2 / std::sqrt(std::sqrt(buffer.format.width)) : 2;
    return factor * size * signed_draw(random);
  }

  /// A large network costs what its events do, so a wide row has no more than a narrow one.
  static double share_active(const RowFormat& format, double most) {
    constexpr double kMostEvents = 4096;
    return std::min(most, kMostEvents / static_cast<double>(format.width));
  }

  void fill(Array& array, std::int32_t index, Filling filling, double nudge) const {
    const ArrayShape& shape = array.shape();
    Random random = Random(static_cast<std::uint64_t>(filling)).fork(index);
    array.write([&](const HostRows& rows) {
      for_each_entry(shape, rows, [&](std::byte* row, std::int64_t i) {
        if (shape.format.kind == RowFormat::Kind::bits) {
          const std::int64_t bit = place_of_bit(shape.format, i);
          if (random.uniform() < share_active(shape.format, 0.4))
            row[bit / 8] |= std::byte{1} << bit % 8;
          return;
        }
        with_real_type(shape.dtype, [&]<class T>(T) {
          reinterpret_cast<T*>(row)[i] = static_cast<T>(draw(index, filling, nudge, random));
        });
      });
    });
  }

  static std::vector<float> entries_of(const Array& array) {
    const ArrayShape& shape = array.shape();
    std::vector<float> entries;
    array.read([&](const HostRows& rows) {
      for_each_entry(shape, rows, [&](const std::byte* row, std::int64_t i) {
        if (shape.format.kind == RowFormat::Kind::bits) {
          const std::int64_t bit = place_of_bit(shape.format, i);
          entries.push_back(static_cast<float>(std::to_integer<int>(row[bit / 8] >> bit % 8) & 1));
          return;
        }
        with_real_type(shape.dtype, [&]<class T>(T) {
          entries.push_back(static_cast<float>(reinterpret_cast<const T*>(row)[i]));
        });
      });
    });
    return entries;
  }

  static std::int64_t place_of_bit(const RowFormat& format, std::int64_t entry) {
    const std::int64_t bits_in_run = words_for(format.inner) * kWordBits;
    return entry / format.inner * bits_in_run + entry % format.inner;
  }

  template <class Visit>
  static void for_each_entry(const ArrayShape& shape, const HostRows& rows, const Visit& visit) {
    for (std::int64_t sample = 0; sample < shape.samples; ++sample) {
      for (std::int64_t step = 0; step < shape.steps; ++step) {
        for (std::int64_t i = 0; i < shape.format.width; ++i)
          visit(rows.row<std::byte>(sample, step), i);
      }
    }
  }

  const Program& program_;
  Executable& tried_;
  const Allocator& allocate_;
  std::unique_ptr<Device> cpu_ = cpu::open_device(1);
  /// The buffers that the program writes, and those that key its random numbers.
  std::set<std::int32_t> written_, keys_;
  std::int64_t samples_ = 3;
};

}  // namespace

bool agrees_with_cpu(const Program& program, Executable& tried, const Allocator& allocate) {
  return Trial(program, tried, allocate).passes();
}

}  // namespace spiketrace::gpu
