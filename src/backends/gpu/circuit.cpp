#include "backends/gpu/circuit.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "backends/gpu/library.h"
#include "base/fail.h"
#include "spiketrace/base/random.h"

namespace spiketrace::gpu {
namespace {

using sum_product::Chains;
using sum_product::Circuit;
using sum_product::Groups;

/// For each sum, its pairs.
using PairTable = std::vector<std::vector<std::array<std::int32_t, 2>>>;

/// A node's level is one more than that of any node below it. Only node 0 has level 0.
PairTable levels_of(const Circuit& circuit) {
  std::vector<std::size_t> level(circuit.nodes());
  PairTable table{{{0, 0}}};
  for (std::int32_t node = 1; node < circuit.nodes(); ++node) {
    level[node] = 1;
    for (const auto [weight, below] : circuit.edges_of(node))
      level[node] = std::max(level[node], level[below] + 1);
    table.resize(std::max(table.size(), level[node] + 1));
    table[level[node]].push_back({node, 0});
  }
  return table;
}

/// In the order of source/circuit.cl.
std::vector<PairTable> tables_of(const Circuit& circuit) {
  const auto narrow = [](auto number) { return static_cast<std::int32_t>(number); };
  PairTable softmaxes(1);
  circuit.for_each_softmax([&](std::int64_t first, std::int64_t count) {
    softmaxes[0].push_back({narrow(first), narrow(count)});
  });
  PairTable cases(1);
  std::int64_t first_case = circuit.logits();
  for (const Circuit::Observation& observation : circuit.observations) {
    cases[0].push_back({narrow(cases[0].size()), narrow(first_case)});
    first_case += std::ssize(observation.targets) + 1;
  }
  PairTable edges(circuit.nodes()), parents(circuit.nodes()), uses(circuit.logits());
  for (std::int32_t node = 1; node < circuit.nodes(); ++node) {
    for (const auto [weight, below] : circuit.edges_of(node)) {
      edges[node].push_back({weight, below});
      // Nothing reads the derivative by node 0, which may have a great many parents.
      if (below > 0) parents[below].push_back({weight, node});
      if (weight < circuit.logits()) uses[weight].push_back({node, below});
    }
  }
  PairTable seeds(circuit.nodes()), arrivals(circuit.states), departures(circuit.states);
  for (const auto [from, to, node] : circuit.transitions) {
    seeds[node].push_back({from, to});
    arrivals[to].push_back({from, node});
    departures[from].push_back({to, node});
  }
  return {softmaxes, cases, levels_of(circuit), edges, parents, seeds, uses, arrivals, departures};
}

/// Where each table begins; and then for each, where its sums begin, and their pairs.
std::vector<std::int32_t> flattened(const std::vector<PairTable>& tables) {
  std::vector<std::int32_t> flat(tables.size());
  const auto here = [&] {
    if (flat.size() > std::numeric_limits<std::int32_t>::max())
      fail("the program loss is too large for a GPU; train on the cpu");
    return static_cast<std::int32_t>(flat.size());
  };
  for (std::size_t k = 0; k < tables.size(); ++k) {
    std::int32_t begins = flat[k] = here();
    flat.resize(flat.size() + tables[k].size() + 1);
    for (const auto& pairs : tables[k]) {
      flat[begins++] = here();
      for (const auto& pair : pairs) flat.insert(flat.end(), pair.begin(), pair.end());
    }
    flat[begins] = here();
  }
  return flat;
}

bool are_close(const std::vector<double>& actual, const std::vector<double>& expected) {
  return std::ranges::equal(actual, expected, [](double a, double b) {
    return std::abs(a - b) <= 1e-8 * (1 + std::abs(b));
  });
}

class GpuCircuit {
 public:
  GpuCircuit(const Circuit& circuit, Workspace& workspace)
      : circuit_(circuit), workspace_(workspace), queue_(workspace.queue) {
    const std::vector<PairTable> tables = tables_of(circuit);
    levels_ = std::ssize(tables[2]);
    send(tables_, flattened(tables));
    // The logarithm of each weight after the logits, with no case picked.
    std::vector<double> constants(circuit.weights() - circuit.logits(), -HUGE_VAL);
    std::ranges::transform(circuit.constants, constants.end() - std::ssize(circuit.constants),
                           [](double constant) { return std::log(constant); });
    send(constants_, constants);
  }

  void infer(Groups& groups, Chains& chains) {
    if (chains.ends.empty()) return;
    if (kernels_.empty()) compile(groups, chains);
    run(kernels_, groups, chains);
  }

 private:
  /// Some whole chains, and their groups.
  struct Part {
    std::int64_t first_chain = 0, end_chain = 0, first_group = 0, end_group = 0;
  };

  std::int64_t scratch_reals() const {
    return circuit_.weights() + 2 * (std::int64_t{circuit_.nodes()} + circuit_.states);
  }

  void reserve(std::optional<Allocation>& memory, std::int64_t bytes) {
    if (!memory || memory->size() < bytes) memory.emplace(queue_, bytes);
  }

  void send(std::optional<Allocation>& memory, const auto& values) {
    const std::span<const std::byte> bytes = std::as_bytes(std::span(values));
    reserve(memory, std::ssize(bytes));
    if (!bytes.empty()) queue_.upload(*memory, bytes);
  }

  void compile(const Groups& groups, const Chains& chains) {
    const std::string library =
        basic_library(DType::float64) + fmt::format("#define GROUP_SIZE {}\n{}#undef GROUP_SIZE\n",
                                                    lanes_, source_file("circuit.cl"));
    std::vector<KernelSource> sources;
    for (const std::string role : {"go_up", "smooth_chains", "go_down"}) {
      sources.push_back(
          {role, lanes_,
           fmt::format("KERNEL(GROUP_SIZE) NAME(PARAMETERS) {{ {}(ARGUMENTS); }}\n", role)});
    }
    const auto trial = [&](const std::vector<Handle>& tried) {
      return passes_trial(tried, groups, chains);
    };
    kernels_ = workspace_.compiler.compile(library, sources, workspace_.uncounted(trial));
  }

  /// On the start of the caller's first chain, with logits of a moderate size.
  bool passes_trial(const std::vector<Handle>& kernels, const Groups& given, const Chains& chains) {
    const std::int64_t count = std::min<std::int64_t>(chains.ends[0], 3);
    Groups actual(circuit_, count);
    actual.logits = Random().normal({std::ssize(actual.logits)}, 1).to_doubles();
    std::copy_n(given.cases.begin(), actual.cases.size(), actual.cases.begin());
    Chains after{
        {count}, 2, {chains.log_beliefs.begin(), chains.log_beliefs.begin() + circuit_.states}};
    Groups expected = actual;
    Chains expected_after = after;
    sum_product::infer(circuit_, expected, expected_after);
    run(kernels, actual, after);
    const auto impossible = [](const Groups& groups) {
      return std::ranges::any_of(groups.log_likelihoods,
                                 [](double log) { return std::isinf(log); });
    };
    if (impossible(expected)) return impossible(actual);
    return are_close(actual.log_likelihoods, expected.log_likelihoods) &&
           are_close(actual.probabilities, expected.probabilities) &&
           are_close(actual.posteriors, expected.posteriors);
  }

  void run(const std::vector<Handle>& kernels, Groups& groups, Chains& chains) {
    constexpr std::int64_t kScratchReals = 32 << 20;
    const std::int64_t most_groups = kScratchReals / scratch_reals();
    for (Part part; part.end_chain < std::ssize(chains.ends);) {
      part = {part.end_chain, part.end_chain + 1, part.end_group};
      while (part.end_chain < std::ssize(chains.ends) &&
             chains.ends[part.end_chain] - part.first_group <= most_groups)
        ++part.end_chain;
      part.end_group = chains.ends[part.end_chain - 1];
      send_part(part, groups, chains);
      launch(kernels, part, chains.window);
      fetch_part(part, groups, chains);
    }
  }

  std::span<double> beliefs_of(const Part& part, Chains& chains) const {
    return std::span(chains.log_beliefs)
        .subspan(part.first_chain * circuit_.states,
                 (part.end_chain - part.first_chain) * circuit_.states);
  }

  void send_part(const Part& part, const Groups& groups, Chains& chains) {
    const std::int64_t logits = circuit_.logits();
    const std::int64_t observations = std::ssize(circuit_.observations);
    std::vector<double> given;
    for (std::int64_t group = part.first_group; group < part.end_group; ++group) {
      std::copy_n(groups.logits.begin() + group * logits, logits, std::back_inserter(given));
      std::copy_n(groups.cases.begin() + group * observations, observations,
                  std::back_inserter(given));
    }
    std::vector<std::int64_t> bounds{0};
    for (std::int64_t chain = part.first_chain; chain < part.end_chain; ++chain)
      bounds.push_back(chains.ends[chain] - part.first_group);
    send(given_, given);
    send(bounds_, bounds);
    send(beliefs_, beliefs_of(part, chains));
    reserve(found_, bounds.back() * (2 * logits + 1) * kRealBytes);
    reserve(scratch_, bounds.back() * scratch_reals() * kRealBytes);
  }

  void launch(const std::vector<Handle>& kernels, const Part& part, std::int64_t window) {
    const std::int64_t groups = part.end_group - part.first_group;
    const std::int64_t chains = part.end_chain - part.first_chain;
    const std::vector<std::uint64_t> arguments = arguments_of(
        tables_->use(), circuit_.logits(), circuit_.observations.size(), circuit_.weights(),
        circuit_.nodes(), circuit_.states, levels_, constants_->use(), given_->use(), found_->use(),
        scratch_->use(), chains, window, bounds_->use(), beliefs_->use());
    queue_.launch({kernels[0], groups, lanes_, arguments});
    queue_.launch({kernels[1], (chains + lanes_ - 1) / lanes_, lanes_, arguments});
    queue_.launch({kernels[2], groups, lanes_, arguments});
  }

  void fetch_part(const Part& part, Groups& groups, Chains& chains) {
    const std::int64_t logits = circuit_.logits();
    const std::span<double> beliefs = beliefs_of(part, chains);
    const Staged after = queue_.stage(std::ssize(beliefs) * kRealBytes);
    queue_.begin_download(beliefs_->use(), 0, after);
    const Staged found = queue_.download(
        found_->use(), 0, (part.end_group - part.first_group) * (2 * logits + 1) * kRealBytes);
    std::memcpy(beliefs.data(), after.data.get(), after.size);
    const auto* next = reinterpret_cast<const double*>(found.data.get());
    for (std::int64_t group = part.first_group; group < part.end_group; ++group) {
      std::copy_n(next, logits, groups.probabilities.begin() + group * logits);
      std::copy_n(next + logits, logits, groups.posteriors.begin() + group * logits);
      groups.log_likelihoods[group] = next[2 * logits];
      next += 2 * logits + 1;
    }
  }

  static constexpr std::int64_t kRealBytes = sizeof(double);

  const Circuit& circuit_;
  Workspace& workspace_;
  Queue& queue_;
  std::int64_t lanes_ = workspace_.lanes.value_or(workspace_.fixed_lanes(64));
  std::int64_t levels_ = 0;
  std::vector<Handle> kernels_;
  std::optional<Allocation> tables_, constants_, given_, bounds_, beliefs_, found_, scratch_;
};

}  // namespace

sum_product::Infer load_circuit(const Circuit& circuit, Workspace& workspace) {
  if (!workspace.queue.info().has_float64) {
    return [&](Groups& groups, Chains& chains) {
      workspace.queue.fall_back("a program loss needs float64");
      sum_product::infer(circuit, groups, chains);
    };
  }
  return [loaded = std::make_shared<GpuCircuit>(circuit, workspace)](
             Groups& groups, Chains& chains) { loaded->infer(groups, chains); };
}

}  // namespace spiketrace::gpu
