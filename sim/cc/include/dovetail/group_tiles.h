/* Tiles of a fixed size, and the ways to divide a group. */
#pragma once

#include "groups.h"

namespace cooperative_groups {
namespace __detail {
/* The lanes of this thread's tile, of a size up to 32. */
__DT_DEVICE unsigned tile_lanes(unsigned size) { return ~0u >> (32 - size) << (lane() & -size); }

template <unsigned _Size, bool = (_Size <= 32)> class tile : public coalesced_group {
  template <__dovetail::shuffle_mode _Mode, class _Tp>
  static __DT_DEVICE _Tp move(_Tp value, int by) {
    return __dovetail::shuffle<_Mode>(tile_lanes(_Size), value, by, _Size);
  }
  static __DT_DEVICE unsigned by_rank(unsigned lanes) {
    return (lanes & tile_lanes(_Size)) >> (lane() & -_Size);
  }

public:
  template <class _Parent>
  __DT_DEVICE tile(const _Parent &, unsigned index, unsigned count)
      : coalesced_group(tile_lanes(_Size), index, count) {}
  static __DT_DEVICE void sync() { __syncwarp(tile_lanes(_Size)); }
#define __DT_MOVE(name, mode)                                                \
  template <class _Tp> static __DT_DEVICE _Tp name(_Tp value, unsigned by) { \
    return move<__dovetail::shuffle_##mode>(value, by);                      \
  }
  __DT_MOVE(shfl, idx) __DT_MOVE(shfl_up, up) __DT_MOVE(shfl_down, down) __DT_MOVE(shfl_xor, bfly)
#undef __DT_MOVE
  static __DT_DEVICE unsigned ballot(int test) {
    return by_rank(__ballot_sync(tile_lanes(_Size), test));
  }
  template <class _Tp> static __DT_DEVICE unsigned match_any(_Tp value) {
    return by_rank(__match_any_sync(tile_lanes(_Size), value));
  }
};

/* A tile of several warps meets in shared memory. */
template <unsigned _Size> class tile<_Size, false> : public thread_group {
  static __DT_DEVICE unsigned *counter() {
    __shared__ unsigned counters[1024 / _Size];
    return &counters[block_rank() / _Size];
  }

public:
  template <class _Parent>
  __DT_DEVICE tile(const _Parent &parent, unsigned index, unsigned count)
      : thread_group(__warps, _Size / 32, index, count, counter()) {
    parent.sync();
    if (block_rank() % _Size == 0) *counter() = 0;
    parent.sync();
  }
  static __DT_DEVICE void sync() { warps_sync(counter(), _Size / 32); }

  /* A place for a value from each of the tile's warps. */
  template <class _Tp> static __DT_DEVICE _Tp *__slots() {
    __shared__ __align__(16) char slots[32 * sizeof(_Tp)];
    return (_Tp *)slots + block_rank() / _Size * (_Size / 32);
  }
  /* All threads must name the same rank. */
  template <class _Tp> static __DT_DEVICE _Tp shfl(_Tp value, unsigned rank) {
    if (block_rank() % _Size == rank % _Size) *__slots<_Tp>() = value;
    sync();
    value = *__slots<_Tp>();
    sync();
    return value;
  }
  static __DT_DEVICE int any(int test) {
    __slots<int>()[block_rank() % _Size / 32] = __any_sync(~0u, test);
    sync();
    test = __any_sync(~0u, __slots<int>()[lane() % (_Size / 32)]);
    sync();
    return test;
  }
  static __DT_DEVICE int all(int test) { return !any(!test); }
};
}

template <unsigned _Size, class _Parent = void> class thread_block_tile;

template <unsigned _Size> class thread_block_tile<_Size, void> : public __detail::tile<_Size> {
  static_assert(_Size && !(_Size & (_Size - 1)) && _Size <= 1024, "a tile's size is a power of 2");

public:
  template <class _Parent>
  __DT_DEVICE explicit thread_block_tile(const _Parent &parent, int)
      : __detail::tile<_Size>(parent, parent.thread_rank() / _Size,
                              (parent.size() + _Size - 1) / _Size) {}
  static __DT_DEVICE constexpr unsigned num_threads() { return _Size; }
  static __DT_DEVICE constexpr unsigned size() { return _Size; }
  static __DT_DEVICE unsigned thread_rank() { return __detail::block_rank() % _Size; }
  __DT_DEVICE unsigned meta_group_rank() const { return this->__index; }
  __DT_DEVICE unsigned meta_group_size() const { return this->__count; }
};

template <unsigned _Size, class _Parent> class thread_block_tile : public thread_block_tile<_Size> {
public:
  __DT_DEVICE thread_block_tile(const _Parent &parent, int) : thread_block_tile<_Size>(parent, 0) {}
};

template <unsigned _Size, class _Parent>
__DT_DEVICE thread_block_tile<_Size, _Parent> tiled_partition(const _Parent &parent) {
  return {parent, 0};
}
__DT_DEVICE thread_block_tile<1> this_thread() {
  return thread_block_tile<1>(this_thread_block(), 0);
}

/* A size that is not a constant is a power of 2 up to 32. */
__DT_DEVICE coalesced_group tiled_partition(const thread_group &parent, unsigned size) {
  if (size - 1 > 31 || size & (size - 1)) __trap();
  unsigned index = parent.thread_rank() / size, count = (parent.size() + size - 1) / size;
  if (parent.__kind == thread_group::__lanes)
    return coalesced_group(__match_any_sync(parent.__members, index), index, count);
  unsigned present = __detail::block_size() - (__detail::block_rank() & -32);
  return coalesced_group(__detail::tile_lanes(size) & (present < 32 ? (1u << present) - 1 : ~0u),
                         index, count);
}

template <class _Label>
__DT_DEVICE coalesced_group labeled_partition(const coalesced_group &parent, _Label label) {
  unsigned lanes = __match_any_sync(parent.__members, (unsigned long long)label),
      first = lanes & -lanes;
  unsigned firsts = __ballot_sync(parent.__members, first == 1u << __detail::lane());
  return coalesced_group(lanes, __popc(firsts & (first - 1)), __popc(firsts));
}
__DT_DEVICE coalesced_group binary_partition(const coalesced_group &parent, bool test) {
  unsigned chosen = __ballot_sync(parent.__members, test), others = parent.__members & ~chosen;
  return coalesced_group(test ? chosen : others, test && others, 1 + (chosen && others));
}

namespace experimental {
using cooperative_groups::block_tile_memory;
using cooperative_groups::this_thread_block;
using cooperative_groups::tiled_partition;
}
}
