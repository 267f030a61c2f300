/* The groups whose size is known only when the kernel runs. */
#pragma once

namespace cooperative_groups {
namespace __detail {
__DT_DEVICE unsigned block_rank() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}
__DT_DEVICE unsigned block_size() { return blockDim.x * blockDim.y * blockDim.z; }
__DT_DEVICE unsigned lane() { return block_rank() % 32; }
__DT_DEVICE unsigned long long grid_blocks() { return 1ull * gridDim.x * gridDim.y * gridDim.z; }
__DT_DEVICE unsigned long long grid_rank() {
  return (1ull * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}

/* The launch's word for barriers. */
__DT_DEVICE unsigned *grid_word() {
  unsigned high, low;
  asm("mov.u32 %0, %%envreg1; mov.u32 %1, %%envreg2;" : "=r"(high), "=r"(low));
  return (unsigned *)((unsigned long long)high << 32 | low) + 1;
}

/* Arrivals count in the low bits. The last adds what carries into the top bit and clears the
   rest. */
__DT_DEVICE unsigned grid_arrive() {
  unsigned before = 0;
  __syncthreads();
  if (block_rank() == 0) {
    __threadfence();
    before = atomicAdd(grid_word(), 1);
    if ((before << 1 >> 1) + 1 == grid_blocks()) atomicAdd(grid_word(),
                                                           (1u << 31) - unsigned(grid_blocks()));
  }
  return before;
}
__DT_DEVICE void grid_wait(unsigned before) {
  if (block_rank() == 0) {
    while ((*(volatile unsigned *)grid_word() ^ before) >> 31 == 0) {}
    __threadfence();
  }
  __syncthreads();
}

/* A barrier of some whole warps of a block, on a counter in shared memory that only grows. */
__DT_DEVICE void warps_sync(unsigned *counter, unsigned warps) {
  __syncwarp();
  if (lane() == 0) {
    __threadfence_block();
    unsigned goal = (atomicAdd(counter, 1) / warps + 1) * warps;
    while (int(*(volatile unsigned *)counter - goal) < 0) {}
    __threadfence_block();
  }
  __syncwarp();
}
}

/* Any group. The others derive from it, so that a function can take whichever it is given. */
class thread_group {
public:
  enum __kinds { __lanes, __warps, __block, __grid } __kind;
  /* The lanes of the warp, or the number of warps. */
  unsigned __members;
  unsigned __index, __count;
  unsigned *__counter;

  __DT_DEVICE thread_group(__kinds kind, unsigned members = 0, unsigned index = 0,
                           unsigned count = 1,
                           unsigned *counter = nullptr)
      : __kind(kind), __members(members), __index(index), __count(count), __counter(counter) {}

  __DT_DEVICE unsigned long long num_threads() const {
    if (__kind == __lanes) return __popc(__members);
    if (__kind == __warps) return 32 * __members;
    return __detail::block_size() * (__kind == __grid ? __detail::grid_blocks() : 1);
  }
  __DT_DEVICE unsigned long long size() const { return num_threads(); }
  __DT_DEVICE unsigned long long thread_rank() const {
    if (__kind == __lanes) return __popc(__members & ((1u << __detail::lane()) - 1));
    if (__kind == __warps) return __detail::block_rank() % (32 * __members);
    return __detail::block_rank() + (__kind == __grid
                                     ? __detail::grid_rank() * __detail::block_size() : 0);
  }
  __DT_DEVICE void sync() const {
    if (__kind == __lanes) __syncwarp(__members);
    else if (__kind == __warps) __detail::warps_sync(__counter, __members);
    else if (__kind == __block) __syncthreads();
    else __detail::grid_wait(__detail::grid_arrive());
  }
};

class thread_block : public thread_group {
public:
  struct arrival_token {};
  __DT_DEVICE thread_block() : thread_group(__block) {}
  static __DT_DEVICE void sync() { __syncthreads(); }
  static __DT_DEVICE arrival_token barrier_arrive() { return {}; }
  static __DT_DEVICE void barrier_wait(arrival_token &&) { __syncthreads(); }
  static __DT_DEVICE unsigned thread_rank() { return __detail::block_rank(); }
  static __DT_DEVICE unsigned num_threads() { return __detail::block_size(); }
  static __DT_DEVICE unsigned size() { return num_threads(); }
  static __DT_DEVICE dim3 group_index() { return blockIdx; }
  static __DT_DEVICE dim3 thread_index() { return threadIdx; }
  static __DT_DEVICE dim3 dim_threads() { return blockDim; }
  static __DT_DEVICE dim3 group_dim() { return blockDim; }
};

class grid_group : public thread_group {
public:
  typedef unsigned arrival_token;
  __DT_DEVICE grid_group() : thread_group(__grid) {}
  static __DT_DEVICE bool is_valid() { return __detail::grid_word() != (unsigned *)4; }
  static __DT_DEVICE arrival_token barrier_arrive() { return __detail::grid_arrive(); }
  static __DT_DEVICE void barrier_wait(arrival_token &&token) { __detail::grid_wait(token); }
  static __DT_DEVICE void sync() { barrier_wait(barrier_arrive()); }
  static __DT_DEVICE unsigned long long block_rank() { return __detail::grid_rank(); }
  static __DT_DEVICE unsigned long long num_blocks() { return __detail::grid_blocks(); }
  static __DT_DEVICE unsigned long long thread_rank() {
    return block_rank() * __detail::block_size() + __detail::block_rank();
  }
  static __DT_DEVICE unsigned long long num_threads() {
    return num_blocks() * __detail::block_size();
  }
  static __DT_DEVICE unsigned long long size() { return num_threads(); }
  static __DT_DEVICE dim3 block_index() { return blockIdx; }
  static __DT_DEVICE dim3 dim_blocks() { return gridDim; }
  static __DT_DEVICE dim3 group_dim() { return gridDim; }
  static __DT_DEVICE dim3 dim_threads() {
    return dim3(gridDim.x * blockDim.x, gridDim.y * blockDim.y, gridDim.z * blockDim.z);
  }
  static __DT_DEVICE dim3 thread_index() {
    return dim3(blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y,
                blockIdx.z * blockDim.z + threadIdx.z);
  }
};

/* Any lanes of one warp, ranked in their order. */
class coalesced_group : public thread_group {
  /* The bits of the group's lanes in `lanes`, by rank. */
  __DT_DEVICE unsigned by_rank(unsigned lanes) const {
    return __reduce_or_sync(__members, (lanes >> __detail::lane() & 1) << thread_rank());
  }

public:
  __DT_DEVICE explicit coalesced_group(unsigned lanes, unsigned index = 0, unsigned count = 1)
      : thread_group(__lanes, lanes, index, count) {}
  __DT_DEVICE void sync() const { __syncwarp(__members); }
  __DT_DEVICE unsigned num_threads() const { return __popc(__members); }
  __DT_DEVICE unsigned size() const { return num_threads(); }
  __DT_DEVICE unsigned thread_rank() const {
    return __popc(__members & ((1u << __detail::lane()) - 1));
  }
  __DT_DEVICE unsigned meta_group_rank() const { return __index; }
  __DT_DEVICE unsigned meta_group_size() const { return __count; }

  template <class _Tp> __DT_DEVICE _Tp shfl(_Tp value, unsigned rank) const {
    unsigned lane = __fns(__members, 0, rank % size() + 1);
    return __dovetail::shuffle<__dovetail::shuffle_idx>(__members, value, lane, 32);
  }
  template <class _Tp> __DT_DEVICE _Tp shfl_up(_Tp value, unsigned delta) const {
    return shfl(value, thread_rank() - (delta <= thread_rank() ? delta : 0));
  }
  template <class _Tp> __DT_DEVICE _Tp shfl_down(_Tp value, unsigned delta) const {
    return shfl(value, thread_rank() + (delta < size() - thread_rank() ? delta : 0));
  }
  __DT_DEVICE int any(int test) const { return __any_sync(__members, test); }
  __DT_DEVICE int all(int test) const { return __all_sync(__members, test); }
  __DT_DEVICE unsigned ballot(int test) const { return by_rank(__ballot_sync(__members, test)); }
  template <class _Tp> __DT_DEVICE unsigned match_any(_Tp value) const {
    unsigned ranks = 0;
    for (unsigned lanes = __match_any_sync(__members, value); lanes; lanes &= lanes - 1)
      ranks |= 1u << __popc(__members & ((lanes & -lanes) - 1));
    return ranks;
  }
  template <class _Tp> __DT_DEVICE unsigned match_all(_Tp value, int &same) const {
    return __match_all_sync(__members, value, &same) ? ~0u >> (32 - size()) : 0;
  }
};

/* CUDA once needed this for tiles of several warps. */
template <unsigned _Threads = 1024> struct block_tile_memory { char __unused; };

__DT_DEVICE thread_block this_thread_block() { return {}; }
template <unsigned _Threads>
__DT_DEVICE thread_block this_thread_block(block_tile_memory<_Threads> &) { return {}; }
__DT_DEVICE grid_group this_grid() { return {}; }
__DT_DEVICE coalesced_group coalesced_threads() { return coalesced_group(__activemask()); }

template <class _Group> __DT_DEVICE void sync(const _Group &group) { group.sync(); }
template <class _Group> __DT_DEVICE void synchronize(const _Group &group) { group.sync(); }
template <class _Group>
__DT_DEVICE auto thread_rank(const _Group &group) -> decltype(group.thread_rank()) {
  return group.thread_rank();
}
template <class _Group> __DT_DEVICE auto group_size(const _Group &group) -> decltype(group.size()) {
  return group.size();
}
}
