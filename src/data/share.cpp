#include "data/share.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <vector>

#include "base/fail.h"
#include "base/platform.h"
#include "base/thread_pool.h"

namespace spiketrace::data {
namespace {

[[noreturn]] void refuse_other_data() {
  fail("the processes differ in their data; give each the same files and flags");
}

}  // namespace

void Share::divide(std::int64_t parts, const std::function<void(std::int64_t)>& visit) const {
  const std::int64_t end = parts * (rank + 1) / processes;
  std::atomic<std::int64_t> next = parts * rank / processes;
  std::atomic<std::int64_t> failed = parts;
  std::exception_ptr failure;
  std::mutex mutex;
  // Parts are taken in order, so all those before one that fails are still visited.
  const auto work = [&](std::int64_t, int) {
    for (std::int64_t part = next++; part < std::min(end, failed.load()); part = next++) {
      try {
        visit(part);
      } catch (...) {
        const std::scoped_lock lock(mutex);
        if (part < failed) failure = std::current_exception();
        failed = std::min(part, failed.load());
      }
    }
  };
  const int workers = static_cast<int>(
      std::clamp<std::int64_t>(end - next, 1, std::clamp(threads, 1, available_cores())));
  ThreadPool(workers).run(workers, work);

  auto parts_left = static_cast<double>(parts - failed);
  take_greatest({&parts_left, 1});
  if (parts_left == 0) return;
  const std::int64_t first_failed = parts - static_cast<std::int64_t>(parts_left);
  if (first_failed == failed) std::rethrow_exception(failure);
  if (first_failed >= 0) visit(first_failed);
  refuse_other_data();
}

void Share::add_up(std::span<double> numbers) const {
  if (processes == 1) return;
  // A sum of lists that differ in length might never end.
  std::vector<double> sizes(processes);
  sizes[rank] = static_cast<double>(numbers.size());
  sum_across(sizes);
  if (std::ranges::count(sizes, sizes[0]) != processes) refuse_other_data();
  sum_across(numbers);
}

void Share::take_greatest(std::span<double> numbers) const {
  std::vector<double> rows(processes * numbers.size());
  std::ranges::copy(numbers, rows.begin() + rank * std::ssize(numbers));
  add_up(rows);
  for (std::size_t k = 0; k < rows.size(); ++k)
    numbers[k % numbers.size()] = std::max(numbers[k % numbers.size()], rows[k]);
}

}  // namespace spiketrace::data
