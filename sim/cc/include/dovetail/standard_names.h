/* `cuda::std` is the host's library, whose constexpr functions the device can call too. */
#pragma once

#include <algorithm>
#include <array>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <tuple>
#include <type_traits>
#include <utility>

#include "qualifiers.h"

namespace cuda {
enum thread_scope { thread_scope_system, thread_scope_device, thread_scope_block,
    thread_scope_thread = 10 };

namespace std {
using namespace ::std;
}
}
