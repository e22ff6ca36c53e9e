/* The state of a tuning and of each of its kernels, and the steps that advance them. */
#pragma once

#include "measure/judge.h"
#include "records/records.h"
#include "search/budget.h"
#include "search/guide.h"
#include "search/history.h"
#include "search/podium.h"
#include "search/space.h"

/* In the order in which a task passes through them. */
typedef enum task_state { TASK_UNTIMED, TASK_UNSEARCHED, TASK_SEARCHING, TASK_DONE } task_state;

/* What earlier tunings stored of one kernel. */
typedef struct past {
  record_key key;
  stored_record *trials; /* one for each of `schedules`, in the order of records_find */
  key_set schedules;     /* by fingerprint */
  double drift;          /* a time as recorded now, over the same time as stored */
  record *adopted;       /* of a stored schedule that is on the podium untimed, or null */
} past;

/* The search for one kernel. Its recorded times are all at the speed that the machine had when the
 * first of them was taken, so that they can be compared however it has drifted since. */
typedef struct task {
  tuned_kernel *kernel;
  ts_space *space;
  reference *reference; /* null if the target's code cannot be run */
  task_state state;
  void *search; /* the strategy's, if `begun` */
  bool begun;

  history history;
  const char *start_trace;      /* empty if the rules refuse the start */
  record *start;                /* the start's record */
  double start_compile_seconds; /* which suggests how long other schedules should take */
  podium podium;
  past past;
  double pace; /* a time taken now, over the same time as recorded */

  uint64_t trials;
  uint64_t last_gain;   /* the count of trials when the holder last became notably faster */
  double gain_rate;     /* the fraction of its time that each recent trial took off */
  double spent_seconds; /* on its trials and its strategy */
  bool explored;        /* its exploration has ended, and its guidance stays as it is */
  int idle_proposals;   /* in a row, that led to no trial */
} task;

typedef struct tuning {
  const tuning_request *request;
  arena *scratch; /* released after every step */
  compiler_pool *compilers;
  judge *judge;
  bool runnable; /* whether the judge can run the target's code */
  budget budget;
  double search_seconds; /* what the budget had left when the search began */
  guide *guide;
  database *database;    /* null if there is none, or once a write has failed */
  record_key shared_key; /* the part that is the same for every kernel */
  task *tasks;
  int task_count;
  tuning_curve curve;
} tuning;

/* A compiled schedule on its way to be timed. */
typedef struct attempt {
  const compilation *job;
  record *record;
  double judging_seconds; /* filled in by time_attempts */
} attempt;

static inline double task_best_seconds(const task *k) {
  return k->podium.holder ? k->podium.holder->seconds : 0;
}

/* ---- start.c ---- */

/* Compiles the analytic start of every kernel, and puts those that compile on their podiums. */
void compile_starts(arena *a, tuning *t);
/* Expels a start that does not give the reference's outputs. */
void check_start(tuning *t, task *k);
/* Makes a stored schedule the holder if it compiles and passes its check, and else tells the
 * monitor why not. */
bool adopt_schedule(tuning *t, task *k, const char *trace);
/* Gives a kernel with an empty podium its unscheduled program, and fails if that is no good. */
void fall_back(tuning *t, task *k);

/* ---- resume.c ---- */

/* Opens the request's database, if it names one. */
void open_database(arena *a, tuning *t);
/* Reads the kernel's records and hints, and adopts the best that passes. Its start is checked. */
void load_past(arena *a, tuning *t, task *k);
/* Once the holder is timed: finds the drift, and passes stored times on to the cost model. */
void align_past(const tuning *t, task *k);
/* Writes a new record from its stored trial, unless there is none or it would beat the holder. */
bool recall(task *k, record *r, const char *trace);
/* Neither fails: a failure is told to the monitor. Cancelled trials are left out. */
void save_trials(tuning *t, const task *k, const stored_record *trials, int count);
void save_winner(tuning *t, task *k);

/* ---- round.c ---- */

/* Times the start if that is still to do, and otherwise tries one batch from the strategy. */
void run_round(tuning *t, task *k);
/* The sum of the kernels' best times in a run of the whole, or 0 before all have one. */
double whole_seconds(const tuning *t);
/* Ends the strategy's search, if it was begun and has not ended. */
void end_search(const tuning *t, task *k);

/* ---- timing.c ---- */

/* Both write the records. The first returns what the judging took, and the second updates the
 * podium. */
double time_start(tuning *t, task *k);
void time_attempts(tuning *t, task *k, attempt *attempts, int count);
/* Times an adopted holder, in turns with the start if that was timed, and keeps the faster. */
void time_adopted(tuning *t, task *k);

/* Times the podium again, in turns, and makes the fastest the holder. */
void hold_final(tuning *t, task *k);
/* About how long that would take. */
double final_seconds(task *k);

/* ---- scheduler.c ---- */

/* The task whose next round is expected to gain the most, or null if all are done. */
task *next_task(const tuning *t);
/* Brings the exploration in a task's guidance up to date, before its strategy is called. */
void plan_exploration(const tuning *t, task *k);
/* Updates a task's prospects after a round of `trials`, before which its best time was `before`. */
void assess_round(const tuning *t, task *k, uint64_t trials, double before);
/* The seconds that the kernel adds to a run of the whole, or a guess if it is untimed. */
double task_weight(const task *k);
