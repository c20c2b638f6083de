#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "gpu/on_gpus.h"
#include "spiketrace/logic/program.h"
#include "support/files.h"

namespace spiketrace::test {
namespace {

using nlohmann::json;

json recorded() { return json::parse(read_bytes(source_path("tests/golden/logic/expected.json"))); }

logic::Answer answer_of(const std::string& name, const logic::ProgramOptions& options) {
  return logic::Program({logic::Source::read(source_path("tests/golden/logic/" + name))}, options)
      .solve({.models = 0});
}

void expect_recorded_views(logic::ProgramOptions options) {
  const json cases = recorded();
  ASSERT_EQ(cases.size(), 40);
  for (const auto& [name, entry] : cases.items()) {
    for (const char* semantics : {"g91", "faeel"}) {
      options.semantics = semantics;
      const logic::Answer answer = answer_of(name, options);
      std::vector<json> found, expected;
      for (const logic::WorldView& view : answer.world_views)
        found.push_back(json::array({view.known, view.possible}));
      for (const json& view : entry[semantics])
        expected.push_back(json::array({view["known"], view["possible"]}));
      EXPECT_THAT(found, testing::UnorderedElementsAreArray(expected)) << name << " " << semantics;
      EXPECT_EQ(answer.reason.empty(), !expected.empty()) << name;
    }
  }
}

TEST(GoldenLogic, OnTheCpu) { expect_recorded_views({}); }

TEST(GoldenLogic, WithClingoForced) { expect_recorded_views({.force_search = true}); }

TEST(GoldenLogic, OnEachGpu) {
  const std::vector<std::string> gpus = gpu_names();
  for (const std::string& gpu : gpus) expect_recorded_views({.device = {gpu}});
  if (gpus.empty()) GTEST_SKIP() << "no GPU device; install pocl-opencl-icd to test on the CPU";
}

TEST(GoldenLogic, TheSingleModelGivesXlogsRows) {
  const json cases = recorded();
  for (const auto& [name, entry] : cases.items()) {
    if (!entry.contains("single_model_rows")) continue;
    const logic::Answer answer = answer_of(name, {.semantics = "xlog"});
    ASSERT_EQ(answer.queries.size(), entry["single_model_rows"].size()) << name;
    for (std::size_t q = 0; q < answer.queries.size(); ++q) {
      json rows = json::array();
      for (const auto& row : answer.queries[q].rows) {
        json& cells = rows.emplace_back(json::array());
        for (const logic::Cell& cell : row)
          std::visit([&](const auto& value) { cells.push_back(value); }, cell);
      }
      EXPECT_EQ(rows, entry["single_model_rows"][q]["rows"]) << name;
    }
  }
}

}  // namespace
}  // namespace spiketrace::test
