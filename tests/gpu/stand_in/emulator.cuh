// Goes before a CUDA source, so that the host's compiler can build it. Each thread of a block is a
// fibre. A warp runs as far as it can before the next one starts, so a missing barrier shows.

#include <ucontext.h>

#include <cmath>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <utility>

#define __global__
#define __device__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __shared__ static
#define __align__(bytes) __attribute__((aligned(bytes)))

using std::erf, std::exp, std::expm1, std::fabs, std::floor, std::fma, std::fmax, std::fmin, std::fmod,
    std::ilogb, std::isfinite, std::isnan, std::ldexp, std::log, std::log1p, std::pow, std::rint,
    std::sin, std::cos, std::sqrt, std::tanh;

static struct {
  unsigned x;
} blockIdx, threadIdx;

namespace emulator {

constexpr unsigned kWarp = 32, kMostThreads = 1024;
constexpr std::size_t kStack = 128 << 10;

enum State { kReady, kAtBarrier, kAtBallot, kDone };
struct Fibre {
  ucontext_t context;
  State state;
  unsigned vote;
};

static ucontext_t scheduler;
static Fibre* fibres;
static void (*body)(void**);
static void** arguments;

static void pause(State state) {
  fibres[threadIdx.x].state = state;
  swapcontext(&fibres[threadIdx.x].context, &scheduler);
}

static void enter() {
  body(arguments);
  pause(kDone);
}

/// To its next barrier, or its end. False if only some of its threads come to a ballot.
static bool run_warp(unsigned first, unsigned end) {
  while (true) {
    unsigned voters = 0, word = 0;
    for (threadIdx.x = first; threadIdx.x < end; ++threadIdx.x) {
      Fibre& fibre = fibres[threadIdx.x];
      if (fibre.state == kReady) swapcontext(&scheduler, &fibre.context);
      voters += fibre.state == kAtBallot;
      word |= (fibre.vote & 1) << (threadIdx.x - first);
    }
    if (voters != kWarp) return voters == 0;
    for (unsigned k = first; k < end; ++k) fibres[k].state = kReady, fibres[k].vote = word;
  }
}

/// False if only some of its threads come to a barrier.
static bool run_block(unsigned threads, char* stacks) {
  for (unsigned k = 0; k < threads; ++k) {
    getcontext(&fibres[k].context);
    fibres[k].context.uc_stack = {stacks + k * kStack, 0, kStack};
    makecontext(&fibres[k].context, enter, 0);
  }
  while (true) {
    for (unsigned k = 0; k < threads; ++k) fibres[k].state = kReady;
    for (unsigned first = 0; first < threads; first += kWarp) {
      if (!run_warp(first, first + kWarp < threads ? first + kWarp : threads)) return false;
    }
    unsigned waiting = 0;
    for (unsigned k = 0; k < threads; ++k) waiting += fibres[k].state == kAtBarrier;
    if (waiting != threads) return waiting == 0;
  }
}

static bool run_grid(void (*call)(void**), unsigned blocks, unsigned threads, void** given) {
  fibres = static_cast<Fibre*>(std::calloc(threads, sizeof(Fibre)));
  char* const stacks = static_cast<char*>(std::malloc(threads * kStack));
  body = call;
  arguments = given;
  bool is_sound = true;
  for (blockIdx.x = 0; is_sound && blockIdx.x < blocks; ++blockIdx.x)
    is_sound = run_block(threads, stacks);
  std::free(stacks);
  std::free(fibres);
  return is_sound;
}

template <class... Parameters>
constexpr int count_of(void (*)(Parameters...)) {
  static_assert(((sizeof(Parameters) == 8) && ...));
  return sizeof...(Parameters);
}

template <class... Parameters, std::size_t... k>
void apply(void (*kernel)(Parameters...), void** given, std::index_sequence<k...>) {
  kernel(*static_cast<Parameters*>(given[k])...);
}

template <class To, class From>
To reinterpreted(From from) {
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

}  // namespace emulator

/// What the stand-in driver looks for.
#define EXPORT_KERNEL(name)                                                                  \
  extern "C" const int name##_parameters = emulator::count_of(name);                         \
  extern "C" bool name##_run(unsigned blocks, unsigned threads, void** given) {              \
    const auto call = [](void** all) {                                                       \
      emulator::apply(name, all, std::make_index_sequence<emulator::count_of(name)>());      \
    };                                                                                       \
    return emulator::run_grid(call, blocks, threads, given);                                 \
  }

static void __syncthreads() { emulator::pause(emulator::kAtBarrier); }
static unsigned __ballot_sync(unsigned, bool bit) {
  emulator::fibres[threadIdx.x].vote = bit;
  emulator::pause(emulator::kAtBallot);
  return emulator::fibres[threadIdx.x].vote;
}
static void atomicAdd(unsigned long long* at, unsigned long long value) { *at += value; }
static void atomicMax(unsigned* at, unsigned value) { *at = *at > value ? *at : value; }
#define __popc __builtin_popcount
#define __ffs __builtin_ffs
#define __ffsll __builtin_ffsll
#define __float_as_int emulator::reinterpreted<int, float>
#define __int_as_float emulator::reinterpreted<float, int>
#define __double_as_longlong emulator::reinterpreted<long long, double>
#define __longlong_as_double emulator::reinterpreted<double, long long>
