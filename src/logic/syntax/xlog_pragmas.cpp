#include "logic/syntax/xlog_pragmas.h"

#include <fmt/core.h>

#include <limits>
#include <utility>

#include "base/text.h"

namespace spiketrace::logic::xlog {
namespace {

/// The pragmas that choose how xlog computes, and what happens here instead.
const std::map<std::string, std::string_view>& idle_pragmas() {
  constexpr std::string_view kNoSampling = "probabilities are summed exactly, and never sampled";
  static const std::map<std::string, std::string_view> kInstead{
      {"prob_cache", "probabilities are summed afresh each time"},
      {"prob_confidence", kNoSampling},
      {"prob_engine", kNoSampling},
      {"prob_max_nonmonotone_iterations", kNoSampling},
      {"prob_method", kNoSampling},
      {"prob_samples", kNoSampling},
      {"prob_seed", kNoSampling}};
  return kInstead;
}

std::int64_t read_depth(const Pragma& pragma, Translation& out) {
  const Number number = parse_number(pragma.value).value_or(0.0);
  const auto* depth = std::get_if<__int128>(&number);
  if (depth != nullptr && *depth >= 1 && *depth < std::numeric_limits<std::int64_t>::max())
    return static_cast<std::int64_t>(*depth);
  out.error(pragma.position,
            fmt::format("max_recursion_depth is '{}'; give a positive whole number", pragma.value));
  return 1;
}

void refuse_unknown(const Pragma& pragma, Translation& out) {
  std::vector<std::string> known{"epistemic_mode", "magic_sets", "max_recursion_depth"};
  for (const auto& [key, instead] : idle_pragmas()) known.push_back(key);
  out.error(pragma.position,
            fmt::format("unknown pragma '{}'; {}", pragma.key, suggest(pragma.key, known)));
}

}  // namespace

Pragmas read_pragmas(const Module& module, bool is_single_model, Translation& out) {
  Pragmas pragmas;
  std::map<std::string, const Pragma*> in_force;
  for (const Pragma& pragma : module.pragmas) {
    const auto has_no_effect = [&](const Pragma& idle, std::string_view why) {
      out.warn(idle.position, fmt::format("the pragma {} has no effect: {}", idle.key, why));
    };
    // Within a file the last one counts, and among files the first file's.
    const Pragma*& kept = in_force.try_emplace(pragma.key, &pragma).first->second;
    const Pragma* loser =
        kept->position.source == pragma.position.source ? std::exchange(kept, &pragma) : &pragma;
    if (loser->value != kept->value)
      has_no_effect(*loser, fmt::format("it is also set to {}; keep one", kept->value));
    if (kept != &pragma) continue;

    if (pragma.key == "epistemic_mode") {
      pragmas.epistemic_mode = pragma.value;
      if (pragma.value != "faeel" && pragma.value != "g91")
        out.error(pragma.position,
                  fmt::format("epistemic_mode is '{}'; choose faeel or g91", pragma.value));
    } else if (pragma.key == "max_recursion_depth") {
      pragmas.max_recursion_depth = read_depth(pragma, out);
      if (!is_single_model)
        has_no_effect(pragma, "recursion runs to its end, except under the semantics xlog");
    } else if (pragma.key == "magic_sets") {
      pragmas.magic_sets = pragma;
      if (pragma.value != "on" && pragma.value != "auto" && pragma.value != "off")
        out.error(pragma.position,
                  fmt::format("magic_sets is '{}'; choose on, auto or off", pragma.value));
    } else if (idle_pragmas().contains(pragma.key)) {
      const bool is_what_happens = pragma.key == "prob_engine" && pragma.value == "exact_ddnnf";
      if (!is_what_happens) has_no_effect(pragma, idle_pragmas().at(pragma.key));
    } else {
      refuse_unknown(pragma, out);
    }
  }
  return pragmas;
}

}  // namespace spiketrace::logic::xlog
