/* The checks and timers of the SDK that came with CUDA until version 4. It needs no library. */
#pragma once

#include "helper_cuda.h"

typedef enum CUTBoolean { CUTFalse, CUTTrue } CUTBoolean;

#ifndef CUDA_SAFE_CALL
#define CUDA_SAFE_CALL(call) checkCudaErrors(call);
#endif
#ifndef CUT_CHECK_ERROR
#define CUT_CHECK_ERROR(what) getLastCudaError(what);
#endif
#define CUDA_SAFE_CALL_NO_SYNC(call) checkCudaErrors(call);
#define CUT_SAFE_CALL(call) __dovetail_check((call) ? 0 : cudaErrorUnknown, #call, __FILE__, \
                                             __LINE__);
#define CUT_SAFE_MALLOC(call) CUT_SAFE_CALL(call)
#define CUT_DEVICE_INIT(...) gpuDeviceInit(0);
#define CUT_CHECK_DEVICE() gpuDeviceInit(0);
#define CUT_EXIT(...) exit(EXIT_SUCCESS);
#define cutilSafeCall checkCudaErrors
#define cutilSafeCallNoSync checkCudaErrors
#define cutilCheckMsg getLastCudaError
#define cutilCheckError(call) CUT_SAFE_CALL(call)
#define cutilDeviceSynchronize cudaDeviceSynchronize
#define cutilDeviceReset cudaDeviceReset
#define cutilDeviceInit(count, words) findCudaDevice(count, (const char **)(words))
#define cutilExit CUT_EXIT
#define cutGetMaxGflopsDeviceId gpuGetMaxGflopsDeviceId
#define cutCheckCmdLineFlag checkCmdLineFlag
#define cutFree free

#ifdef __cplusplus
#define __DT_ARGUMENT(letters, type, read)                                        \
  inline CUTBoolean cutGetCmdLineArgument##letters(int count, const char **words, \
                                                   const char *name,              \
                                                   type *value) {                 \
    const char *text = __dovetail_argument(count, words, name);                   \
    return text ? *value = (type)read(text), CUTTrue : CUTFalse;                  \
  }
__DT_ARGUMENT(i, int, atoi) __DT_ARGUMENT(f, float, atof) __DT_ARGUMENT(str, char *, strdup)
#undef __DT_ARGUMENT

/* Timers are known by numbers from 1 on. */
inline std::vector<StopWatchInterface> &__dovetail_timers() {
  static std::vector<StopWatchInterface> timers(1);
  return timers;
}
inline CUTBoolean cutCreateTimer(unsigned *timer) {
  __dovetail_timers().resize((*timer = unsigned(__dovetail_timers().size())) + 1);
  return CUTTrue;
}
inline CUTBoolean cutDeleteTimer(unsigned) { return CUTTrue; }
inline CUTBoolean cutStartTimer(unsigned timer) {
  return __dovetail_timers().at(timer).start(), CUTTrue;
}
inline CUTBoolean cutStopTimer(unsigned timer) {
  return __dovetail_timers().at(timer).stop(), CUTTrue;
}
inline CUTBoolean cutResetTimer(unsigned timer) {
  return __dovetail_timers().at(timer).reset(), CUTTrue;
}
inline float cutGetTimerValue(unsigned timer) { return __dovetail_timers().at(timer).getTime(); }
inline float cutGetAverageTimerValue(unsigned timer) {
  return __dovetail_timers().at(timer).getAverageTime();
}

template <class _Tp>
CUTBoolean cutComparefe(const _Tp *expected, const _Tp *got, unsigned count, float bound) {
  for (unsigned i = 0; i < count; i++)
    if (!(fabs(double(expected[i]) - got[i]) <= bound)) return CUTFalse;
  return CUTTrue;
}
#define cutComparef(expected, got, count) cutComparefe(expected, got, count, 0)
#define cutComparei cutComparef
#define cutCompareub cutComparef
#endif
