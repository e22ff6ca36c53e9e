/* The built-in executor.
 *
 * Each worker has a mailbox of one cache line, so job i goes to the same thread every time, and a
 * phase costs one line's journey each way. The caller takes back any job that its worker has not
 * started. It thus never waits for a thread that is asleep, or that a busy machine is not running.
 */
#include "runtime/executor.h"

#include "base/clock.h"
#include "base/integer.h"
#include "runtime/image.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Longer than the gaps between a model's phases, and much shorter than a time slice. */
static const double SPIN_SECONDS = 500e-6;
enum { MAILBOX_BYTES = 128, SPINS_PER_CLOCK = 64 };

typedef enum mailbox_state {
  IDLE,
  ASLEEP, /* idle, and the worker must be woken */
  POSTED,
  RUNNING,
  AWAITED, /* running, and the caller must be woken */
  CLOSED,
} mailbox_state;

typedef struct mailbox {
  _Alignas(MAILBOX_BYTES) _Atomic uint32_t state;
  uint32_t index;
  ts_job job;
  void *data;
  pthread_t worker;
} mailbox;

typedef struct pool {
  ts_executor executor;
  pthread_mutex_t turn;
  pid_t owner; /* a forked child has none of the workers */
  uint32_t worker_count;
  mailbox mailboxes[];
} pool;

static bool change(mailbox *m, uint32_t from, uint32_t to) {
  return atomic_compare_exchange_strong(&m->state, &from, to);
}

static void announce(mailbox *m, uint32_t state) {
  uint32_t before = atomic_exchange(&m->state, state);
  if (before == ASLEEP || before == AWAITED)
    syscall(SYS_futex, &m->state, FUTEX_WAKE_PRIVATE, 1);
}

static void relax(void) {
#ifdef __x86_64__
  __builtin_ia32_pause();
#else
  __asm__ volatile("isb"); /* `yield` takes no time on a core with one thread */
#endif
}

/* Waits for the mailbox to leave a state: awake at first, and then in the state `sleeping`. */
static void wait_while(mailbox *m, uint32_t state, uint32_t sleeping) {
  double deadline = 0;
  for (int spins = 1; atomic_load(&m->state) == state; spins++) {
    relax();
    if (spins == SPINS_PER_CLOCK)
      deadline = clock_seconds() + SPIN_SECONDS;
    else if (spins % SPINS_PER_CLOCK == 0 && clock_seconds() > deadline)
      change(m, state, sleeping);
  }
  while (atomic_load(&m->state) == sleeping)
    syscall(SYS_futex, &m->state, FUTEX_WAIT_PRIVATE, sleeping, NULL);
}

static void *work(void *data) {
  mailbox *m = data;
  while (atomic_load(&m->state) != CLOSED) {
    wait_while(m, IDLE, ASLEEP);
    if (change(m, POSTED, RUNNING)) {
      m->job(m->data, m->index);
      announce(m, IDLE);
    }
  }
  return NULL;
}

/* Fails in a child that was forked during a turn, which will never end there. A child that was
 * forked between turns finds every mailbox idle, and takes all its jobs back. */
static bool take_turn(pool *p) {
  return !pthread_mutex_trylock(&p->turn) ||
         (getpid() == p->owner && !pthread_mutex_lock(&p->turn));
}

static void parallel_for(void *user, uint32_t count, ts_job job, void *data) {
  pool *p = user;
  bool has_turn = take_turn(p);
  uint32_t posted = has_turn && count ? (uint32_t)min64(count - 1, p->worker_count) : 0;
  for (mailbox *m = p->mailboxes; m < p->mailboxes + posted; m++) {
    m->job = job;
    m->data = data;
    announce(m, POSTED);
  }
  /* Jobs 1 to `posted` are the workers'. The caller does the first, and any after those. */
  for (uint32_t i = 0; i < count; i = i ? i + 1 : posted + 1)
    job(data, i);
  for (mailbox *m = p->mailboxes; m < p->mailboxes + posted; m++) {
    if (atomic_load(&m->state) == POSTED && change(m, POSTED, IDLE))
      job(data, m->index);
    wait_while(m, RUNNING, AWAITED);
  }
  if (has_turn)
    pthread_mutex_unlock(&p->turn);
}

/* The call fails only on a machine with more CPUs than a cpu_set_t holds. */
static uint32_t usable_cpus(void) {
  cpu_set_t cpus;
  return sched_getaffinity(0, sizeof cpus, &cpus) ? CPU_SETSIZE : (uint32_t)CPU_COUNT(&cpus);
}

/* The workers block every signal but a fault's, so the host's handlers run on its own threads. */
static void start_workers(pool *p, uint32_t count) {
  sigset_t blocked, before;
  static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
  sigfillset(&blocked);
  for (int i = 0; i < COUNT_OF(faults); i++)
    sigdelset(&blocked, faults[i]);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  for (; p->worker_count < count; p->worker_count++) {
    mailbox *m = &p->mailboxes[p->worker_count];
    *m = (mailbox){.state = IDLE, .index = p->worker_count + 1};
    if (pthread_create(&m->worker, NULL, work, m) != 0)
      break;
  }
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void stop_workers(pool *p) {
  for (mailbox *m = p->mailboxes; m < p->mailboxes + p->worker_count; m++) {
    announce(m, CLOSED);
    pthread_join(m->worker, NULL);
  }
  pthread_mutex_destroy(&p->turn);
}

ts_status ts_executor_create(uint32_t threads, ts_executor **executor, ts_error *error) {
  if (!executor)
    return error_set(error, TS_ERROR_INVALID, "the place for the executor is null");
  *executor = NULL;
  if (threads > MAX_THREADS)
    return error_set(error, TS_ERROR_LIMIT, "an executor may have %d threads, and not %u",
                     MAX_THREADS, threads);
  uint32_t cpus = usable_cpus();
  threads = threads ? threads : cpus;
  /* Workers that outnumber the CPUs could only take time from each other. */
  uint32_t workers = (uint32_t)min64(threads, cpus) - 1;
  pool *p = aligned_alloc(MAILBOX_BYTES, sizeof *p + workers * sizeof(mailbox));
  if (!p)
    return error_set(error, TS_ERROR_MEMORY, "out of memory for %u threads", threads);
  *p = (pool){{TS_EXECUTOR_SIZE, threads, p, parallel_for}, PTHREAD_MUTEX_INITIALIZER, getpid()};
  start_workers(p, workers);
  if (p->worker_count < workers) {
    ts_executor_destroy(&p->executor);
    return error_set(error, TS_ERROR_MEMORY, "the system will not start %u threads", threads);
  }
  *executor = &p->executor;
  return TS_OK;
}

void ts_executor_destroy(ts_executor *executor) {
  if (!executor)
    return;
  pool *p = executor->user;
  if (getpid() == p->owner)
    stop_workers(p);
  free(p);
}

static void release(void *executor) { ts_executor_destroy(executor); }

const ts_executor *executor_start(arena *a, uint32_t threads) {
  ts_executor *executor;
  ts_error error = {0};
  if (ts_executor_create(threads, &executor, &error) != TS_OK)
    arena_raise(a, &error);
  arena_defer(a, release, executor);
  return executor;
}
