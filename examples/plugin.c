/* A plugin with an asynchronous measurer: each trial runs in a child process, which stands for a
 * device, so that a candidate that crashes or hangs does no harm.
 *
 *   cc -shared -fPIC -D_GNU_SOURCE plugin.c -o plugin.so
 *   tensorsched conform --plugin plugin.so
 *   tensorsched tune model.onnx -o model.tsm --plugin plugin.so
 *
 * Its two "devices" share this machine, and disturb each other's times as real ones would not. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <tensorsched/extend.h>
#include <time.h>
#include <unistd.h>

enum { DEVICES = 2, SAMPLES = 5 };
static const double SAMPLE_SECONDS = 0.0002;

/* What a device sends back. */
typedef struct reply {
  double samples[SAMPLES];
  unsigned char outputs[]; /* end to end */
} reply;

typedef struct device {
  const ts_trial *trial; /* null while it is free */
  pid_t pid;
  int ended; /* a pipe that closes when the child does */
  reply *reply;
  size_t reply_bytes;
} device;

static ts_status fail(ts_error *error, const char *what) {
  snprintf(error->message, sizeof error->message, "%s: %s", what, strerror(errno));
  return error->status = TS_ERROR_IO;
}

/* Copies the trial's outputs to the reply, or else from it. */
static void copy_outputs(const ts_trial *trial, reply *r, int to_reply) {
  unsigned char *next = r->outputs;
  for (uint32_t i = 0; i < ts_module_output_count(trial->module); i++) {
    size_t bytes = ts_module_output(trial->module, i)->bytes;
    memcpy(to_reply ? next : trial->outputs[i], to_reply ? trial->outputs[i] : next, bytes);
    next += bytes;
  }
}

/* ---- On the device ---- */

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}

/* The child has its own copy of the module, the inputs and the poisoned outputs. A real device must
 * be sent all three, or an element that a kernel leaves out would keep an earlier trial's value. */
static _Noreturn void run_on_device(const ts_trial *trial, reply *r) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  ts_executor *executor;
  if (ts_executor_create(trial->threads, &executor, NULL) != TS_OK)
    _exit(EXIT_FAILURE);
  void *workspace = malloc(ts_module_workspace_size(trial->module, executor));
  for (int i = -1; i < SAMPLES; i++) { /* the first only warms up */
    double start = now(), seconds;
    int runs = 0;
    do {
      if (ts_module_run(trial->module, trial->inputs, trial->outputs, workspace, executor, NULL))
        _exit(EXIT_FAILURE);
      runs++;
    } while ((seconds = now() - start) < SAMPLE_SECONDS);
    r->samples[i < 0 ? 0 : i] = seconds / runs;
  }
  copy_outputs(trial, r, 1);
  _exit(EXIT_SUCCESS);
}

/* ---- In the tuner ---- */

static device *device_of(device *devices, const ts_trial *trial) {
  for (int i = 0; i < DEVICES; i++)
    if (devices[i].trial == trial)
      return &devices[i];
  return NULL;
}

static void free_device(device *d) {
  close(d->ended);
  munmap(d->reply, d->reply_bytes);
  d->trial = NULL;
}

static ts_status submit(void *devices, const ts_trial *trial, ts_error *error) {
  device *d = device_of(devices, NULL); /* the library keeps within the capacity */
  d->reply_bytes = sizeof(reply);
  for (uint32_t i = 0; i < ts_module_output_count(trial->module); i++)
    d->reply_bytes += ts_module_output(trial->module, i)->bytes;
  d->reply = mmap(NULL, d->reply_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (d->reply == MAP_FAILED)
    return fail(error, "cannot map a reply");
  int ends[2] = {-1, -1};
  d->pid = pipe(ends) ? -1 : fork();
  if (!d->pid)
    run_on_device(trial, d->reply);
  ts_status status = d->pid < 0 ? fail(error, "cannot start a child") : TS_OK;
  close(ends[1]);
  d->ended = ends[0];
  d->trial = trial;
  if (status != TS_OK)
    free_device(d);
  return status;
}

static int reap(const device *d) {
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(d->pid, &status, 0));
  return status;
}

static void finish(device *d) {
  int status = reap(d);
  ts_measurement m = {.struct_size = TS_MEASUREMENT_SIZE};
  if (WIFSIGNALED(status)) {
    /* A crash is remembered against the schedule, so a kill from outside must not count as one. */
    m.outcome = WTERMSIG(status) == SIGKILL ? TS_DEVICE_LOST : TS_CRASHED;
    m.message = strsignal(WTERMSIG(status));
  } else if (WEXITSTATUS(status)) {
    m.outcome = TS_OUT_OF_RESOURCES;
    m.message = "the device cannot run the module";
  } else {
    copy_outputs(d->trial, d->reply, 0);
    m.samples = d->reply->samples;
    m.sample_count = SAMPLES;
  }
  ts_trial_finish(d->trial, &m);
  free_device(d);
}

static ts_status poll_devices(void *user, double seconds, ts_error *error) {
  device *devices = user;
  struct pollfd watched[DEVICES];
  for (int i = 0; i < DEVICES; i++)
    watched[i] = (struct pollfd){.fd = devices[i].trial ? devices[i].ended : -1};
  if (poll(watched, DEVICES, (int)(1000 * seconds)) < 0)
    return errno == EINTR ? TS_OK : fail(error, "cannot wait");
  for (int i = 0; i < DEVICES; i++)
    if (devices[i].trial && watched[i].revents)
      finish(&devices[i]);
  return TS_OK;
}

/* The library calls this when a trial outlasts its timeout, or when tuning ends. */
static void cancel(void *devices, const ts_trial *trial) {
  device *d = device_of(devices, trial);
  kill(d->pid, SIGKILL);
  reap(d);
  free_device(d);
}

ts_status ts_plugin_setup(ts_tune_options *options, ts_extensions *extensions, ts_error *error) {
  (void)extensions; /* for rules, intrinsics and cost models */
  static ts_measurer measurer = {TS_MEASURER_SIZE,     DEVICES,          .submit = submit,
                                 .poll = poll_devices, .cancel = cancel, .destroy = free};
  measurer.user = calloc(DEVICES, sizeof(device));
  if (!measurer.user)
    return fail(error, "cannot list the devices");
  options->measurer = &measurer;
  return TS_OK;
}
