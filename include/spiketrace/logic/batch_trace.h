#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace spiketrace::logic {

struct KernelTiming {
  /// Kernels timed by the device's clock, the waits that read it, and their time.
  std::uint32_t cuda_event_pairs = 0;
  std::uint32_t timing_sync_ops = 0;
  std::uint64_t kernel_elapsed_nanos = 0;

  bool operator==(const KernelTiming&) const = default;
};

/// Where a program's components were solved, and what crossed between host and device. One
/// component's result is such a trace too. docs/logic.md describes each field.
struct EpistemicGpuBatchExecutionTrace {
  /// The sum of each field, which is a ValueError that names the field if it overflows.
  static EpistemicGpuBatchExecutionTrace from_component_results(
      std::span<const EpistemicGpuBatchExecutionTrace> results);
  /// The same, but overflow gives nothing, and that message in `error`.
  static std::optional<EpistemicGpuBatchExecutionTrace> try_from_component_results(
      std::span<const EpistemicGpuBatchExecutionTrace> results, std::string* error = nullptr);

  /// A ValueError unless the host solved nothing, and no data crossed in the hot path.
  void certify() const;

  std::uint64_t component_count = 0;
  std::uint64_t gpu_runtime_component_executions = 0;
  std::uint64_t cpu_recomposition_steps = 0;
  std::uint64_t cpu_candidate_enumerations = 0;
  std::uint64_t cpu_world_view_validations = 0;
  std::uint64_t cpu_solver_search_fallbacks = 0;
  std::uint64_t cpu_probability_recomputations = 0;
  std::uint64_t tracked_dtoh_calls = 0;
  std::uint64_t tracked_data_plane_htod_calls = 0;
  std::uint64_t tracked_htod_calls = 0;
  std::uint64_t tracked_launch_metadata_htod_calls = 0;
  std::uint64_t tracked_aggregate_htod_calls = 0;
  std::uint64_t per_candidate_host_round_trips = 0;
  std::uint64_t final_output_rows = 0;
  std::uint64_t final_output_payload_bytes = 0;
  std::uint32_t final_result_row_count_device_reads = 0;
  std::uint64_t final_result_data_plane_dtoh_calls = 0;
  std::uint64_t final_result_data_plane_dtoh_bytes = 0;
  std::uint64_t checked_constraint_relations = 0;
  std::uint64_t violated_constraint_relations = 0;
  std::uint32_t constraint_row_count_device_reads = 0;
  std::uint64_t accepted_world_views = 0;
  std::uint64_t rejected_candidates = 0;
  std::uint64_t know_operator_count = 0;
  std::uint64_t possible_operator_count = 0;
  std::uint64_t not_know_operator_count = 0;
  std::uint64_t not_possible_operator_count = 0;
  KernelTiming aggregate_kernel_timing;

  bool operator==(const EpistemicGpuBatchExecutionTrace&) const = default;
};

/// Calls `visit(name, counter...)` for each counter, with that of each trace. Those of the timing
/// have names such as "aggregate_kernel_timing.timing_sync_ops".
void for_each_counter(auto&& visit, auto&... traces) {
#define SPIKETRACE_VISIT(field) visit(#field, traces.field...)
  SPIKETRACE_VISIT(component_count);
  SPIKETRACE_VISIT(gpu_runtime_component_executions);
  SPIKETRACE_VISIT(cpu_recomposition_steps);
  SPIKETRACE_VISIT(cpu_candidate_enumerations);
  SPIKETRACE_VISIT(cpu_world_view_validations);
  SPIKETRACE_VISIT(cpu_solver_search_fallbacks);
  SPIKETRACE_VISIT(cpu_probability_recomputations);
  SPIKETRACE_VISIT(tracked_dtoh_calls);
  SPIKETRACE_VISIT(tracked_data_plane_htod_calls);
  SPIKETRACE_VISIT(tracked_htod_calls);
  SPIKETRACE_VISIT(tracked_launch_metadata_htod_calls);
  SPIKETRACE_VISIT(tracked_aggregate_htod_calls);
  SPIKETRACE_VISIT(per_candidate_host_round_trips);
  SPIKETRACE_VISIT(final_output_rows);
  SPIKETRACE_VISIT(final_output_payload_bytes);
  SPIKETRACE_VISIT(final_result_row_count_device_reads);
  SPIKETRACE_VISIT(final_result_data_plane_dtoh_calls);
  SPIKETRACE_VISIT(final_result_data_plane_dtoh_bytes);
  SPIKETRACE_VISIT(checked_constraint_relations);
  SPIKETRACE_VISIT(violated_constraint_relations);
  SPIKETRACE_VISIT(constraint_row_count_device_reads);
  SPIKETRACE_VISIT(accepted_world_views);
  SPIKETRACE_VISIT(rejected_candidates);
  SPIKETRACE_VISIT(know_operator_count);
  SPIKETRACE_VISIT(possible_operator_count);
  SPIKETRACE_VISIT(not_know_operator_count);
  SPIKETRACE_VISIT(not_possible_operator_count);
  SPIKETRACE_VISIT(aggregate_kernel_timing.cuda_event_pairs);
  SPIKETRACE_VISIT(aggregate_kernel_timing.timing_sync_ops);
  SPIKETRACE_VISIT(aggregate_kernel_timing.kernel_elapsed_nanos);
#undef SPIKETRACE_VISIT
}

}  // namespace spiketrace::logic
