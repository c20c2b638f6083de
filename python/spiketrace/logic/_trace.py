"""Where a program's components were solved."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from .. import _checks
from .._native import core

_TIMING = "aggregate_kernel_timing"


@dataclass(frozen=True)
class KernelTiming:
    """Kernels timed by the device's clock, the waits that read it, and their time."""

    cuda_event_pairs: int = 0
    timing_sync_ops: int = 0
    kernel_elapsed_nanos: int = 0


@dataclass(frozen=True)
class EpistemicGpuBatchExecutionTrace:
    """Counters of the work that solving did on the host and on the device.

    The manual's page on logic describes each field.
    """

    component_count: int = 0
    gpu_runtime_component_executions: int = 0
    cpu_recomposition_steps: int = 0
    cpu_candidate_enumerations: int = 0
    cpu_world_view_validations: int = 0
    cpu_solver_search_fallbacks: int = 0
    cpu_probability_recomputations: int = 0
    tracked_dtoh_calls: int = 0
    tracked_data_plane_htod_calls: int = 0
    tracked_htod_calls: int = 0
    tracked_launch_metadata_htod_calls: int = 0
    tracked_aggregate_htod_calls: int = 0
    per_candidate_host_round_trips: int = 0
    final_output_rows: int = 0
    final_output_payload_bytes: int = 0
    final_result_row_count_device_reads: int = 0
    final_result_data_plane_dtoh_calls: int = 0
    final_result_data_plane_dtoh_bytes: int = 0
    checked_constraint_relations: int = 0
    violated_constraint_relations: int = 0
    constraint_row_count_device_reads: int = 0
    accepted_world_views: int = 0
    rejected_candidates: int = 0
    know_operator_count: int = 0
    possible_operator_count: int = 0
    not_know_operator_count: int = 0
    not_possible_operator_count: int = 0
    aggregate_kernel_timing: KernelTiming = KernelTiming()

    @staticmethod
    def from_component_results(
        results: Iterable["EpistemicGpuBatchExecutionTrace"],
    ) -> "EpistemicGpuBatchExecutionTrace":
        """Adds the traces up. If a field overflows, a ValueError names it."""
        return from_counters(core.add_batch_traces([_to_counters(result) for result in results]))

    @classmethod
    def try_from_component_results(
        cls, results: Iterable["EpistemicGpuBatchExecutionTrace"]
    ) -> "EpistemicGpuBatchExecutionTrace":
        """The same as `from_component_results`. The two differ only in C++."""
        return cls.from_component_results(results)


def from_counters(counters: dict[str, int]) -> EpistemicGpuBatchExecutionTrace:
    fields: dict[str, Any] = {name: count for name, count in counters.items() if "." not in name}
    timing = {name.split(".")[1]: count for name, count in counters.items() if "." in name}
    return EpistemicGpuBatchExecutionTrace(**fields, aggregate_kernel_timing=KernelTiming(**timing))


def _to_counters(trace: EpistemicGpuBatchExecutionTrace) -> dict[str, int]:
    counters = asdict(_checks.instance("a result", trace, EpistemicGpuBatchExecutionTrace))
    counters |= {f"{_TIMING}.{name}": count for name, count in counters.pop(_TIMING).items()}
    for name, count in counters.items():
        if _checks.integer(name, count, 65) < 0:
            raise ValueError(f"{name} is {count}; give a count of 0 or more")
    return counters
