#include "backends/gpu/bit_logic.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/device.h"
#include "backends/gpu/library.h"
#include "base/fail.h"

namespace spiketrace::gpu {
namespace {

constexpr std::array kPhaseNames{"propagate", "evaluate", "merge", "test"};
constexpr std::int64_t kWordBytes = sizeof(std::uint64_t);

#define SPIKETRACE_SPELL(...) #__VA_ARGS__
#define SPIKETRACE_TEXT_OF(...) SPIKETRACE_SPELL(__VA_ARGS__)

std::string bit_logic_library() {
  std::string source =
      "typedef struct { " SPIKETRACE_TEXT_OF(SPIKETRACE_BIT_COMPONENT_FIELDS) " } Component;\n";
  for (const auto& [name, value] : std::initializer_list<std::pair<const char*, std::int64_t>>{
           {"TILE", BitLogic::kTile},
           {"REPEAT", BitLogic::kRepeat},
           {"SOMEWHERE_TRUE", BitLogic::kSomewhereTrue},
           {"SOMEWHERE_FALSE", BitLogic::kSomewhereFalse},
           {"SEVERAL", BitLogic::kSeveral},
           {"ACCEPTED", BitLogic::kAccepted},
           {"PRUNED", BitLogic::kPruned},
           {"NO_MODEL", BitLogic::kNoModel},
           {"NOT_REPRODUCED", BitLogic::kNotReproduced}}) {
    source += fmt::format("#define {} ({})\n", name, value);
  }
  return source + source_file("bit_logic.cl");
}

std::vector<KernelSource> bit_logic_sources(std::int64_t lanes) {
  constexpr const char* kText = R"(
KERNEL(GROUP_SIZE) NAME(BATCH, GLOBAL u64* scratch, i64 scratch_words, i64 workers, i64 items) {{
  const i64 worker = GROUP * GROUP_SIZE + LANE_IN_GROUP;
  for (i64 item = worker; worker < workers && item < items; item += workers)
    {}(given, components, work, results, item, scratch + worker * scratch_words);
}}
)";
  std::vector<KernelSource> sources;
  for (const char* phase : kPhaseNames)
    sources.push_back({phase, lanes, fmt::format(kText, phase)});
  return sources;
}

BitLogic first_items_of(BitLogic batch) {
  constexpr std::int64_t kMostItems = 512;
  for (std::int64_t& items : batch.items) items = std::min(items, kMostItems);
  batch.is_partial = true;
  return batch;
}

bool accepts_any(const BitLogic& batch, const std::vector<std::uint64_t>& results) {
  return std::count(results.begin(), results.begin() + batch.verdict_words, BitLogic::kAccepted) >
         0;
}

}  // namespace

std::vector<std::uint64_t> BitLogicRunner::run(const BitLogic& batch) {
  const DriverInfo& info = workspace_.queue.info();
  const auto* components = reinterpret_cast<const BitLogic::Component*>(batch.given.data());
  if (!info.has_float64 && std::any_of(components, components + batch.components,
                                       [](const auto& c) { return c.weights != 0; }))
    fail("{} has no float64, which probabilities need; choose another device", info.name);
  // Both run one text, whose weights are only added, and in a fixed order. So their bits agree.
  const auto trial = [&](const std::vector<Handle>& tried) {
    const BitLogic part = first_items_of(batch);
    std::vector<std::uint64_t> expected = cpu::open_device(1)->run(part);
    if (!accepts_any(part, expected))
      std::fill(expected.begin() + part.verdict_words, expected.end(), 0);
    return run(part, tried) == expected;
  };
  if (kernels_.empty()) {
    kernels_ = workspace_.compiler.compile(bit_logic_library(), bit_logic_sources(lanes_),
                                           workspace_.uncounted(trial));
  }
  return run(batch, kernels_);
}

std::vector<std::uint64_t> BitLogicRunner::run(const BitLogic& batch,
                                               const std::vector<Handle>& kernels) {
  constexpr std::int64_t kScratchWords = 8 << 20, kMostWorkers = 1 << 17;
  Queue& queue = workspace_.queue;
  const std::int64_t workers =
      std::clamp<std::int64_t>(kScratchWords / batch.scratch_words, 1,
                               std::min(std::ranges::max(batch.items), kMostWorkers));
  const Allocation given(queue, std::ssize(batch.given) * kWordBytes),
      work(queue, batch.work_words * kWordBytes), results(queue, batch.result_words * kWordBytes),
      scratch(queue, workers * batch.scratch_words * kWordBytes);
  queue.upload(given, std::as_bytes(std::span(batch.given)));
  {
    const Queue::HotPath hot(queue);
    for (std::size_t phase = 0; phase < kPhaseNames.size(); ++phase) {
      if (batch.poll) batch.poll();
      const std::int64_t busy = std::min(workers, batch.items[phase]);
      queue.launch({kernels[phase], (busy + lanes_ - 1) / lanes_, lanes_,
                    arguments_of(given.use(), batch.components, work.use(), results.use(),
                                 scratch.use(), batch.scratch_words, busy, batch.items[phase])});
    }
  }
  for (const Allocation* written : {&work, &results, &scratch}) {
    if (queue.is_guarded()) queue.check_guard(*written, written->size());
  }
  std::vector<std::uint64_t> words(batch.result_words);
  const auto fetch = [&](std::int64_t first, std::int64_t end, Queue::Cargo cargo) {
    const Staged part =
        queue.download(results.use(), first * kWordBytes, (end - first) * kWordBytes, cargo);
    std::memcpy(&words[first], part.data.get(), part.size);
  };
  fetch(0, batch.verdict_words, Queue::Cargo::metadata);
  if (accepts_any(batch, words)) fetch(batch.verdict_words, batch.result_words, Queue::Cargo::data);
  return words;
}

}  // namespace spiketrace::gpu
