// What the kernels need of CUDA. It is compiled with no fusing of multiplies and adds.

typedef long long i64;
typedef unsigned long long u64;
typedef unsigned int u32;

#define KERNEL(lanes) extern "C" __global__ void __launch_bounds__(lanes)
#define FUNCTION static __device__ __forceinline__
#define GLOBAL
#define GROUP ((i64)blockIdx.x)
#define LANE_IN_GROUP ((i64)threadIdx.x)
#define BARRIER __syncthreads()

#define ATOMIC_ADD_U64(at, value) atomicAdd(at, value)
#define ATOMIC_MAX_U32(at, value) atomicMax(at, value)
#define COUNT_BITS(word) __popc(word)
#define LOWEST_BIT(word) (__ffs(word) - 1)
#define BITS_OF_FLOAT(x) __float_as_int(x)
#define FLOAT_OF_BITS(x) __int_as_float(x)
#define LOWEST_BIT_64(word) (__ffsll(word) - 1)
#define BITS_OF_DOUBLE(x) ((u64)__double_as_longlong(x))
#define DOUBLE_OF_BITS(x) __longlong_as_double(x)
