#pragma once

// What tests may ask of the stand-in driver, besides CUDA's own calls.
namespace spiketrace::test {

struct StandIn {
  /// What it claims to be.
  int architecture = 90;
  int driver_version = 13000;
  /// Makes modules fail to load.
  bool is_full = false;

  /// What it has seen.
  int allocations = 0;
  int unpinned_copies = 0;
  int kernel_launches = 0;
  int graph_launches = 0;
  int ptx_modules = 0;
};

extern "C" StandIn* stand_in();
/// What has been made and not released, and the contexts left on this thread's stack.
extern "C" int stand_in_leaks();

}  // namespace spiketrace::test
