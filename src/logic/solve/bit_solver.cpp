// A small component needs no search. Its circuit is run for every candidate on every combination of
// worlds and guesses, with one combination in each bit of a word. This file lays the circuits and
// the worlds out as a BitLogic batch, and reads the device's results back as views.

#include "logic/solve/bit_solver.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

namespace spiketrace::logic {
namespace {

/// Past this many operations on words, a search is likely to be faster. Supplied worlds and
/// probabilities have no good search, and so are allowed more.
constexpr double kPlainBudget = 1 << 23, kWorldsBudget = 0x1p33;
constexpr double kMostWords = 1 << 26;
constexpr std::int64_t kMostModals = 16, kMostGuesses = 24, kMostLiterals = 1 << 22;

std::int64_t size_of_code(const Circuit& circuit) {
  std::int64_t size = circuit.rows;
  for (const Circuit::Stratum& stratum : circuit.strata) {
    for (const GroundRule& rule : stratum.rules) size += std::ssize(rule.body) + 2;
  }
  return size;
}

/// NaN where f64 cannot give it: `weight` must dwarf all that raising light worlds may have added.
double share_of(double weight, double total, double most_added) {
  constexpr double kMargin = 0x1p40;
  const double share = weight / total;
  const bool is_sound = weight >= kMargin * most_added && std::isnormal(share);
  return weight == 0 || is_sound ? share : std::numeric_limits<double>::quiet_NaN();
}

LocalView read_view(const BitLogic::Component& component, const std::uint64_t* record,
                    bool has_raised_weights) {
  const double most_added = has_raised_weights ? component.columns * kLightestWorld : 0;
  LocalView view;
  for (std::int64_t a = 0; a <= component.atoms; ++a) {
    const std::uint64_t flags = record[2 * a];
    view.statuses.push_back((flags & BitLogic::kSomewhereFalse) == 0  ? Status::known
                            : (flags & BitLogic::kSomewhereTrue) != 0 ? Status::possible
                                                                      : Status::impossible);
    if (component.weights != 0)
      view.probabilities.push_back(share_of(std::bit_cast<double>(record[2 * a + 1]),
                                            std::bit_cast<double>(record[1]), most_added));
  }
  if (component.weights != 0)
    view.refusal =
        "the supplied worlds that have it are so unlikely that their weights underflow f64; give "
        "weights that are nearer to one another";
  if (component.weights != 0 && (record[0] & BitLogic::kSeveral) != 0) {
    view.probabilities.clear();
    view.refusal = kSeveralModels;
  }
  return view;
}

void count_device_work(const ExecutionTrace& work, bool is_gpu,
                       EpistemicGpuBatchExecutionTrace& trace) {
  trace.tracked_htod_calls = trace.tracked_data_plane_htod_calls = work.hot_path_uploads;
  trace.tracked_dtoh_calls = work.hot_path_copies - work.hot_path_uploads;
  trace.tracked_launch_metadata_htod_calls = work.metadata_uploads;
  trace.tracked_aggregate_htod_calls = work.hot_path_uploads + work.metadata_uploads;
  trace.final_result_row_count_device_reads = work.metadata_downloads;
  trace.final_result_data_plane_dtoh_calls = work.downloads;
  trace.final_result_data_plane_dtoh_bytes = work.download_bytes;
  trace.aggregate_kernel_timing = {static_cast<std::uint32_t>(is_gpu ? work.launches : 0),
                                   static_cast<std::uint32_t>(work.host_waits),
                                   static_cast<std::uint64_t>(work.kernel_nanoseconds)};
}

}  // namespace

std::int64_t BitSolver::append(const Circuit& circuit) {
  for (const Circuit::Stratum& stratum : circuit.strata) {
    if (stratum.is_recursive)
      code_.insert(code_.end(), {static_cast<std::uint64_t>(BitLogic::kRepeat), 0});
    const std::size_t start = code_.size();
    for (const GroundRule& rule : stratum.rules) {
      code_.push_back(rule.head[0]);
      code_.push_back(rule.body.size());
      code_.insert(code_.end(), rule.body.begin(), rule.body.end());
    }
    if (stratum.is_recursive)
      code_.insert(code_.end(),
                   {static_cast<std::uint64_t>(BitLogic::kRepeat), code_.size() - start});
  }
  return std::ssize(code_);
}

bool BitSolver::add(const GroundProgram& local, const Factors& factors) {
  const std::int64_t modals = std::ssize(local.modals);
  std::optional<Circuit> model = modals <= kMostModals ? model_circuit(local) : std::nullopt;
  if (model && model->guesses <= kMostGuesses)
    model = without_weights(std::move(*model), kMostLiterals);
  if (!model || model->guesses > kMostGuesses) return false;
  const std::optional<Circuit> bounds =
      modals > 0 ? without_weights(bounds_circuit(local), kMostLiterals) : Circuit();
  const double guesses = std::ldexp(1, model->guesses), candidates = std::ldexp(1, modals);
  const double columns = factors.empty() ? guesses : count_worlds(factors),
               words = std::ceil(columns / 64);
  const std::int64_t tile = words >= 8 ? BitLogic::kTile : 1;
  const double chunks = std::ceil(words / tile),
               work = candidates * words * size_of_code(*model) * (factors.empty() ? 1 : guesses);
  const double memory = candidates * (chunks + 1) * 2 * (local.atoms + 1) +
                        words * local.inputs.size() + (has_weights(factors) ? columns : 0);
  if (!bounds || work > (factors.empty() ? kPlainBudget : kWorldsBudget) || memory > kMostWords)
    return false;

  BitLogic::Component c{.atoms = local.objective_atoms(),
                        .inputs = std::ssize(local.inputs),
                        .modals = modals,
                        .guesses = model->guesses,
                        .code = std::ssize(code_),
                        .rows = model->rows + 1,
                        .bounds_rows = bounds->rows + 1,
                        .columns = static_cast<std::int64_t>(columns),
                        .tile = tile,
                        .chunks = static_cast<std::int64_t>(chunks)};
  c.bounds_code = c.code_end = append(*model);
  c.targets = c.bounds_end = append(*bounds);
  for (const Modal& modal : local.modals)
    code_.push_back(modal.is_know ? modal.target : -modal.target);
  entries_.push_back({c, factors});
  words_ += memory;
  return true;
}

bool BitSolver::is_full() const { return words_ + code_.size() > kMostWords / 8; }

BitLogic BitSolver::assemble() {
  BitLogic batch{.components = std::ssize(entries_)};
  const std::int64_t code_start =
      batch.components * sizeof(BitLogic::Component) / sizeof(std::uint64_t);
  std::int64_t given = code_start + std::ssize(code_);
  const auto take = [](std::int64_t& total, std::int64_t more) {
    return std::exchange(total, total + more);
  };
  for (Entry& entry : entries_)
    entry.component.verdicts = take(batch.result_words, std::int64_t{1} << entry.component.modals);
  batch.verdict_words = batch.result_words;
  for (auto& [c, factors, has_raised_weights] : entries_) {
    const std::int64_t candidates = std::int64_t{1} << c.modals,
                       records = candidates * (c.atoms + 1);
    const std::array items{(candidates + 63) / 64, candidates * c.chunks, records, candidates};
    for (std::size_t phase = 0; phase < items.size(); ++phase)
      c.first_item[phase] = take(batch.items[phase], items[phase]);
    for (std::int64_t* place : {&c.code, &c.code_end, &c.bounds_code, &c.bounds_end, &c.targets})
      *place += code_start;
    c.worlds = take(given, c.inputs * c.chunks * c.tile);
    if (has_weights(factors)) c.weights = take(given, 64 * c.chunks * c.tile);
    c.alive = take(batch.work_words, items[0]);
    c.partial = take(batch.work_words, 2 * records * c.chunks);
    c.records = take(batch.result_words, 2 * records);
    batch.scratch_words = std::max({batch.scratch_words, c.rows * c.tile, c.bounds_rows});
  }
  batch.given.resize(given);
  std::uint64_t* const words = batch.given.data();
  std::ranges::copy(code_, words + code_start);
  for (std::int64_t k = 0; k < batch.components; ++k) {
    auto& [c, factors, has_raised_weights] = entries_[k];
    std::memcpy(words + k * code_start / batch.components, &c, sizeof c);
    write_worlds(factors, c.chunks * c.tile, words + c.worlds);
    has_raised_weights = c.weights != 0 && write_weights(factors, words + c.weights);
  }
  return batch;
}

std::vector<Solution> BitSolver::run(Device& device, const std::function<void()>& poll) {
  std::vector<Solution> solutions;
  if (entries_.empty()) return solutions;
  BitLogic batch = assemble();
  batch.poll = poll;
  device.take_counters();
  const std::vector<std::uint64_t> results = device.run(batch);
  const bool is_gpu = device.exchange() != nullptr;
  for (const auto& [c, factors, has_raised_weights] : entries_) {
    auto& [views, trace] = solutions.emplace_back();
    for (std::int64_t candidate = 0; candidate < std::int64_t{1} << c.modals; ++candidate) {
      const std::uint64_t verdict = results[c.verdicts + candidate];
      if (verdict == BitLogic::kAccepted)
        views.push_back(
            read_view(c, &results[c.records + 2 * candidate * (c.atoms + 1)], has_raised_weights));
      trace.rejected_candidates += verdict == BitLogic::kAccepted ? 0 : 1;
      if (is_gpu) continue;
      ++trace.cpu_candidate_enumerations;
      trace.cpu_world_view_validations += verdict == BitLogic::kPruned ? 0 : 1;
      trace.cpu_probability_recomputations +=
          verdict == BitLogic::kPruned || c.weights == 0 ? 0 : 1;
    }
    trace.gpu_runtime_component_executions = is_gpu ? 1 : 0;
  }
  count_device_work(device.take_counters(), is_gpu, solutions[0].trace);
  *this = {};
  return solutions;
}

}  // namespace spiketrace::logic
