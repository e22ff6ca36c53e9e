/* What the library and its helper programs say to each other, over any stream of bytes.
 *
 * A frame is a header and then its payload, little-endian. A helper starts by sending HELLO, and
 * then answers one request at a time. The header and HELLO never change, so that any version can
 * tell any other by name. */
#pragma once

#include "measure/expectation.h"
#include "runtime/parts.h"

#include <tensorsched/tensorsched.h>

#define COMPILER_NAME "tensorsched-compiler"
#define RUNNER_NAME "tensorsched-runner"
#define SOLVER_NAME "tensorsched-solver"

enum {
  PROTOCOL_VERSION = 2,
  FRAME_MAGIC = 0x46535454,  /* "TTSF" */
  MAX_FRAME_BYTES = 1 << 28, /* but for DATA, whose size the receiver already knows */
};

typedef enum message {
  MESSAGE_HELLO = 1, /* the protocol's version, and the helper's name and release as one string */
  MESSAGE_DATA,      /* one buffer's bytes */

  /* A target, intrinsics and a program; then a trace and a trimming, each if a u32 says so. */
  MESSAGE_COMPILE,
  MESSAGE_DISASSEMBLE, /* a target and an image */
  MESSAGE_IMAGE,       /* the seconds spent, and an image */
  MESSAGE_TEXT,        /* a string */
  MESSAGE_REFUSAL,     /* the reason, in place of IMAGE, TEXT, DEVICE or TIMES */

  /* A kernel_data. DATA follows for each input and constant, and twice for each expectation. It has
   * no answer. */
  MESSAGE_LOAD,
  /* A run_request. The answer is VERDICT, UNKNOWN_KERNEL, WROTE_INPUT or CRASHED. If the kernel has
   * no expectations, DATA for each output follows a good verdict, and the kernel is forgotten. */
  MESSAGE_RUN,
  MESSAGE_VERDICT,        /* a ts_measurement */
  MESSAGE_UNKNOWN_KERNEL, /* empty: it was never loaded, or has made room for others */
  MESSAGE_WROTE_INPUT,    /* empty, and the runner's last */

  MESSAGE_VERSION, /* empty; the compiler answers with TEXT */

  /* A u64 size and a u64 of neighbours, and then DATA with a module. The VERDICT has a sample for
   * each of its launches. */
  MESSAGE_PROFILE,

  MESSAGE_COVER,  /* a cover_problem, for the solver */
  MESSAGE_CHOICE, /* a u32 for each of its items: 1 if that is chosen */

  MESSAGE_DEVICE,  /* empty; the answer is another, with the runner's device, or REFUSAL */
  MESSAGE_CRASHED, /* the u32 signal that a kernel raised, and the runner's last */
  /* An execute_request, and then DATA with a module and with each of its inputs. The answer is
   * REFUSAL, or else TIMES and then DATA for each output. */
  MESSAGE_EXECUTE,
  MESSAGE_TIMES, /* run_times */
} message;

typedef struct frame_header {
  uint32_t magic, message;
  uint64_t size;
  /* Of an answer's payload, since nonsense may start in the middle of a time. A request has 0. */
  uint64_t checksum;
} frame_header;

frame_header answer_header(message kind, const void *payload, size_t size);

/* For a parser that gets a frame which it did not expect. */
_Noreturn void frame_refuse(reader *r, message kind);

/* What all the candidates of one kernel share. */
typedef struct kernel_data {
  uint64_t id;
  /* One for each parameter, row-major. Inputs and constants have their data. */
  const module_value *values;
  /* One for each parameter, of which only an output's is used. Null to get the outputs back. */
  expectation *expected;
  int count;
} kernel_data;

/* Where a kernel's constants are when a timed run starts. */
typedef enum weights_place {
  WEIGHTS_WARM,
  WEIGHTS_IN_SHARED_CACHE,
  WEIGHTS_IN_MEMORY
} weights_place;

typedef struct timing {
  double best_seconds; /* the time to beat, or 0 */
  weights_place weights;
  int64_t core_cache_bytes; /* of the largest cache that a core has to itself */
  int neighbours;           /* threads of other instances, which run the same code meanwhile */
} timing;

typedef struct run_request {
  uint64_t kernel;
  image image;
  int threads;
  bool timed;
  timing timing;
  bool every_length; /* of SVE vector that the runner can have: the image is checked at each */
} run_request;

/* Runs are timed for about `seconds`, but at least `least_runs` times. {0} is one untimed run. */
typedef struct run_span {
  double seconds;
  int least_runs;
} run_span;

typedef struct run_times {
  double median_seconds, least_seconds;
  int runs;
} run_times;

typedef struct execute_request {
  uint64_t module_bytes;
  int size_number; /* among those of a module with ranges */
  uint32_t threads;
  run_span span;
} execute_request;

/* The buffers do not travel with it, so the one that is read has none. It keeps no pointer into
 * the reader's data. */
void kernel_data_write(writer *w, const kernel_data *k);
kernel_data kernel_data_read(reader *r);

void run_request_write(writer *w, const run_request *request);
run_request run_request_read(reader *r);

void execute_request_write(writer *w, const execute_request *request);
execute_request execute_request_read(reader *r);

void run_times_write(writer *w, const run_times *t);
run_times run_times_read(reader *r);

void measurement_write(writer *w, const ts_measurement *m);
/* Fails with TS_ERROR_FORMAT unless the outcome is known and every sample is a time. */
ts_measurement measurement_read(reader *r);
ts_measurement measurement_of(ts_outcome outcome, const char *message);
/* The median of its samples, or 0 if it has none. */
double measurement_seconds(arena *a, const ts_measurement *m);
