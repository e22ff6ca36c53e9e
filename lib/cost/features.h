/* The places in a candidate's features. Sizes and counts are log2(1 + n), and the rest are ratios,
 * so that what is learned on one kernel holds for another. What a kernel lacks is 0. */
#pragma once

enum access_feature {
  ACCESS_STRIDE, /* one more than its stride_class */
  ACCESS_FLAGS,  /* 1 if it is masked, 2 if it is prefetched, and 4 if it is constant */
  ACCESS_CROWDING,
  ACCESS_TILE_REUSE,   /* steps for each of its instructions */
  ACCESS_LOOP_BYTES,   /* touched by the loop around the tile */
  ACCESS_NEAR_RELOADS, /* times that each byte enters the first cache */
  ACCESS_FAR_RELOADS,  /* and the second */
  ACCESS_FEATURES
};

enum { DESCRIBED_ACCESSES = 3 };

enum work_feature {
  WORK_SHARE, /* of the kernel's cycles */
  WORK_NEAR_SHARE,
  WORK_FAR_SHARE,
  WORK_STEP_CYCLES,
  WORK_ARITHMETIC, /* these four for each step */
  WORK_SPECIAL,
  WORK_LOGIC,
  WORK_LOADS,
  WORK_LANES,
  WORK_LANE_USE,
  WORK_VECTORS,
  WORK_UNROLL,
  WORK_FULLNESS,  /* the mean tile over a full one */
  WORK_REGISTERS, /* the share that the tile's results take */
  WORK_RESIDENCE,
  WORK_TRIPS,          /* of the loop around the tile */
  WORK_NEAR_INTENSITY, /* steps for each line that enters the first cache */
  WORK_FAR_INTENSITY,
  WORK_TASKS,    /* for each thread */
  WORK_BALANCE,  /* the share of the threads' turns that have a task */
  WORK_ACCESSES, /* the written one, and then those read, constants last */
  WORK_FEATURES = WORK_ACCESSES + DESCRIBED_ACCESSES * ACCESS_FEATURES
};

enum { DESCRIBED_WORKS = 2 };

enum kernel_feature {
  KERNEL_PHASES,
  KERNEL_STATEMENTS,
  KERNEL_CODE_SIZE,
  KERNEL_SCRATCH_BYTES,
  KERNEL_SHARED_BYTES,
  KERNEL_THREADS,
  KERNEL_WORKS, /* the heaviest first */
  FEATURE_COUNT = KERNEL_WORKS + DESCRIBED_WORKS * WORK_FEATURES
};
