#include <limits>

#include "gpu/on_gpus.h"
#include "spiketrace/logic/program.h"
#include "support/errors.h"

namespace spiketrace::test {
namespace {

using BatchTrace = logic::EpistemicGpuBatchExecutionTrace;

BatchTrace trace_of(const std::string& text, const logic::ProgramOptions& options = {}) {
  return logic::Program({{"a.lp", text}}, options).solve({.models = 0}).trace;
}

constexpr const char* kEvenLoop = "p :- not &k{q}. q :- not &k{p}. ";

TEST(BatchTrace, EverySumIsCheckedAtItsOwnWidth) {
  BatchTrace ones;
  logic::for_each_counter([](const char*, auto& count) { count = 1; }, ones);
  const BatchTrace twos = BatchTrace::from_component_results(std::array{ones, BatchTrace(), ones});
  logic::for_each_counter([](const char* name, auto count) { EXPECT_EQ(count, 2) << name; }, twos);
  EXPECT_EQ(BatchTrace::from_component_results({}), BatchTrace());

  BatchTrace full;
  logic::for_each_counter(
      [&](const char* name, auto& count) {
        count = std::numeric_limits<std::remove_reference_t<decltype(count)>>::max();
        std::string error;
        EXPECT_EQ(BatchTrace::try_from_component_results(std::array{full, ones}, &error),
                  std::nullopt);
        EXPECT_THAT(error, testing::StartsWith(name));
        EXPECT_THAT(([&] { BatchTrace::from_component_results(std::array{full, ones}); }),
                    Refuses<ValueError>(name, std::to_string(count) + " + 1"));
        count = 0;
      },
      full);
}

TEST(BatchTrace, CountsAllThatTheHostDoes) {
  const BatchTrace plain = trace_of(kEvenLoop);
  EXPECT_EQ(plain.cpu_candidate_enumerations, 4);
  EXPECT_EQ(plain.cpu_world_view_validations, 2) << "propagation prunes the other two";
  EXPECT_EQ(plain.accepted_world_views, 2);
  EXPECT_EQ(plain.rejected_candidates, 2);
  EXPECT_EQ(plain.not_know_operator_count, 2);
  EXPECT_EQ(plain.cpu_solver_search_fallbacks, 0);
  const BatchTrace searched = trace_of(kEvenLoop, {.force_search = true});
  EXPECT_EQ(searched.cpu_solver_search_fallbacks, 1);
  EXPECT_EQ(searched.per_candidate_host_round_trips, 2);
  EXPECT_EQ(trace_of(std::string(kEvenLoop) + "r :- &k{p}.").cpu_recomposition_steps, 1);
  EXPECT_EQ(trace_of("0.3::rain. wet :- rain.").cpu_probability_recomputations, 1);
  EXPECT_THAT([&] { searched.certify(); }, Refuses<ValueError>("cpu_solver_search_fallbacks is 1"));
}

TEST(BatchTrace, AGpuIsCertifiedUnlessTheHostHelps) {
  const std::vector<std::string> gpus = gpu_names();
  for (const std::string& gpu : gpus) {
    logic::ProgramOptions options{.device = {.name = gpu, .require_device = true}};
    const BatchTrace trace = trace_of(std::string(kEvenLoop) + "0.5::a. 0.5::b. :- a, b.", options);
    EXPECT_EQ(trace.component_count, 2);
    EXPECT_EQ(trace.gpu_runtime_component_executions, 2);
    EXPECT_EQ(trace.aggregate_kernel_timing.cuda_event_pairs, 4) << "one launch for each phase";
    EXPECT_GT(trace.aggregate_kernel_timing.kernel_elapsed_nanos, 0);
    EXPECT_GT(trace.tracked_launch_metadata_htod_calls, 0);
    EXPECT_GT(trace.final_result_data_plane_dtoh_bytes, 0);
    options.force_search = true;
    EXPECT_THAT([&] { trace_of(kEvenLoop, options); }, Refuses<ValueError>("require_device"));
  }
  if (gpus.empty()) GTEST_SKIP() << "no GPU device; install pocl-opencl-icd to test on the CPU";
}

}  // namespace
}  // namespace spiketrace::test
