#include "graph/saved_wirings.h"

#include <algorithm>
#include <array>

#include "base/fail.h"

namespace spiketrace {
namespace {

/// In the order of Distribution.
constexpr std::array<std::string_view, 3> kDistributions{"constant", "uniform", "normal"};

std::string list_name(std::size_t wiring, const char* list) {
  return fmt::format("model.wiring.{}.{}", wiring, list);
}

}  // namespace

SavedWirings::SavedWirings(const nlohmann::json& saved, const SavedArrays& arrays) {
  for (const nlohmann::json& entry : saved) {
    const std::int64_t sources = entry.at("sources"), targets = entry.at("targets");
    if (entry.contains("key")) {
      const auto* name =
          std::ranges::find(kDistributions, entry.at("distribution").get<std::string>());
      if (name == kDistributions.end()) fail("a distribution is unknown");
      const Generator generator{entry.at("probability"), entry.at("key"),
                                static_cast<Distribution>(name - kDistributions.begin())};
      wirings_.push_back(std::make_shared<Wiring>(sources, targets, generator));
      continue;
    }
    const auto list = [&](const char* name) { return arrays.at(list_name(wirings_.size(), name)); };
    const Tensor offsets(list("offsets"), DType::int64);
    Fanout fanout{{offsets.values<std::int64_t>().begin(), offsets.values<std::int64_t>().end()},
                  checked_indices(list("targets"), targets, "a wiring's targets"),
                  checked_indices(list("slots"), list("targets").size(), "a wiring's slots")};
    wirings_.push_back(std::make_shared<Wiring>(sources, targets, std::move(fanout)));
  }
}

nlohmann::json SavedWirings::refer_to(const Connection& connection) {
  const auto index = std::ranges::find(wirings_, connection.wiring) - wirings_.begin();
  if (index == std::ssize(wirings_)) wirings_.push_back(connection.wiring);
  return {{"wiring", index},
          {"transposed", connection.transposed},
          {"weighted", connection.weighted},
          {"base", connection.base},
          {"spread", connection.spread}};
}

Connection SavedWirings::resolve(const nlohmann::json& reference) const {
  return {wirings_.at(reference.at("wiring")), reference.at("transposed"), reference.at("weighted"),
          reference.at("base"), reference.at("spread")};
}

nlohmann::json SavedWirings::save(SavedArrays& arrays) const {
  nlohmann::json saved = nlohmann::json::array();
  for (const auto& wiring : wirings_) {
    nlohmann::json entry{{"sources", wiring->sources()}, {"targets", wiring->targets()}};
    if (const std::optional<Generator>& generator = wiring->generator()) {
      entry.update(
          {{"probability", generator->probability},
           {"key", generator->key},
           {"distribution", kDistributions.at(static_cast<std::size_t>(generator->distribution))}});
    } else {
      const auto keep = [&](const char* name, const auto& list) {
        arrays[list_name(saved.size(), name)] = Tensor::from({std::ssize(list)}, list);
      };
      keep("offsets", wiring->by_source().offsets);
      keep("targets", wiring->by_source().ends);
      keep("slots", wiring->by_source().slots);
    }
    saved.push_back(entry);
  }
  return saved;
}

}  // namespace spiketrace
