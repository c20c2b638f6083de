#include "events/wiring.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/dispatch.h"
#include "base/platform.h"
#include "base/strided.h"

namespace spiketrace {
namespace {

std::vector<std::uint32_t> zeroed_list(std::size_t count) {
  std::vector<std::uint32_t> list;
  list.reserve(count);
  prefer_huge_pages(list.data(), count * sizeof(std::uint32_t));
  list.resize(count);
  return list;
}

void check_neurons(std::int64_t sources, std::int64_t targets) {
  if (std::min(sources, targets) >= 0 && std::max(sources, targets) <= kMaxNeurons) return;
  fail("the matrix has the shape [{}, {}]; give sizes from 0 to {}", sources, targets, kMaxNeurons);
}

void check_offsets(const Fanout& fanout, std::int64_t rows) {
  const std::vector<std::int64_t>& offsets = fanout.offsets;
  if (std::ssize(offsets) != rows + 1) {
    fail("indptr has {} entries; give {}, one more than the lists that it bounds", offsets.size(),
         rows + 1);
  }
  if (offsets.front() != 0 || offsets.back() != std::ssize(fanout.ends)) {
    fail("indptr runs from {} to {}; it must run from 0 to {}, the number of indices",
         offsets.front(), offsets.back(), fanout.ends.size());
  }
  if (const auto fall = std::ranges::is_sorted_until(offsets); fall != offsets.end()) {
    fail("indptr falls from {} to {} at entry {}; it must never fall", fall[-1], *fall,
         fall - offsets.begin());
  }
}

}  // namespace

std::vector<std::uint32_t> checked_indices(const TensorView& indices, std::int64_t bound,
                                           const char* name) {
  const std::int64_t count = element_count(indices.dims);
  if (count > kMaxStoredSynapses) {
    fail("{} has {} entries, past the limit of {}; split the matrix, or generate it", name, count,
         kMaxStoredSynapses);
  }
  if (count > 0 && (is_float(indices.dtype) || indices.dtype == DType::boolean)) {
    fail<TypeError>("{} holds {}; give integers", name, to_string(indices.dtype));
  }
  std::vector<std::uint32_t> list = zeroed_list(count);
  with_element_type(indices.dtype, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      layout_of(indices).for_each([&](std::int64_t at, std::int64_t address) {
        const auto index = +static_cast<const T*>(indices.data)[address];
        if (std::cmp_less(index, 0) || std::cmp_greater_equal(index, bound)) {
          fail("entry {} of {} is {}, which is out of range; give one from 0 to {}", at, name,
               index, bound - 1);
        }
        list[at] = static_cast<std::uint32_t>(index);
      });
    }
  });
  return list;
}

Fanout group_by_row(std::int64_t row_count, const std::vector<std::uint32_t>& rows,
                    const std::vector<std::uint32_t>& ends) {
  Fanout fanout{std::vector<std::int64_t>(row_count + 1), zeroed_list(ends.size()),
                zeroed_list(ends.size())};
  for (const std::uint32_t row : rows) ++fanout.offsets[row];
  std::partial_sum(fanout.offsets.begin(), fanout.offsets.end(), fanout.offsets.begin());
  for (std::int64_t slot = std::ssize(rows) - 1; slot >= 0; --slot) {
    const std::int64_t at = --fanout.offsets[rows[slot]];
    fanout.ends[at] = ends[slot];
    fanout.slots[at] = static_cast<std::uint32_t>(slot);
  }
  return fanout;
}

Wiring::Wiring(std::int64_t sources, std::int64_t targets) : sources_(sources), targets_(targets) {
  check_neurons(sources, targets);
  stored_ = sources * targets;
  if (stored_ > kMaxStoredSynapses) {
    fail("a dense matrix [{}, {}] is past the limit of {} synapses; split it", sources, targets,
         kMaxStoredSynapses);
  }
}

Wiring::Wiring(std::int64_t sources, std::int64_t targets, Fanout by_source)
    : sources_(sources),
      targets_(targets),
      stored_(std::ssize(by_source.ends)),
      by_source_(std::move(by_source)) {
  check_neurons(sources, targets);
  check_offsets(by_source_, sources);
  std::vector<bool> taken(by_source_.slots.empty() ? 0 : stored_);
  for (const std::uint32_t slot : by_source_.slots) taken.at(slot) = true;
  ensure(by_source_.slots.size() == taken.size() && std::ranges::count(taken, false) == 0,
         "each synapse has a weight of its own");
}

Wiring::Wiring(std::int64_t sources, std::int64_t targets, const Generator& generator)
    : sources_(sources), targets_(targets), generator_(generator) {
  check_neurons(sources, targets);
  if (!(generator.probability >= 0 && generator.probability <= 1)) {
    fail("the probability of a synapse is {}; give a number from 0 to 1", generator.probability);
  }
}

double Wiring::size() const {
  return generator_ ? generator_->probability * sources_ * targets_ : static_cast<double>(stored_);
}

const Fanout& Wiring::by_source() const {
  ensure(!generator_, "only stored synapses are listed");
  std::call_once(sources_listed_, [&] {
    if (!by_source_.offsets.empty()) return;
    Fanout all{std::vector<std::int64_t>(sources_ + 1), zeroed_list(stored_)};
    for (std::int64_t i = 0; i < sources_; ++i) {
      all.offsets[i + 1] = (i + 1) * targets_;
      std::iota(all.ends.begin() + all.offsets[i], all.ends.begin() + all.offsets[i + 1], 0);
    }
    by_source_ = std::move(all);
  });
  return by_source_;
}

const Fanout& Wiring::by_target() const {
  std::call_once(targets_listed_, [&] {
    const Fanout& given = by_source();
    std::vector<std::uint32_t> sources(stored_);
    for (std::int64_t i = 0; i < sources_; ++i) {
      std::fill(sources.begin() + given.offsets[i], sources.begin() + given.offsets[i + 1], i);
    }
    by_target_ = group_by_row(targets_, given.ends, sources);
    if (given.slots.empty()) return;
    for (std::uint32_t& slot : by_target_.slots) slot = given.slots[slot];
  });
  return by_target_;
}

}  // namespace spiketrace
