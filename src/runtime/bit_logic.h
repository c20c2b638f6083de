#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

namespace spiketrace {

/// The fields of a component's entry in a BitLogic batch. Offsets count words, from the start of
/// `given`, of the work area or of the results. backends/bit_logic.cl has the arithmetic.
#define SPIKETRACE_BIT_COMPONENT_FIELDS                                                           \
  /* The first of its items in each phase. */                                                     \
  i64 first_item[4];                                                                              \
  /* Row 0 marks a violation. Then come the atoms, inputs first, the modal atoms and the guesses. \
   */                                                                                             \
  i64 atoms, inputs, modals, guesses;                                                             \
  /* In `given`: the two circuits, and each modal atom's target, negated for "possible". */       \
  i64 code, code_end, rows, bounds_code, bounds_end, bounds_rows, targets;                        \
  /* The columns are the worlds if there are inputs, and otherwise every guess. */                \
  i64 columns, tile, chunks;                                                                      \
  /* In `given`: a row of tile * chunks words for each input; and a weight for each column, or 0. \
   */                                                                                             \
  i64 worlds, weights;                                                                            \
  /* In the work area: a bit for each candidate, and records for each candidate and chunk. */     \
  i64 alive, partial;                                                                             \
  /* In the results: a verdict for each candidate, and its records. */                            \
  i64 verdicts, records;

/// Generate, propagate and test, for many small components at once, as bit matrices.
struct BitLogic {
  using i64 = std::int64_t;
  struct Component {
    SPIKETRACE_BIT_COMPONENT_FIELDS
  };

  /// Each runs over its own items: words of candidates, chunks of columns, records, and candidates.
  enum Phase : std::uint8_t { kPropagate, kEvaluate, kMerge, kTest };
  enum Verdict : std::uint8_t { kAccepted, kPruned, kNoModel, kNotReproduced };
  /// A record is two words for each of rows 0 to `atoms`: these flags, and the weight of the stable
  /// models that have the atom. Row 0 has kSeveral for "some column has several stable models".
  enum Flag : std::uint8_t { kSomewhereTrue = 1, kSomewhereFalse = 2, kSeveral = 4 };
  /// Code is rules, each its head, its number of literals and those; and (kRepeat, n), which goes n
  /// words back if a head has changed since the last (kRepeat, 0) or jump.
  static constexpr i64 kRepeat = -1;
  /// The words of a row that an item takes at once, where there are many.
  static constexpr i64 kTile = 32;

  /// It begins with the components.
  std::vector<std::uint64_t> given;
  i64 components = 0;
  std::array<i64, 4> items{};
  i64 work_words = 0, result_words = 0;
  /// What one item needs for its rows.
  i64 scratch_words = 0;
  /// The verdicts come first among the results.
  i64 verdict_words = 0;
  /// Says that `items` leaves some out, as in a trial. The work area then starts as zeros.
  bool is_partial = false;
  /// Called between phases. It may throw.
  std::function<void()> poll;
};

}  // namespace spiketrace
