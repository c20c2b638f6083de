#include "backends/gpu/bit_logic.h"

#include <algorithm>
#include <cstring>

#include "backends/gpu/sources.h"
#include "base/fail.h"

namespace spiketrace::gpu {
namespace {

constexpr std::array kPhaseNames{"propagate", "evaluate", "merge", "test"};
constexpr std::int64_t kWordBytes = sizeof(std::uint64_t);

#define SPIKETRACE_SPELL(...) #__VA_ARGS__
#define SPIKETRACE_TEXT_OF(...) SPIKETRACE_SPELL(__VA_ARGS__)

std::string bit_logic_source(std::int64_t lanes, bool has_float64) {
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
  source += has_float64 ? "#define HAS_FLOAT64\n" : "";
  source += kBitLogic;
  for (const char* phase : kPhaseNames) {
    source += fmt::format(
        "\nKERNEL({0}) {1}_all(BATCH, GLOBAL u64* scratch, i64 scratch_words, i64 workers, i64 "
        "items) {{\n"
        "const i64 worker = GROUP * {0} + LANE_IN_GROUP;\n"
        "for (i64 item = worker; worker < workers && item < items; item += workers)\n"
        "  {1}(given, components, work, results, item, scratch + worker * scratch_words);\n}}\n",
        lanes, phase);
  }
  return source;
}

}  // namespace

std::vector<std::uint64_t> BitLogicRunner::run(const BitLogic& batch) {
  constexpr std::int64_t kScratchWords = 8 << 20, kMostWorkers = 1 << 17;
  Queue& queue = workspace_.queue;
  const auto* components = reinterpret_cast<const BitLogic::Component*>(batch.given.data());
  if (!queue.info().has_float64 && std::any_of(components, components + batch.components,
                                               [](const auto& c) { return c.weights != 0; }))
    fail("{} has no float64, which probabilities need; choose another device", queue.info().name);
  const std::int64_t lanes =
      workspace_.lanes.value_or(std::min<std::int64_t>(64, queue.info().largest_group));
  if (!kernels_) kernels_ = queue.compile(bit_logic_source(lanes, queue.info().has_float64));

  const std::int64_t workers =
      std::clamp<std::int64_t>(kScratchWords / batch.scratch_words, 1,
                               std::min(std::ranges::max(batch.items), kMostWorkers));
  const Allocation given(queue, std::ssize(batch.given) * kWordBytes),
      work(queue, batch.work_words * kWordBytes), results(queue, batch.result_words * kWordBytes),
      scratch(queue, workers * batch.scratch_words * kWordBytes);
  const std::span<const std::byte> bytes = std::as_bytes(std::span(batch.given));
  queue.upload(given, {bytes.begin(), bytes.end()});
  {
    const Queue::HotPath hot(queue);
    for (std::size_t phase = 0; phase < kPhaseNames.size(); ++phase) {
      if (batch.poll) batch.poll();
      const std::int64_t busy = std::min(workers, batch.items[phase]);
      std::vector<std::uint64_t> arguments{given.use(),
                                           static_cast<std::uint64_t>(batch.components), work.use(),
                                           results.use(), scratch.use()};
      for (const std::int64_t number : {batch.scratch_words, busy, batch.items[phase]})
        arguments.push_back(number);
      queue.launch(*kernels_, std::string(kPhaseNames[phase]) + "_all", (busy + lanes - 1) / lanes,
                   lanes, arguments);
    }
  }
  for (const Allocation* written : {&work, &results, &scratch}) {
    if (queue.is_guarded()) queue.check_guard(*written, written->size());
  }
  std::vector<std::uint64_t> words(batch.result_words);
  const auto fetch = [&](std::int64_t first, std::int64_t end, Queue::Cargo cargo) {
    const Bytes part =
        queue.download(results.use(), first * kWordBytes, (end - first) * kWordBytes, cargo);
    std::memcpy(&words[first], part.data(), part.size());
  };
  fetch(0, batch.verdict_words, Queue::Cargo::metadata);
  if (std::count(words.begin(), words.begin() + batch.verdict_words, BitLogic::kAccepted) > 0)
    fetch(batch.verdict_words, batch.result_words, Queue::Cargo::data);
  return words;
}

}  // namespace spiketrace::gpu
