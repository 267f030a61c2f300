/* What every CUDA file sees without including it, as under nvcc. */
#pragma once
#pragma clang system_header

#include "../cuda_runtime.h"

/* These come before the C++ library, whose `using ::sin` then takes the device's functions too. */
#include "c_library.h"
#include "maths.h"

#include <assert.h>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <ctype.h>
#include <math.h>
#include <new>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <utility>

#include "atomics.h"
#include "extra_maths.h"
#include "float_intrinsics.h"
#include "integer_intrinsics.h"
#include "launches.h"
#include "repairs.h"
#include "special_functions.h"
#include "surfaces.h"
#include "textures.h"
#include "threads.h"
