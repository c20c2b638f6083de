// A compiler takes a while to start, so the kernels that are missing go into as few modules as
// keep its threads busy. On disk a kernel's entry names its module, and that module's has the
// binary.

#include "backends/gpu/compiler.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "backends/gpu/kernel_cache.h"
#include "base/fail.h"
#include "base/platform.h"
#include "base/thread_pool.h"

namespace spiketrace::gpu {

/// Some sources, with one library and one setting of the optimiser.
class Compiler::Job {
 public:
  Job(Compiler& compiler, const std::string& library, Optimization optimization)
      : compiler_(compiler),
        driver_(*compiler.driver_),
        optimization_(optimization),
        opening_(driver_.info().prelude +
                 (driver_.info().has_float64 ? "#define HAS_FLOAT64\n" : "") + library) {}

  std::vector<Handle> run(std::span<const KernelSource> sources) {
    std::vector<std::string> names;
    for (const KernelSource& source : sources) {
      const std::string& name = names.emplace_back(name_of(source));
      if (!compiler_.kernels_.contains(name) && !find_on_disk(name, source))
        missing_[name] = &source;
    }
    compile_missing();
    std::vector<Handle> handles;
    for (std::size_t k = 0; k < sources.size(); ++k) {
      const auto [handle, allowed] = compiler_.kernels_.at(names[k]);
      if (allowed < sources[k].lanes) refuse_group(sources[k].lanes, allowed);
      handles.push_back(handle);
    }
    return handles;
  }

 private:
  /// Between the names of a kernel and its module, in the kernel's entry.
  static constexpr const char* kIn = " in ";

  struct Module {
    std::string name, text, binary;
    std::vector<std::string> kernels;
  };

  std::string key_of(const KernelSource& source) const {
    return fmt::format("{}, optimization {}, {} lanes\n{}{}", driver_.info().identity,
                       static_cast<int>(optimization_), source.lanes, opening_, source.text);
  }

  std::string name_of(const KernelSource& source) const {
    return fmt::format("{}_{:016x}", source.role, std::hash<std::string>()(key_of(source)));
  }

  bool load(const std::string& module, const std::optional<std::string>& binary) {
    const std::optional<Handle> loaded = binary ? driver_.load(*binary) : std::nullopt;
    if (loaded) compiler_.modules_[module] = *loaded;
    return loaded.has_value();
  }

  void find_in(const std::string& module, const std::string& kernel) {
    compiler_.kernels_[kernel] = driver_.find(compiler_.modules_.at(module), kernel);
  }

  bool find_on_disk(const std::string& name, const KernelSource& source) {
    const std::optional<std::string> place = cache_.find(key_of(source));
    if (!place || !place->starts_with(name + kIn)) return false;
    const std::string module = place->substr((name + kIn).size());
    if (!compiler_.modules_.contains(module) && !load(module, cache_.find(module))) return false;
    find_in(module, name);
    return true;
  }

  std::vector<Module> deal_out() const {
    constexpr int kMostThreads = 16;
    const int threads =
        driver_.info().compiles_in_parallel ? std::min(available_cores(), kMostThreads) : 1;
    std::vector<Module> modules(std::min<std::size_t>(threads, missing_.size()),
                                {.name = "module", .text = opening_});
    for (const auto& [name, source] : missing_) {
      Module& module =
          *std::ranges::min_element(modules, {}, [](auto& m) { return m.text.size(); });
      module.name += " " + name;
      module.text += fmt::format("#define NAME {}\n#define GROUP_SIZE {}\n{}", name, source->lanes,
                                 source->text);
      module.text += "#undef NAME\n#undef GROUP_SIZE\n";
      module.kernels.push_back(name);
    }
    return modules;
  }

  void compile_missing() {
    std::vector<Module> modules = deal_out();
    if (modules.empty()) return;
    ThreadPool(static_cast<int>(modules.size())).run(std::ssize(modules), [&](std::int64_t k, int) {
      modules[k].binary = driver_.compile(modules[k].text, optimization_);
    });
    for (const Module& module : modules) {
      if (!load(module.name, module.binary)) {
        fail<Error>(
            "{} refuses the kernels compiled for it ({}); its driver may be older than the "
            "compiler, so update that",
            driver_.info().name, driver_.info().identity);
      }
      cache_.store(module.name, module.binary);
      for (const std::string& name : module.kernels) {
        find_in(module.name, name);
        cache_.store(key_of(*missing_.at(name)), name + kIn + module.name);
      }
    }
    cache_.trim();
  }

  [[noreturn]] void refuse_group(std::int64_t lanes, std::int64_t allowed) const {
    throw GroupTooLarge(
        fmt::format("on {}, a kernel allows {} threads in a work-group, and not {}; "
                    "give at most that as threads",
                    driver_.info().name, allowed, lanes),
        allowed);
  }

  Compiler& compiler_;
  Driver& driver_;
  Optimization optimization_;
  std::string opening_;
  KernelCache cache_{KernelCache::usual_folder()};
  std::map<std::string, const KernelSource*> missing_;
};

std::optional<std::vector<Handle>> Compiler::try_compile(const std::string& library,
                                                         std::span<const KernelSource> sources,
                                                         const Trial& trial) {
  std::vector<Handle> kernels = Job(*this, library, Optimization::full).run(sources);
  const bool is_trusted = sources.empty() || std::getenv("SPIKETRACE_TRUST_DRIVER") != nullptr;
  if (is_trusted || trial(kernels)) return kernels;
  kernels = Job(*this, library, Optimization::none).run(sources);
  if (!trial(kernels)) return std::nullopt;
  if (!std::exchange(has_warned_, true)) {
    fmt::print(stderr,
               "spiketrace: warning: on {}, {}. They are right with its optimiser off, and will "
               "run so, more slowly\n",
               driver_->info().name, describe_failure());
  }
  return kernels;
}

std::vector<Handle> Compiler::compile(const std::string& library,
                                      std::span<const KernelSource> sources, const Trial& trial) {
  std::optional<std::vector<Handle>> kernels = try_compile(library, sources, trial);
  if (!kernels) fail("on {}, {}. Choose another device", driver_->info().name, describe_failure());
  return std::move(*kernels);
}

std::string Compiler::describe_failure() const {
  return fmt::format(
      "the driver ({}) compiles kernels whose results differ from the CPU's, which a newer driver "
      "may mend",
      driver_->info().identity);
}

}  // namespace spiketrace::gpu
