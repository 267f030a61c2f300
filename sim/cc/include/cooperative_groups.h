/* Cooperative groups: grids, blocks, tiles and coalesced threads, with their collectives. */
#pragma once

#if defined(__CUDA__)
#define _COOPERATIVE_GROUPS_H_
#define _CG_HAS_GRID_GROUP
#define _CG_HAS_MATCH_COLLECTIVE

#include "dovetail/groups.h"
#include "dovetail/group_tiles.h"
#include "dovetail/group_collectives.h"
#endif
