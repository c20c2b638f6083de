// The kernels of a convolution. loops.h has the method.

#include <cstring>
#include <numeric>
#include <utility>

#include "backends/cpu/patches/loops.h"
#include "backends/cpu/routine.h"
#include "events/kernels/kernels.h"

namespace spiketrace::cpu {
namespace {

/// For each place of the input, the patches that it lies in. Its channels share the list.
template <class T>
class PatchTable {
 public:
  PatchTable(const Patches& x, const Setting& setting, std::int64_t result_width)
      : outputs(result_width / (x.layout.size() / x.inputs)),
        x_(x.events),
        patches_(x.layout.size() / x.inputs),
        width_(setting.format(x.events.bits).width),
        channels_(channels_of(x, width_)),
        begin_(width_ / channels_ + 2),
        members_(x.layout.size() / channels_) {
    const auto for_each_member = [&](const auto& visit) {
      x.layout.for_each([&](std::int64_t index, std::int64_t address) {
        if (index % channels_ == 0) visit(index, address / channels_);
      });
    };
    // A counting sort. Place p is counted at p + 2, so that placing its members leaves the begins.
    for_each_member([&](std::int64_t, std::int64_t place) { ++begin_[place + 2]; });
    std::partial_sum(begin_.begin(), begin_.end(), begin_.begin());
    for_each_member([&](std::int64_t index, std::int64_t place) {
      members_[begin_[place + 1]++] = {static_cast<std::uint32_t>(index / x.inputs * outputs),
                                       static_cast<std::uint32_t>(index % x.inputs * outputs)};
    });
  }

  /// It lives in the worker's memory.
  patches::Walk<T> walk(Worker& worker, std::int64_t sample, std::int64_t step) const {
    const Word* const bits = worker.row<Word>(x_.bits, sample, step);
    const std::int64_t words = words_for(width_);
    const std::int64_t events = bit_kernels().count(bits, words);
    auto* const ids = worker.ids.reserve<std::uint32_t>(2 * width_ + kCompactSlack);
    bit_kernels().compact(bits, words, static_cast<double>(events) / words, ids);
    std::uint32_t* const places = ids + events;
    // A division would cost as much as a narrow row of the walk. This is exact below 2^32.
    const double per_channel = 1.0 / channels_;
    std::int64_t members = 0;
    for (std::int64_t e = 0; e < events; ++e) {
      places[e] = static_cast<std::uint32_t>((ids[e] + 0.5) * per_channel);
      members += begin_[places[e] + 1] - begin_[places[e]];
    }
    // They count as they would in the patches.
    worker.counters.event_rows += patches_;
    worker.counters.events += members;
    return {.begin = begin_.data(),
            .members = members_.data(),
            .channels = static_cast<std::uint32_t>(channels_),
            .outputs = static_cast<std::uint32_t>(outputs),
            .ids = ids,
            .places = places,
            .events = events,
            .values = x_.values ? worker.row<T>(x_.values, sample, step) : nullptr};
  }

  /// For ChannelWalk::patches, with the zeros after the last patch. Empty if most would be those.
  std::vector<std::uint32_t> patches_by_offset(std::int64_t offsets) const {
    const std::int64_t places = width_ / channels_;
    if (places * offsets > 2 * std::ssize(members_)) return {};
    const auto zeros = static_cast<std::uint32_t>(patches_ * outputs);
    std::vector<std::uint32_t> table(places * offsets, zeros);
    for (std::int64_t place = 0; place < places; ++place) {
      for (std::uint32_t k = begin_[place]; k < begin_[place + 1]; ++k) {
        const auto [patch, weight] = members_[k];
        std::uint32_t& entry = table[place * offsets + weight / (channels_ * outputs)];
        if (std::exchange(entry, patch) != zeros) return {};  // A broadcast view.
      }
    }
    return table;
  }

  std::int64_t channels() const { return channels_; }

  std::int64_t outputs;

 private:
  /// The most neighbouring entries that every patch takes all together, or not at all.
  static std::int64_t channels_of(const Patches& x, std::int64_t width) {
    const auto& [dims, strides, offset] = x.layout;
    if (strides.back() != 1) return 1;
    std::int64_t channels = std::gcd(std::gcd(dims.back(), offset), std::gcd(x.inputs, width));
    for (std::size_t axis = 0; axis + 1 < strides.size(); ++axis)
      channels = std::gcd(channels, strides[axis]);
    return channels;
  }

  Events x_;
  std::int64_t patches_, width_, channels_;
  std::vector<std::uint32_t> begin_;
  std::vector<patches::Member> members_;
};

template <class T>
class PatchProductRoutine final : public Routine {
 public:
  PatchProductRoutine(const kernel::PatchProduct& kernel, const Setting& setting)
      : kernel_(kernel),
        width_(setting.format(kernel.out).width),
        table_(kernel.x, setting, width_) {}

  void run(Worker& worker, const RowSpan& rows, const Slice&) override {
    for (std::int64_t r = 0; r < rows.count; ++r) {
      const RowSpan at = rows.single(r);
      T* const out = worker.row<T>(kernel_.out, at.sample, at.step);
      std::memset(out, 0, width_ * sizeof(T));
      loops_.multiply(table_.walk(worker, at.sample, at.step), worker.row<T>(kernel_.matrix), out,
                      table_.outputs);
    }
  }

 private:
  const patches::Loops<T>& loops_ = patches::loops<T>();
  const kernel::PatchProduct& kernel_;
  std::int64_t width_;
  PatchTable<T> table_;
};

/// Each slice owns some columns, and takes the rows in order. See also early_sum.h.
template <class T>
class PatchOuterRoutine final : public Routine {
 public:
  PatchOuterRoutine(const kernel::PatchOuter& kernel, const Setting& setting)
      : kernel_(kernel),
        width_(setting.format(kernel.g).width),
        table_(kernel.x, setting, width_),
        offsets_(kernel.x.inputs / table_.channels()),
        patches_(table_.patches_by_offset(offsets_)) {}

  double work(const Worker& launch) const override {
    const auto rows = static_cast<double>(launch.samples * launch.steps);
    return rows * kernel_.x.layout.size() * table_.outputs / 16;
  }

  std::int64_t slices(const Worker& launch, int threads) const override {
    return std::min(Routine::slices(launch, threads), divide_up(table_.outputs, kUnit));
  }

  void run(Worker& worker, const RowSpan&, const Slice& slice) override {
    const auto [first, count] = slice.of(table_.outputs, kUnit);
    for (std::int64_t sample = 0; sample < worker.samples; ++sample) {
      T* const sum = worker.row<T>(kernel_.sum, sample) + first;
      for (std::int64_t step = 0; step < worker.steps; ++step) {
        const T* const g = worker.row<T>(kernel_.g, sample, step);
        const patches::Walk<T> x = table_.walk(worker, sample, step);
        if (patches_.empty()) {
          loops_.correlate(x, g + first, sum, count);
        } else if (x.events > 0) {
          correlate_by_channel(worker, x, followed_by_zeros(worker, g) + first, sum, count);
        }
      }
    }
  }

 private:
  static constexpr std::int64_t kUnit = kLine / sizeof(T);

  /// Reading g in order also brings it near faster than the walk would.
  const T* followed_by_zeros(Worker& worker, const T* g) const {
    T* const copy = worker.panels.reserve<T>(width_ + table_.outputs);
    std::fill_n(std::copy_n(g, width_, copy), table_.outputs, 0);
    return copy;
  }

  void correlate_by_channel(Worker& worker, const patches::Walk<T>& x, const T* g, T* sum,
                            std::int64_t columns) const {
    // Each channel's list has room for an event at every place.
    const std::int64_t room = std::ssize(patches_) / offsets_;
    auto* const counts = worker.bounds.reserve<std::uint32_t>(x.channels * (room + 1));
    std::uint32_t* const places = counts + x.channels;
    T* const values = x.values ? worker.values.reserve<T>(x.channels * room) : nullptr;
    std::fill_n(counts, x.channels, 0);
    for (std::int64_t e = 0; e < x.events; ++e) {
      const std::uint32_t channel = x.ids[e] - x.places[e] * x.channels;
      const std::int64_t entry = channel * room + counts[channel]++;
      places[entry] = x.places[e];
      if (values != nullptr) values[entry] = x.values[x.ids[e]];
    }
    for (std::int64_t channel = 0; channel < x.channels; ++channel) {
      if (counts[channel] == 0) continue;
      loops_.correlate_channel({.patches = patches_.data(),
                                .offsets = offsets_,
                                .offset_stride = x.channels * table_.outputs,
                                .places = places + channel * room,
                                .events = counts[channel],
                                .values = values ? values + channel * room : nullptr},
                               g, sum + channel * x.outputs, columns);
    }
  }

  const patches::Loops<T>& loops_ = patches::loops<T>();
  const kernel::PatchOuter& kernel_;
  std::int64_t width_;
  PatchTable<T> table_;
  std::int64_t offsets_;
  std::vector<std::uint32_t> patches_;
};

template <class T>
class PatchBackRoutine final : public Routine {
 public:
  PatchBackRoutine(const kernel::PatchBack& kernel, const Setting& setting)
      : kernel_(kernel),
        width_(setting.format(kernel.out).width),
        outputs_(setting.format(kernel.g.bits).inner),
        patches_(setting.format(kernel.g.bits).width / outputs_) {
    kernel.layout.for_each_run([&](std::int64_t, std::int64_t address) {
      for (std::int64_t j = 0; j < kernel.layout.dims.back(); ++j) {
        if (j % kernel.piece % kPadding == 0) targets_.push_back(address + j);
      }
    });
  }

  void run(Worker& worker, const RowSpan& rows, const Slice&) override {
    T* const sum = worker.values.reserve<T>(width_ + kPadding);
    for (std::int64_t r = 0; r < rows.count; ++r) {
      const Word* const bits = worker.rows<Word>(kernel_.g.bits, rows)[r];
      worker.counters.event_rows += patches_;
      worker.counters.events += bit_kernels().count(bits, patches_ * words_for(outputs_));
      std::fill_n(sum, width_ + kPadding, 0);
      loops_.spread({.bits = bits,
                     .g = worker.rows<T>(kernel_.g.values, rows)[r],
                     .patches = patches_,
                     .outputs = outputs_,
                     .targets = targets_.data(),
                     .lines = std::ssize(targets_) / patches_},
                    worker.row<T>(kernel_.matrix), sum);
      std::copy_n(sum, width_, worker.rows<T>(kernel_.out, rows)[r]);
    }
  }

 private:
  static constexpr std::int64_t kPadding = kernel::PatchBack::kPadding;

  const patches::Loops<T>& loops_ = patches::loops<T>();
  const kernel::PatchBack& kernel_;
  std::int64_t width_, outputs_, patches_;
  std::vector<std::uint32_t> targets_;
};

}  // namespace

RoutinePtr prepare(const kernel::PatchBack& kernel, const Setting& setting) {
  return make_routine<PatchBackRoutine>(kernel, setting);
}

RoutinePtr prepare(const kernel::PatchProduct& kernel, const Setting& setting) {
  return make_routine<PatchProductRoutine>(kernel, setting);
}

RoutinePtr prepare(const kernel::PatchOuter& kernel, const Setting& setting) {
  return make_routine<PatchOuterRoutine>(kernel, setting);
}

}  // namespace spiketrace::cpu
