/* NVTX's marks and ranges. As where no profiler is attached, they do nothing. */
#pragma once
#define NVTX_VERSION 3
#define NVTX_EVENT_ATTRIB_STRUCT_SIZE ((uint16_t)sizeof(nvtxEventAttributes_t))

#include <stddef.h>
#include <stdint.h>

typedef uint64_t nvtxRangeId_t;
typedef struct nvtxDomain *nvtxDomainHandle_t;
typedef struct nvtxString *nvtxStringHandle_t;
enum { NVTX_COLOR_UNKNOWN, NVTX_COLOR_ARGB };
enum { NVTX_MESSAGE_UNKNOWN, NVTX_MESSAGE_TYPE_ASCII, NVTX_MESSAGE_TYPE_UNICODE,
    NVTX_MESSAGE_TYPE_REGISTERED };
enum { NVTX_PAYLOAD_UNKNOWN, NVTX_PAYLOAD_TYPE_UNSIGNED_INT64, NVTX_PAYLOAD_TYPE_INT64,
    NVTX_PAYLOAD_TYPE_DOUBLE };
typedef struct nvtxEventAttributes {
  uint16_t version, size;
  uint32_t category;
  int32_t colorType;
  uint32_t color;
  int32_t payloadType, reserved0;
  union { uint64_t ullValue; int64_t llValue; double dValue; } payload;
  int32_t messageType;
  union { const char *ascii; const wchar_t *unicode; nvtxStringHandle_t registered; } message;
} nvtxEventAttributes_t;

#define __DT_NOTHING(result, name, first)                                          \
  static __inline__ result nvtx##name(first unused __attribute__((unused)), ...) { \
    return (result)0;                                                              \
  }
#define __DT_EVENTS(result, name)                                                            \
  __DT_NOTHING(result, name##A, const char *) __DT_NOTHING(result, name##W, const wchar_t *) \
  __DT_NOTHING(result, name##Ex, const nvtxEventAttributes_t *)                              \
  __DT_NOTHING(result, Domain##name##Ex, nvtxDomainHandle_t)
__DT_EVENTS(int, Mark) __DT_EVENTS(int, RangePush) __DT_EVENTS(nvtxRangeId_t, RangeStart)
__DT_NOTHING(int, RangeEnd, nvtxRangeId_t) __DT_NOTHING(int, DomainRangeEnd, nvtxDomainHandle_t)
__DT_NOTHING(int, DomainRangePop, nvtxDomainHandle_t)
__DT_NOTHING(int, DomainDestroy, nvtxDomainHandle_t)
__DT_NOTHING(nvtxDomainHandle_t, DomainCreateA, const char *)
__DT_NOTHING(nvtxStringHandle_t, DomainRegisterStringA, nvtxDomainHandle_t)
__DT_NOTHING(int, NameOsThreadA, uint32_t) __DT_NOTHING(int, NameCategoryA, uint32_t)
__DT_NOTHING(int, NameCudaDeviceA, int) __DT_NOTHING(int, NameCudaStreamA, const void *)
__DT_NOTHING(int, NameCudaEventA, const void *)
#undef __DT_EVENTS
#undef __DT_NOTHING
static __inline__ int nvtxRangePop(void) { return 0; }

#define nvtxMark nvtxMarkA
#define nvtxRangePush nvtxRangePushA
#define nvtxRangeStart nvtxRangeStartA
#define nvtxNameOsThread nvtxNameOsThreadA
