// The primitives under reco/work_gpu.h, in CUDA. Include this before anything of reco.
#ifndef GPU_PRIMITIVES_CUH
#define GPU_PRIMITIVES_CUH

#include <cstdint>

#define RECO_MANY_THREADS
#define RECO_FN static __device__ __forceinline__
#define RECO_LARGE_FN RECO_FN // a real call would put the caller's state on a stack
#define RECO_UNROLL _Pragma("unroll")

#define BLOCK_SCRATCH(Type, name) \
  __shared__ Type name##_storage; \
  Type *const name = &name##_storage

#define WHOLE_WARP 0xffffffffU

RECO_FN uint32_t thread_index() {
  return threadIdx.x;
}
RECO_FN uint32_t thread_count() {
  return blockDim.x;
}
RECO_FN uint32_t block_index() {
  return blockIdx.x;
}
RECO_FN uint32_t block_count() {
  return gridDim.x;
}
RECO_FN void block_barrier() {
  __syncthreads();
}
RECO_FN void warp_barrier() {
  __syncwarp();
}
RECO_FN uint32_t warp_ballot(bool vote) {
  return __ballot_sync(WHOLE_WARP, vote);
}
RECO_FN uint32_t warp_match(uint32_t value) {
  return __match_any_sync(WHOLE_WARP, value);
}
RECO_FN uint32_t warp_shuffle_up(uint32_t value, uint32_t lanes) {
  return __shfl_up_sync(WHOLE_WARP, value, lanes);
}
RECO_FN uint32_t count_bits(uint32_t mask) {
  return static_cast<uint32_t>(__popc(mask));
}

RECO_FN uint32_t atomic_add32(uint32_t *target, uint32_t value) {
  return atomicAdd(target, value);
}
RECO_FN uint32_t atomic_min32(uint32_t *target, uint32_t value) {
  return atomicMin(target, value);
}
RECO_FN void atomic_max32(uint32_t *target, uint32_t value) {
  atomicMax(target, value);
}
RECO_FN void atomic_add64(uint64_t *target, uint64_t value) {
  atomicAdd(reinterpret_cast<unsigned long long *>(target), value);
}
RECO_FN void atomic_min64(uint64_t *target, uint64_t value) {
  atomicMin(reinterpret_cast<unsigned long long *>(target), value);
}
RECO_FN uint32_t relaxed_load32(const uint32_t *source) {
  return *static_cast<const volatile uint32_t *>(source);
}
RECO_FN void relaxed_store32(uint32_t *target, uint32_t value) {
  *static_cast<volatile uint32_t *>(target) = value;
}

#endif
