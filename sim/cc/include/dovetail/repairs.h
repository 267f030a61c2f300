/* What the edits of src/repairs/rules.rs use. */
#pragma once

#include "launches.h"

#ifdef __CUDA_ARCH__
#define __DT_INLINE_ON_DEVICE inline
#else
#define __DT_INLINE_ON_DEVICE
#endif

template <class... _Arguments>
__DT_DEVICE void __dovetail_launch(_Arguments &&...) { cudaLaunchDevice(); }

namespace __dovetail {
struct bytes {
  long count;
  __DT_BOTH bytes operator=(long value) const { return {value}; }
};
__DT_BOTH char *operator+(void *pointer, bytes) { return (char *)pointer; }
__DT_BOTH const char *operator+(const void *pointer, bytes) { return (const char *)pointer; }
template <class _Void> __DT_BOTH _Void *&operator+=(_Void *&pointer, bytes by) {
  return pointer = pointer + by + by.count;
}
template <class _Void> __DT_BOTH _Void *&operator-=(_Void *&pointer, bytes by) {
  return pointer = pointer + by - by.count;
}
}
