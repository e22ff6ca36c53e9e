/* Starts the runners of a pool, starts them again when they fail, and retires them. */
#include "measure/pool.h"

#include "base/clock.h"

/* The pause before each try at a restart. The later ones outlast a hiccup of the network. */
static const double restart_pauses[] = {0, 0.25, 1};
/* Blames prove a runner bad. Faults may be the candidates', so it takes more of those. */
enum { MOST_BLAMES = 3, MOST_FAULTS = 10 };
enum { REMOTE_SLOWNESS = 8, EMULATED_SLOWNESS = 300 };

static bool may_do(const pool_member *m, bool timed) {
  return m->state != MEMBER_RETIRED && (m->times || !timed);
}

int pool_size(const runner_pool *pool, bool timed) {
  int size = 0;
  for (int i = 0; i < pool->count; i++)
    size += may_do(&pool->members[i], timed);
  return size;
}

bool pool_is_lost(const runner_pool *pool) {
  return pool && !pool->device->emulated && !pool_size(pool, true);
}

double member_slowness(const pool_member *m) {
  return m->device.emulated ? EMULATED_SLOWNESS : REMOTE_SLOWNESS;
}

/* ---- Starting ---- */

static void hail(arena *a, pool_member *m) {
  process_hail(a, m->process);
  m->state = MEMBER_GREETING;
}

typedef struct description {
  device device;
  const char *refusal; /* why it has none, or null */
} description;

static void parse_device(reader *r, message kind, void *data) {
  description *found = data;
  if (kind == MESSAGE_REFUSAL)
    found->refusal = read_string(r);
  else if (kind == MESSAGE_DEVICE)
    found->device = device_read(r);
  else
    frame_refuse(r, kind);
}

/* Takes the next frame of a runner's start, and tells whether that was the last. */
static bool hear_start(arena *a, pool_member *m, description *found) {
  if (m->state == MEMBER_DESCRIBING) {
    process_receive(a, m->process, parse_device, found);
    return true;
  }
  process_hear_greeting(a, m->process);
  process_send(m->process, MESSAGE_DEVICE, NULL, 0);
  m->state = MEMBER_DESCRIBING;
  return false;
}

static void start_all(arena *a, runner_pool *pool) {
  for (int i = 0; i < pool->count; i++)
    hail(a, &pool->members[i]);
  for (int left = pool->count; left;) {
    pool_member *m = &pool->members[process_await_any(a, pool->processes, pool->count)];
    description found = {0};
    if (!hear_start(a, m, &found))
      continue;
    ts_measurement end = process_end(a, m->process);
    if (end.outcome == TS_CANCELLED)
      arena_fail(a, TS_ERROR_HELPER, "%s", end.message);
    if (end.outcome != TS_MEASURED)
      arena_fail(a, TS_ERROR_HELPER,
                 "%s; the command must start " RUNNER_NAME " " TS_VERSION
                 ", and write nothing else on standard output",
                 end.message);
    if (found.refusal)
      arena_fail(a, TS_ERROR_UNSUPPORTED, "%s cannot start: %s", m->process->title, found.refusal);
    m->device = found.device;
    m->state = MEMBER_IDLE;
    left--;
  }
}

static void assign_roles(runner_pool *pool) {
  pool->device = &pool->members[0].device;
  for (int i = pool->count - 1; i >= 0; i--)
    if (!pool->members[i].device.emulated)
      pool->device = &pool->members[i].device;
  for (pool_member *m = pool->members; m < pool->members + pool->count; m++)
    m->times = !m->device.emulated && devices_alike(&m->device, pool->device);
}

static runner_pool *create(arena *a, const char *const *commands, uint32_t count) {
  if (count > MAX_RUNNERS)
    arena_fail(a, TS_ERROR_LIMIT, "there are %u runners; give at most %d", count, MAX_RUNNERS);
  runner_pool *pool = NEW(a, runner_pool);
  *pool = (runner_pool){NEW_ARRAY(a, pool_member, count), NEW_ARRAY(a, process *, count),
                        NEW_ARRAY(a, struct pollfd, 2 * count), (int)count};
  for (uint32_t i = 0; i < count; i++) {
    if (!commands || !commands[i] || !*commands[i])
      arena_fail(a, TS_ERROR_INVALID, "runner %u of %u has no command", i + 1, count);
    pool->members[i].process = pool->processes[i] = process_of_command(a, commands[i]);
  }
  return pool;
}

static runner_pool *start(arena *a, runner_pool *pool) {
  start_all(a, pool);
  assign_roles(pool);
  return pool;
}

runner_pool *pool_open(arena *a, const helper_options *helpers, const char *const *commands,
                       uint32_t count) {
  runner_pool *pool = create(a, commands, count);
  pool_enter(pool, helpers);
  return start(a, pool);
}

runner_pool *pool_open_gpu(arena *a, const char *helper_directory, bool emulated) {
  writer w = {.arena = a};
  write_format(&w, "exec '");
  for (const char *c = helper_find(a, &(helper_options){helper_directory}, RUNNER_NAME); *c; c++)
    write_format(&w, *c == '\'' ? "'\\%c'" : "%c", *c);
  write_format(&w, "' %s", emulated ? "--emulate" : "--cuda");
  runner_pool *pool = create(a, &(const char *){w.data}, 1);
  pool->processes[0]->title = emulated ? "the emulator" : "the GPU runner";
  return start(a, pool);
}

void pool_require(arena *a, const runner_pool *pool, const target *t) {
  ts_error error = {0};
  for (const pool_member *m = pool->members; m < pool->members + pool->count; m++)
    if (device_check(&m->device, t, &error) != TS_OK)
      arena_fail(a, error.status, "%s cannot run the target \"%s\": %s", m->process->title, t->name,
                 error.message);
}

/* ---- Failing ---- */

static void retire(arena *a, runner_pool *pool, pool_member *m, const char *cause) {
  process_stop(m->process);
  m->process->busy = false;
  m->state = MEMBER_RETIRED;
  error_set(&pool->loss, TS_ERROR_HELPER, "%s", cause);
  helper_tell(&pool->helpers, arena_format(a, "%s; it is retired", cause));
  if (m->times && pool_is_lost(pool))
    helper_tell(&pool->helpers,
                "no runner is left to time on, so tuning ends with the best checked code so far");
}

static void fail_start(arena *a, runner_pool *pool, pool_member *m, const char *cause) {
  if (++m->failed_starts == COUNT_OF(restart_pauses))
    retire(a, pool, m, arena_format(a, "%s, at each of %d restarts", cause, m->failed_starts));
  else
    m->restart_at = clock_seconds() + restart_pauses[m->failed_starts];
}

static void fail_work(arena *a, runner_pool *pool, pool_member *m, const char *cause) {
  m->state = MEMBER_DOWN;
  m->failures++;
  if (++m->faults == MOST_FAULTS)
    retire(a, pool, m, arena_format(a, "%s, and has failed %d times in a row", cause, m->faults));
  else
    helper_tell(&pool->helpers, arena_format(a, "%s; it is started again", cause));
}

void pool_blame(arena *a, runner_pool *pool, pool_member *m) {
  if (++m->blames >= MOST_BLAMES && m->state != MEMBER_RETIRED && m->state != MEMBER_WORKING)
    retire(a, pool, m, arena_format(a, "%s keeps failing where others succeed", m->process->title));
}

/* A launcher such as srun may find another machine the next time. */
static void continue_restart(arena *a, runner_pool *pool, pool_member *m) {
  description found = {0};
  if (!hear_start(a, m, &found))
    return;
  ts_measurement end = process_end(a, m->process);
  m->state = MEMBER_DOWN;
  if (end.outcome == TS_CANCELLED) {
    pool->cancelled = true;
  } else if (end.outcome != TS_MEASURED) {
    fail_start(a, pool, m, end.message);
  } else if (found.refusal) {
    fail_start(a, pool, m,
               arena_format(a, "%s cannot start: %s", m->process->title, found.refusal));
  } else if (!devices_alike(&found.device, &m->device)) {
    retire(a, pool, m, arena_format(a, "%s came back as another device", m->process->title));
  } else {
    m->state = MEMBER_IDLE;
    m->failed_starts = 0;
  }
}

/* ---- Working ---- */

void pool_enter(runner_pool *pool, const helper_options *helpers) {
  pool->helpers = *helpers;
  pool->cancelled = helper_cancelled(helpers);
  for (int i = 0; i < pool->count; i++)
    pool->processes[i]->options = *helpers;
}

void pool_leave(arena *a, runner_pool *pool) {
  for (pool_member *m = pool->members; m < pool->members + pool->count; m++)
    if (m->state == MEMBER_WORKING) {
      process_cancel(m->process);
      process_end(a, m->process);
      m->state = MEMBER_DOWN;
    }
}

bool pool_goes_on(const runner_pool *pool, bool timed) {
  return !pool->cancelled && pool_size(pool, timed);
}

static void tend(arena *a, runner_pool *pool, pool_member *m) {
  if (m->state == MEMBER_IDLE && !process_is_sound(m->process))
    fail_work(a, pool, m, arena_format(a, "%s ended or spoke while idle", m->process->title));
  if (m->state == MEMBER_DOWN && clock_seconds() >= m->restart_at)
    hail(a, m);
}

pool_member *pool_take(arena *a, runner_pool *pool, bool timed,
                       bool (*has_work)(void *data, const pool_member *m), void *data) {
  for (int i = 0; i < pool->count; i++)
    tend(a, pool, &pool->members[i]);
  for (int i = 0; i < pool->count; i++) {
    int index = (pool->turn + i) % pool->count;
    pool_member *m = &pool->members[index];
    if (m->state == MEMBER_IDLE && may_do(m, timed) && has_work(data, m)) {
      pool->turn = index + 1;
      m->state = MEMBER_WORKING;
      return m;
    }
  }
  return NULL;
}

pool_member *pool_await(arena *a, runner_pool *pool) {
  int ready = process_await_briefly(pool->processes, pool->count, pool->watched);
  if (ready < 0)
    pool->cancelled |= helper_cancelled(&pool->helpers);
  else if (pool->members[ready].state == MEMBER_WORKING)
    return &pool->members[ready];
  else
    continue_restart(a, pool, &pool->members[ready]);
  return NULL;
}

void pool_return(arena *a, runner_pool *pool, pool_member *m, const ts_measurement *end) {
  m->state = m->process->pid ? MEMBER_IDLE : MEMBER_DOWN;
  if (end->outcome == TS_CANCELLED) {
    pool->cancelled = true;
  } else if (end->outcome != TS_MEASURED) {
    fail_work(a, pool, m, end->message);
  } else {
    m->answers++;
    m->faults = m->blames = 0;
  }
}
