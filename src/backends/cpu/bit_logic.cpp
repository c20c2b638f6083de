#include "backends/cpu/bit_logic.h"

#include <algorithm>
#include <bit>

namespace spiketrace::cpu {
namespace {

using i64 = std::int64_t;
using u64 = std::uint64_t;
using Component = BitLogic::Component;

#define FUNCTION [[gnu::always_inline]] inline
#define GLOBAL
#define HAS_FLOAT64
#define LOWEST_BIT_64 std::countr_zero
#define DOUBLE_OF_BITS std::bit_cast<double>
#define BITS_OF_DOUBLE std::bit_cast<u64>
#define TILE BitLogic::kTile
#define REPEAT BitLogic::kRepeat
#define SOMEWHERE_TRUE \
  u64 { BitLogic::kSomewhereTrue }
#define SOMEWHERE_FALSE \
  u64 { BitLogic::kSomewhereFalse }
#define SEVERAL BitLogic::kSeveral
#define ACCEPTED BitLogic::kAccepted
#define PRUNED BitLogic::kPruned
#define NO_MODEL BitLogic::kNoModel
#define NOT_REPRODUCED BitLogic::kNotReproduced
#include "backends/bit_logic.cl"

#if defined(__x86_64__) && defined(__ELF__)
[[gnu::target_clones("avx2", "default")]]
#endif
void run_items(int phase, BATCH, i64 first, i64 end, u64* rows) {
  for (i64 item = first; item < end; ++item) {
    if (phase == BitLogic::kPropagate) propagate(given, components, work, results, item, rows);
    if (phase == BitLogic::kEvaluate) evaluate(given, components, work, results, item, rows);
    if (phase == BitLogic::kMerge) merge(given, components, work, results, item, rows);
    if (phase == BitLogic::kTest) test(given, components, work, results, item, rows);
  }
}

}  // namespace

std::vector<u64> run_bit_logic(const BitLogic& batch, ThreadPool& pool) {
  constexpr i64 kItemsInTask = 32;
  std::vector<u64> results(batch.result_words);
  const auto work = std::make_unique_for_overwrite<u64[]>(batch.work_words);
  if (batch.is_partial) std::fill_n(work.get(), batch.work_words, 0);
  std::vector<std::vector<u64>> scratch(pool.size());
  for (int phase = 0; phase < std::ssize(batch.items); ++phase) {
    const i64 items = batch.items[phase];
    pool.run((items + kItemsInTask - 1) / kItemsInTask, [&](i64 task, int thread) {
      if (thread == 0 && phase == BitLogic::kEvaluate && batch.poll) batch.poll();
      scratch[thread].resize(batch.scratch_words);
      run_items(phase, batch.given.data(), batch.components, work.get(), results.data(),
                task * kItemsInTask, std::min(items, (task + 1) * kItemsInTask),
                scratch[thread].data());
    });
  }
  return results;
}

}  // namespace spiketrace::cpu
