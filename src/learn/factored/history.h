#pragma once

#include <vector>

#include "compiler/factors.h"
#include "events/kernels/kernels.h"
#include "learn/factored/kernels.h"

// While its input is silent, what an update does to a row depends on the neuron, and not on the
// row:
//
//   W += L e     e = D e
//
// Two such updates in turn are again one, (L_1 + L_2 D_1, D_2 D_1). So a row need not be touched
// until it is next read, if a history has the one *entry* that covers all the updates that it has
// missed. Nothing is divided, so a D of zero, as at a reset, is safe.
//
// Updates are numbered around a ring, and entry s begins with update s. To keep every entry up to
// date would cost as much as the ring is long. So the ring is cut into *spans*. The first entry of
// each span reaches to the present, and the others stop at the end of their span. A row then needs
// at most two entries, and an update extends about span / 2 + length / span of them. A few rows
// that have long been silent catch up at each update, so that none falls off the end of the ring.
namespace spiketrace::factored {

/// Which updates each row of a lazy matrix has had. The entries themselves are its owner's. The
/// lists that it returns last until the next is asked for.
class History {
 public:
  explicit History(const FactoredMatrix& matrix);

  std::int64_t length() const { return size_.length; }
  /// The number of the next update.
  std::int64_t now() const { return now_; }

  // What rows have missed. But for the last, these take it that the rows then catch up.

  std::span<const Missed> take_missed(const Word* rows);
  std::span<const Missed> take_missed(RowList rows);
  /// Of those that cannot wait any longer.
  std::span<const Missed> take_overdue();
  std::span<const Missed> all_missed();

  /// The entries that update `now` extends. Each column of one changes as a row of the matrix
  /// would, with its signal for the weight and its decays for the traces, and is listed as a row.
  std::span<const Missed> columns_to_extend(std::int64_t states);
  /// Ends update `now`, which these rows have had.
  void advance(RowList updated);
  /// One of the entries that reach to the present. Each has its turn.
  std::int64_t some_long_entry() const { return on_ring(now_ * size_.span); }

  /// For each row the number of its next update, and then `now`.
  std::vector<double> save() const;
  /// False if they do not fit.
  bool restore(const std::vector<double>& numbers);

 private:
  std::int16_t on_ring(std::int64_t number) const {
    return static_cast<std::int16_t>(number & (size_.length - 1));
  }
  void list(std::int64_t row);
  void take(std::int64_t row);

  HistorySize size_;
  std::int16_t now_ = 0;
  /// By row, the first update that it has not had.
  std::vector<std::int16_t> next_;
  std::vector<Missed> listed_;
};

}  // namespace spiketrace::factored
