// Outputs recorded from yobx 0.1.0. We match their values where they are sound, and the truth where
// they are not.
#include <gmock/gmock.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <optional>
#include <regex>
#include <string>
#include <vector>

#include "spiketrace/shape/tracing_shape.h"

namespace spiketrace {
namespace {

using nlohmann::json;

json golden(const std::string& section) {
  return json::parse(std::ifstream(SPIKETRACE_SOURCE_DIR "/tests/golden/shapes.json")).at(section);
}

/// Rewrites the file's I(4), int(4) and n^m in our syntax.
std::string translate(const std::string& text) {
  static const std::regex kConversion(R"(\b(I|int)\()");
  static const std::regex kMaximum(R"((.*)\^(.*))");
  return std::regex_replace(std::regex_replace(text, kConversion, "("), kMaximum, "max($1,$2)");
}

template <class Symbolic>
void expect_same_values(const Symbolic& ours, const Symbolic& theirs) {
  for (const std::int64_t n : {1, 2, 3, 4, 5, 8, 31, 32, 33}) {
    for (const std::int64_t m : {1, 2, 3, 4, 7}) {
      const Bindings sizes = {{"n", n}, {"m", m}, {"k", 3}, {"batch", n}};
      ASSERT_EQ(ours.evaluate(sizes), theirs.evaluate(sizes)) << ours.str();
    }
  }
}

void expect_agreement(const json& entry, const json& recorded) {
  const std::string ours = translate(entry.at("expr"));
  const std::string theirs = recorded.is_string() ? translate(recorded) : recorded.dump();
  SCOPED_TRACE(ours);
  if (ours.find_first_of("<=>") != std::string::npos) {
    expect_same_values<TracingBool>(ours, theirs);
  } else if (entry.at("sound")) {
    expect_same_values<TracingInt>(ours, theirs);
  } else if (const json& example = entry.at("counterexample"); example.is_object()) {
    const TracingInt reread = TracingInt(ours).str();
    EXPECT_EQ(reread.evaluate(example.at("at").get<Bindings>()), example.at("right").get<int>());
  } else {
    EXPECT_TRUE(TracingInt(TracingInt(ours).str()).is_identical(ours));
  }
}

TEST(GoldenShapes, Arithmetic) {
  int checked = 0;
  for (const json& entry : golden("arithmetic")) {
    if (entry.contains("error")) continue;
    expect_agreement(entry, entry.at("str"));
    ++checked;
  }
  EXPECT_EQ(checked, 71);
}

TEST(GoldenShapes, Simplification) {
  const json entries = golden("simplify");
  ASSERT_EQ(entries.size(), 54);
  for (const json& entry : entries) expect_agreement(entry, entry.at("simplified"));
}

TEST(GoldenShapes, EveryTruthIsFound) {
  const json entries = golden("truth");
  ASSERT_EQ(entries.size(), 60);
  for (const json& entry : entries) {
    const ConditionScope scope;
    for (const json& given : entry.at("given")) register_condition(translate(given));
    std::optional<bool> truth;
    if (entry.at("exact").is_boolean()) truth = entry.at("exact").get<bool>();
    EXPECT_EQ(TracingBool(translate(entry.at("query"))).decide(), truth) << entry.dump();
  }
}

}  // namespace
}  // namespace spiketrace
