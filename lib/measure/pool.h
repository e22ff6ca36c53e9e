/* The runners that the caller's commands start, on any machines. Each is started again when it
 * fails, while the others work on, and is retired if that does not help. */
#pragma once

#include "measure/process.h"
#include "target/device.h"

enum { MAX_RUNNERS = 256 };

typedef enum member_state {
  MEMBER_DOWN, /* until its restart is due */
  MEMBER_GREETING,
  MEMBER_DESCRIBING, /* its device */
  MEMBER_IDLE,
  MEMBER_WORKING,
  MEMBER_RETIRED,
} member_state;

typedef struct pool_member {
  process *process;
  device device;
  bool times; /* it is real, and like the first real one */
  member_state state;
  uint64_t answers, failures;
  double restart_at;
  /* Each counts since the last success. A blame is a failure at what another then did. */
  int failed_starts, faults, blames;
} pool_member;

typedef struct runner_pool {
  pool_member *members;
  process **processes; /* the members' own, in a row */
  struct pollfd *watched;
  int count;
  uint64_t kernel_count;  /* numbers the kernels that its runners are given */
  int turn;               /* the member that is offered work first */
  const device *device;   /* of the first real runner, or else of the first */
  helper_options helpers; /* of the call at hand */
  bool cancelled;         /* likewise */
  ts_error loss;          /* the cause of the latest retirement */
} runner_pool;

/* Starts every command by /bin/sh, and learns its device. Fails with TS_ERROR_HELPER, naming the
 * command and the cause, also if `helpers` cancel it. The runners end with the arena. */
runner_pool *pool_open(arena *a, const helper_options *helpers, const char *const *commands,
                       uint32_t count);

/* The same for one runner of CUDA code on this machine: on its GPU, or else in the emulator. Fails
 * with TS_ERROR_UNSUPPORTED if there is no driver or no GPU. The directory may be null. */
runner_pool *pool_open_gpu(arena *a, const char *helper_directory, bool emulated);

/* Fails, naming the runner and what it lacks, unless all can run the target's code. */
void pool_require(arena *a, const runner_pool *pool, const target *t);

/* How many runners are left that may time, or else that may check. */
int pool_size(const runner_pool *pool, bool timed);
/* Whether it had runners to time on, and has lost them all. False for null. */
bool pool_is_lost(const runner_pool *pool);

/* How many times as long as this machine the runner may take. */
double member_slowness(const pool_member *m);

/* ---- Giving out work, which lies between pool_enter and pool_leave ---- */

void pool_enter(runner_pool *pool, const helper_options *helpers);
/* Cancels what is still in flight. */
void pool_leave(arena *a, runner_pool *pool);

/* Whether work of that kind can still be done, and is still wanted. */
bool pool_goes_on(const runner_pool *pool, bool timed);
/* Restarts the runners that are due, and gives an idle one that `has_work` accepts, or null. It
 * then counts as working. */
pool_member *pool_take(arena *a, runner_pool *pool, bool timed,
                       bool (*has_work)(void *data, const pool_member *m), void *data);
/* Waits a moment, and gives a working runner that has an answer or a fault, or null. */
pool_member *pool_await(arena *a, runner_pool *pool);
/* Takes a runner back after its exchange. `end` is what process_end gave. */
void pool_return(arena *a, runner_pool *pool, pool_member *m, const ts_measurement *end);
/* Notes that it failed at work which another runner has since done. */
void pool_blame(arena *a, runner_pool *pool, pool_member *m);
