// What the kernels need of CUDA. It is compiled with no fusing of multiplies and adds.

typedef long long i64;
typedef unsigned long long u64;
typedef unsigned int u32;
typedef unsigned short u16;

// Without the second bound, the assembler saves registers by keeping fewer loads in flight.
#define KERNEL(lanes) extern "C" __global__ void __launch_bounds__(lanes, 1)
#define FUNCTION static __device__ inline
#define ALWAYS_INLINED static __device__ __forceinline__
#define NEVER_INLINED static __device__ __noinline__
#define UNROLLED _Pragma("unroll")
#define PARTLY_UNROLLED _Pragma("unroll 4")
#define NOT_UNROLLED _Pragma("unroll 1")

// A work-group's own memory: how to declare an array in it, and a pointer to it.
#define GROUP_ARRAY __shared__ __align__(16)
#define LOCAL
#define GLOBAL
#define GROUP ((int)blockIdx.x)
#define LANE_IN_GROUP ((int)threadIdx.x)
#define VARYING const
#define BARRIER __syncthreads()
// A bit from each of 32 neighbouring threads, all of which must get here.
#define BALLOT(bit) __ballot_sync(0xffffffffu, bit)

#define ATOMIC_ADD_U64(at, value) atomicAdd(at, value)
#define ATOMIC_MAX_U32(at, value) atomicMax(at, value)
#define COUNT_BITS(word) __popc(word)
#define LOWEST_BIT(word) (__ffs(word) - 1)
#define BITS_OF_FLOAT(x) __float_as_int(x)
#define FLOAT_OF_BITS(x) __int_as_float(x)
#define LOWEST_BIT_64(word) (__ffsll(word) - 1)
#define BITS_OF_DOUBLE(x) ((u64)__double_as_longlong(x))
#define DOUBLE_OF_BITS(x) __longlong_as_double(x)
