/* Reductions, scans and copies by a group. */
#pragma once

#include "group_tiles.h"

namespace cooperative_groups {
#define __DT_OPERATION(name, value)                                  \
  template <class _Tp> struct name {                                 \
    __DT_DEVICE _Tp operator()(_Tp a, _Tp b) const { return value; } \
  };
__DT_OPERATION(plus, a + b) __DT_OPERATION(less, b < a ? b : a)
__DT_OPERATION(greater, a < b ? b : a)
__DT_OPERATION(bit_and, a & b) __DT_OPERATION(bit_or, a | b) __DT_OPERATION(bit_xor, a ^ b)
#undef __DT_OPERATION

namespace __detail {
/* The parameter of the groups within one warp, and that of the others. */
template <class _Group>
using one_warp = typename std::enable_if<std::is_base_of<coalesced_group, _Group>::value,
    int>::type;
template <class _Group>
using several_warps = typename std::enable_if<!std::is_base_of<coalesced_group, _Group>::value,
    long>::type;

/* `combine` over the totals of the first `warps` warps of a tile, of which there is at least
   one. */
template <class _Group, class _Tp, class _Combine>
__DT_DEVICE _Tp of_warps(const _Group &group, _Tp total, unsigned warps, _Combine &combine) {
  _Tp *slots = _Group::template __slots<_Tp>();
  if (lane() == 31) slots[group.thread_rank() / 32] = total;
  group.sync();
  total = slots[0];
  for (unsigned warp = 1; warp < warps; warp++) total = combine(total, slots[warp]);
  group.sync();
  return total;
}
}

template <class _Group, class _Tp, class _Combine = plus<_Tp>, __detail::one_warp<_Group> = 0>
__DT_DEVICE _Tp inclusive_scan(const _Group &group, _Tp value, _Combine combine = {}) {
  for (unsigned step = 1; step < group.size(); step *= 2) {
    _Tp below = group.shfl_up(value, step);
    if (group.thread_rank() >= step) value = combine(below, value);
  }
  return value;
}
template <class _Group, class _Tp, class _Combine = plus<_Tp>, __detail::one_warp<_Group> = 0>
__DT_DEVICE _Tp exclusive_scan(const _Group &group, _Tp value, _Combine combine = {}) {
  value = group.shfl_up(inclusive_scan(group, value, combine), 1);
  return group.thread_rank() ? value : _Tp();
}
template <class _Tp, class _Combine>
__DT_DEVICE _Tp reduce(const coalesced_group &group, _Tp value, _Combine combine) {
  return group.shfl(inclusive_scan(group, value, combine), group.size() - 1);
}
template <unsigned _Size, class _Tp, class _Combine,
    __detail::one_warp<thread_block_tile<_Size>> = 0>
__DT_DEVICE _Tp reduce(const thread_block_tile<_Size> &tile, _Tp value, _Combine combine) {
#pragma unroll
  for (unsigned step = _Size / 2; step; step /= 2) value =
      combine(value, tile.shfl_xor(value, step));
  return value;
}

template <class _Group, class _Tp, class _Combine = plus<_Tp>, __detail::several_warps<_Group> = 0>
__DT_DEVICE _Tp inclusive_scan(const _Group &tile, _Tp value, _Combine combine = {}) {
  value = inclusive_scan(tiled_partition<32>(tile), value, combine);
  _Tp before = __detail::of_warps(tile, value, tile.thread_rank() / 32, combine);
  return tile.thread_rank() < 32 ? value : combine(before, value);
}
template <class _Group, class _Tp, class _Combine = plus<_Tp>, __detail::several_warps<_Group> = 0>
__DT_DEVICE _Tp exclusive_scan(const _Group &tile, _Tp value, _Combine combine = {}) {
  auto warp = tiled_partition<32>(tile);
  value = inclusive_scan(warp, value, combine);
  _Tp before = __detail::of_warps(tile, value, tile.thread_rank() / 32, combine);
  value = warp.shfl_up(value, 1);
  if (tile.thread_rank() < 32) return tile.thread_rank() ? value : _Tp();
  return warp.thread_rank() ? combine(before, value) : before;
}
template <unsigned _Size, class _Tp, class _Combine,
    __detail::several_warps<thread_block_tile<_Size>> = 0>
__DT_DEVICE _Tp reduce(const thread_block_tile<_Size> &tile, _Tp value, _Combine combine) {
  return __detail::of_warps(tile, reduce(tiled_partition<32>(tile), value, combine), _Size / 32,
                            combine);
}

template <class _Group, class _Function, class... _Arguments>
__DT_DEVICE void invoke_one(const _Group &group, _Function &&function, _Arguments &&...arguments) {
  if (group.thread_rank() == 0) function(std::forward<_Arguments>(arguments)...);
}
template <class _Group, class _Function, class... _Arguments>
__DT_DEVICE auto invoke_one_broadcast(const _Group &group, _Function &&function,
                                      _Arguments &&...arguments)
    -> typename std::decay<decltype(function(arguments...))>::type {
  typename std::decay<decltype(function(arguments...))>::type result{};
  if (group.thread_rank() == 0) result = function(std::forward<_Arguments>(arguments)...);
  return group.shfl(result, 0);
}

/* A copy is made at once, so waiting for it is waiting for the group. */
template <class _Group, class _Tp>
__DT_DEVICE void memcpy_async(const _Group &group, _Tp *to, const _Tp *from, size_t bytes) {
  typedef typename std::conditional<std::is_void<_Tp>::value, char, _Tp>::type item;
  size_t whole = bytes / sizeof(item);
  for (size_t i = group.thread_rank(); i < whole; i += group.size()) ((item *)to)[i] =
      ((const item *)from)[i];
  for (size_t i = whole * sizeof(item) + group.thread_rank(); i < bytes; i += group.size())
    ((char *)to)[i] = ((const char *)from)[i];
}
template <class _Group, class _Tp>
__DT_DEVICE void memcpy_async(const _Group &group, _Tp *to, size_t room, const _Tp *from,
                              size_t count) {
  cooperative_groups::memcpy_async(group, to, from, (room < count ? room : count) * sizeof(_Tp));
}
template <class _Group> __DT_DEVICE void wait(const _Group &group) { group.sync(); }
template <unsigned _Stages, class _Group>
__DT_DEVICE void wait_prior(const _Group &group) { group.sync(); }
}
