#include "learn/golden_models.h"

#include <fstream>
#include <nlohmann/json.hpp>
#include "support/files.h"

namespace spiketrace::test {
namespace {

using Json = nlohmann::ordered_json;

void flatten(const Json& nested, std::vector<double>& values) {
  if (nested.is_number()) return values.push_back(nested);
  for (const Json& part : nested) flatten(part, values);
}

Tensor to_tensor(const Json& nested) {
  Dims dims;
  for (const Json* level = &nested; level->is_array(); level = &level->front())
    dims.push_back(std::ssize(*level));
  std::vector<double> values;
  flatten(nested, values);
  return reals(dims, values);
}

NamedTensors to_tensors(const Json& named) {
  NamedTensors tensors;
  for (const auto& [name, nested] : named.items()) tensors[name] = to_tensor(nested);
  return tensors;
}

/// The equations of all eight models.
struct Equations {
  Value linear(const Value& x, const char* weight, const char* bias) const {
    return matmul(x, p.at(weight)) + p.at(bias);
  }
  Value recurrent(const Value& z) const { return matmul(z, p.at("w_rec")); }
  Value fire(const char* v) const { return spike(s.at(v).value() - c.at("theta")); }
  Value leaked(const char* state, const char* leak) const {
    return c.at(leak) * s.at(state).value();
  }

  Value lif(const Value& x) const {
    const Value z = fire("v");
    const Value v = leaked("v", "alpha") + linear(x, "w_in", "b") - c.at("theta") * z;
    s.at("v").set(p.contains("w_rec") ? v + recurrent(z) : v);
    return fire("v");
  }

  Value adaptive_lif(const Value& x) const {
    const auto fire_adapted = [&] {
      return spike(s.at("v").value() - c.at("theta") - leaked("a", "beta"));
    };
    const Value z = fire_adapted();
    s.at("v").set(leaked("v", "alpha") + linear(x, "w_in", "b") + recurrent(z) -
                  c.at("theta") * detach(z));
    s.at("a").set(leaked("a", "rho") + z);
    return fire_adapted();
  }

  Value current_lif(const Value& x, bool chained) const {
    const Value ds = exp(-1 / p.at("tau_syn")), dm = exp(-1 / p.at("tau_mem"));
    const Value z = fire("v"), old_current = s.at("i").value();
    s.at("i").set(ds * old_current + linear(x, "w_in", "b") + recurrent(z));
    s.at("v").set(dm * s.at("v").value() * (1 - detach(z)) +
                  (1 - dm) * (chained ? s.at("i").value() : old_current));
    return fire("v");
  }

  Value two_layers(const Value& x) const {
    s.at("v1").set(leaked("v1", "alpha1") + linear(x, "w1", "b1") -
                   c.at("theta") * detach(fire("v1")));
    const Value z2 = fire("v2");
    s.at("v2").set(leaked("v2", "alpha2") + linear(fire("v1"), "w2", "b2") + recurrent(z2) -
                   c.at("theta") * detach(z2));
    return fire("v2");
  }

  Value gru(const Value& x) const {
    const Value h = s.at("h").value();
    const Value g = sigmoid(linear(concatenate({x, h}, 1), "w_g", "b_g"));
    const Value r = sigmoid(linear(concatenate({x, h}, 1), "w_r", "b_r"));
    s.at("h").set((1 - g) * h + g * tanh(linear(concatenate({x, r * h}, 1), "w_c", "b_c")));
    return linear(s.at("h").value(), "w_out", "b_out");
  }

  Value spikes(const Value& x) const {
    if (name == "two_layer") return two_layers(x);
    if (name == "rec_alif") return adaptive_lif(x);
    return name.starts_with("cuba") ? current_lif(x, name.ends_with("chained")) : lif(x);
  }

  Value operator()(const Value& x) const {
    if (name == "gru") return gru(x);
    s.at("y").set(leaked("y", "leak") + linear(spikes(x), "w_out", "b_out"));
    return s.at("y").value();
  }

  std::string name;
  std::map<std::string, double> c;
  std::map<std::string, Param> p;
  std::map<std::string, State> s;
};

}  // namespace

Golden::Golden(const std::string& name) : model(std::make_shared<Sketch>()) {
  const Json file =
      Json::parse(std::ifstream(source_path("tests/golden/learning/" + name + ".json")));
  problem = {to_tensors(file["params"]), to_tensor(file["inputs"]), to_tensor(file["targets"])};
  outputs = to_tensor(file["outputs"]);
  loss = file["loss"];
  final_state = to_tensors(file["final_state"]);
  for (const auto& [rule, entry] : file["rules"].items()) grads[rule] = to_tensors(entry["grads"]);
  const Json& structure = file["structure"];
  structure["hidden_groups"].get_to(hidden_groups);
  structure["traced"].get_to(traced);
  structure["counts"].get_to(counts);
  for (const auto& [path, reason] : structure["excluded"].items())
    excluded[path] = reason.is_null() ? "" : reason;

  Equations equations{name, file["constants"]};
  for (const auto& [path, values] : problem.parameters)
    equations.p.emplace(path, model->add(path, Param(values)));
  for (const auto& [path, values] : file["final_state"].items()) {
    equations.s.emplace(path, model->state(path, {final_state[path].dims()[1]}));
  }
  model->body = equations;
}

std::vector<GoldenCase> golden_cases(const Golden& golden, const std::string& name) {
  const auto& grads = golden.grads;
  std::vector<GoldenCase> cases{{{"bptt"}, grads.at("bptt")},
                                {{"d_rtrl", 1}, grads.at("d_rtrl_window_1")},
                                {{"d_rtrl", 5}, grads.at("d_rtrl_window_k")},
                                {{"d_rtrl", kRecordedSteps}, grads.at("bptt")},
                                {{"pp_prop", kRecordedSteps}, grads.at("bptt")}};
  // Its plain entries count a same-step chain twice. The oracle covers them.
  if (name == "cuba_lif_chained") return cases;
  NamedTensors d_rtrl = grads.at("d_rtrl");
  NamedTensors pp_prop = grads.at("pp_prop");
  NamedTensors ostl =
      grads.contains("ostl_recurrent") ? grads.at("ostl_recurrent") : NamedTensors();
  for (auto& [path, gradient] : pp_prop) {
    if (golden.excluded.contains(path))
      ostl[path] = d_rtrl[path] = gradient = grads.at("d_rtrl_window_1").at(path);
    if (gradient.dims().size() == 1) gradient = d_rtrl[path];
  }
  cases.push_back({{"d_rtrl"}, d_rtrl});
  if (grads.contains("ostl_recurrent")) cases.push_back({{"ostl_recurrent"}, ostl});
  cases.push_back({{"pp_prop", {}, 0.9}, pp_prop});
  return cases;
}

}  // namespace spiketrace::test
