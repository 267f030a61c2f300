/* The timers and the reading of `--name=value` of NVIDIA's samples, for programs that expect to
   find them in the toolkit. */
#pragma once

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/time.h>

#ifndef EXIT_WAIVED
#define EXIT_WAIVED 2
#endif

/* What follows the name and its `=`, or null if no argument has that name. */
static __inline__ const char *__dovetail_argument(int count, const char **words, const char *name) {
  size_t length = strcspn(name, "=");
  while (--count > 0) {
    const char *word = words[count] + strspn(words[count], "-");
    if (strcspn(word, "=") == length && !strncasecmp(word, name, length))
      return word + length + (word[length] == '=');
  }
  return NULL;
}
static __inline__ int checkCmdLineFlag(int count, const char **words, const char *name) {
  return __dovetail_argument(count, words, name) != NULL;
}
static __inline__ int getCmdLineArgumentString(int count, const char **words, const char *name,
                                               char **value) {
  return (*value = (char *)__dovetail_argument(count, words, name)) != NULL;
}
static __inline__ int getCmdLineArgumentInt(int count, const char **words, const char *name) {
  const char *value = __dovetail_argument(count, words, name);
  return value ? atoi(value) : 0;
}
static __inline__ float getCmdLineArgumentFloat(int count, const char **words, const char *name) {
  const char *value = __dovetail_argument(count, words, name);
  return value ? (float)atof(value) : 0;
}

#ifdef __cplusplus
#include <algorithm>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

/* Its times are milliseconds. */
class StopWatchInterface {
  double total, started;
  int turns;
  static double now() {
    timeval time;
    gettimeofday(&time, NULL);
    return time.tv_sec * 1e3 + time.tv_usec / 1e3;
  }

public:
  StopWatchInterface() : total(0), started(0), turns(0) {}
  void start() { started = now(); }
  void stop() { total += started ? now() - started : 0, started = 0, turns++; }
  void reset() { total = 0, turns = 0, started = started ? now() : 0; }
  float getTime() const { return float(total + (started ? now() - started : 0)); }
  float getAverageTime() const { return turns ? float(total / turns) : 0; }
};

inline bool sdkCreateTimer(StopWatchInterface **timer) { return (*timer = new StopWatchInterface); }
inline bool sdkDeleteTimer(StopWatchInterface **timer) {
  return delete *timer, *timer = NULL, true;
}
inline bool sdkStartTimer(StopWatchInterface **timer) {
  return *timer ? (*timer)->start(), true : true;
}
inline bool sdkStopTimer(StopWatchInterface **timer) {
  return *timer ? (*timer)->stop(), true : true;
}
inline bool sdkResetTimer(StopWatchInterface **timer) {
  return *timer ? (*timer)->reset(), true : true;
}
inline float sdkGetTimerValue(StopWatchInterface **timer) {
  return *timer ? (*timer)->getTime() : 0;
}
inline float sdkGetAverageTimerValue(StopWatchInterface **timer) {
  return *timer ? (*timer)->getAverageTime() : 0;
}
#endif
