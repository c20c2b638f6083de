// What the kernels need of OpenCL 1.2.

#pragma OPENCL FP_CONTRACT OFF
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

typedef long i64;
typedef ulong u64;
typedef uint u32;
typedef ushort u16;

#define KERNEL(lanes) __kernel __attribute__((reqd_work_group_size(lanes, 1, 1))) void
#define FUNCTION static inline
#define ALWAYS_INLINED static inline __attribute__((always_inline))
#define NEVER_INLINED static
#define UNROLLED _Pragma("unroll")
#define PARTLY_UNROLLED _Pragma("unroll 4")
#define NOT_UNROLLED _Pragma("unroll 1")

#define GROUP_ARRAY __local __attribute__((aligned(16)))
#define LOCAL __local
#define GLOBAL __global
#define GROUP ((int)get_group_id(0))
#define LANE_IN_GROUP ((int)get_local_id(0))
// Qualifies a thread's number. Where PoCL 3.1 can see that tests of it on both sides of a barrier
// agree, it joins them across the barrier, and then miscompiles or aborts.
#ifdef POCL_DEVICE_ADDRESS_BITS
#define VARYING volatile
#else
#define VARYING const
#endif
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

#define ATOMIC_ADD_U64(at, value) atom_add(at, value)
#define ATOMIC_MAX_U32(at, value) atomic_max(at, value)
#define COUNT_BITS(word) popcount(word)
#define LOWEST_BIT(word) (31 - (int)clz((word) & (0u - (word))))
#define BITS_OF_FLOAT(x) as_int(x)
#define FLOAT_OF_BITS(x) as_float(x)
#define LOWEST_BIT_64(word) (63 - (int)clz((word) & (0ul - (word))))
#define BITS_OF_DOUBLE(x) as_ulong(x)
#define DOUBLE_OF_BITS(x) as_double(x)
