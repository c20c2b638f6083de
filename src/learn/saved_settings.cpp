#include "learn/saved_settings.h"

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "compiler/learning_rule.h"

namespace spiketrace {
namespace {

using Json = nlohmann::json;

struct Writer {
  template <class T>
  void operator()(const char* key, const T& value) {
    saved[key] = value;
  }
  template <class T>
  void operator()(const char* key, const std::optional<T>& value) {
    if (value) saved[key] = *value;
  }

  Json saved;
};

struct Reader {
  template <class T>
  void operator()(const char* key, T& value) const {
    saved.at(key).get_to(value);
  }
  template <class T>
  void operator()(const char* key, std::optional<T>& value) const {
    if (saved.contains(key)) value = saved[key].get<T>();
  }

  Json saved;
};

void option_fields(auto& options, auto& dtype, auto&& field) {
  field("name", options.rule.name);
  for_each_option(options.rule, field);
  field("dtype", dtype);
  field("block", options.block);
}

void optimizer_fields(auto& optimizer, auto&& field) {
  field("name", optimizer.name);
  field("learning_rate", optimizer.learning_rate);
  field("momentum", optimizer.momentum);
  field("beta1", optimizer.beta1);
  field("beta2", optimizer.beta2);
  field("epsilon", optimizer.epsilon);
  field("weight_decay", optimizer.weight_decay);
  field("clip_norm", optimizer.clip_norm);
  field("gradient_leak", optimizer.gradient_leak);
  field("update_every", optimizer.update_every);
}

template <class Function>
void read(const char* what, const std::string& text, Function&& function) {
  constexpr std::size_t kMaxBytes = 4096;
  if (text.size() > kMaxBytes)
    fail("the saved {} is damaged: it has {} bytes. Use another copy", what, text.size());
  try {
    function(Reader{Json::parse(text)});
  } catch (const Json::exception& error) {
    fail("the saved {} is damaged: {}. Use another copy", what, error.what());
  }
}

}  // namespace

std::string save_options(const CompileOptions& options) {
  Writer writer;
  const std::string dtype(to_string(options.dtype));
  option_fields(options, dtype, writer);
  return writer.saved.dump();
}

CompileOptions load_options(const std::string& text) {
  CompileOptions options;
  std::string dtype;
  read("rule", text, [&](const Reader& reader) { option_fields(options, dtype, reader); });
  options.dtype = parse_dtype(dtype);
  return options;
}

std::string save_optimizer(const Optimizer& optimizer) {
  Writer writer;
  optimizer_fields(optimizer, writer);
  return writer.saved.dump();
}

Optimizer load_optimizer(const std::string& text) {
  Optimizer optimizer;
  read("optimizer", text, [&](const Reader& reader) { optimizer_fields(optimizer, reader); });
  return optimizer;
}

}  // namespace spiketrace
