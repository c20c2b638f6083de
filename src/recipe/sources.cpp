#include "recipe/sources.h"

#include "base/fail.h"
#include "formats/config.h"

namespace spiketrace::recipe {
namespace {

constexpr const char* kRuleName = "rule.name";
constexpr const char* kRuleWindow = "rule.window";

formats::Settings rule_keys(formats::Settings settings) {
  std::erase_if(settings, [](const auto& entry) { return !entry.first.starts_with("rule."); });
  return settings;
}

/// What the rule called `name` takes over from the one that `settings` describe.
formats::Settings passed_to_rule(const std::string& name, const formats::Settings& settings) {
  formats::Settings passed = rule_keys(settings);
  if (!passed.contains(kRuleName) || passed.at(kRuleName).text != name) {
    for (const char* axis : {"factorization", "recursion", "scope", "signal"})
      passed.erase(std::string("rule.") + axis);
  }
  // With no line, an option that the new rule lacks lapses, and is not refused as unknown.
  for (auto& [key, setting] : passed) setting.where.line = 0;
  return passed;
}

}  // namespace

void Sources::read_config(const std::filesystem::path& path) {
  config = formats::read_config(path);
  config_file = path.string();
  // A program is named from the config's folder, and the run may be resumed from any other.
  const auto program = config.find("loss.program.file");
  if (program != config.end() && program->second.text != formats::kNone)
    program->second.text = (std::filesystem::absolute(path).parent_path() / program->second.text)
                               .lexically_normal()
                               .string();
}

bool Sources::sets(const std::string& key) const {
  return config.contains(key) || overrides.contains(key);
}

bool Sources::overrides_rule() const { return !rule_keys(overrides).empty(); }

Recipe Sources::resolve(const formats::Settings& inherited, Recipe defaults) const {
  defaults.compile.rule.window = default_window;
  // A config's list of tables replaces the inherited one whole.
  const std::string list = "optimizer.parameters.";
  formats::Settings own = config;
  const auto whole = own.find("optimizer.parameters");
  const bool is_empty = whole != own.end() && whole->second.text == "[]";
  if (is_empty) own.erase(whole);
  const bool replaces = is_empty || own.contains(list + "0");
  const formats::Settings below =
      formats::overlay(replaces ? formats::without(inherited, list) : inherited, own);
  // Where an override names a rule, the config's options are still checked against its own rule.
  const bool names_rule = overrides.contains(kRuleName);
  const formats::Settings above = names_rule ? formats::without(overrides, "rule.") : overrides;
  Recipe recipe = Recipe::from(formats::overlay(below, above), defaults);
  if (names_rule) {
    const formats::Settings passed = passed_to_rule(overrides.at(kRuleName).text, below);
    recipe.compile.rule =
        rule_from(formats::overlay(passed, rule_keys(overrides)), defaults.compile.rule);
  }
  if (overrides.contains(kRuleWindow) && !settings_of(recipe.compile.rule).contains(kRuleWindow))
    fail("{} takes no window; leave --window out", to_string(recipe.compile.rule));
  return recipe;
}

}  // namespace spiketrace::recipe
