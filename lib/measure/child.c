/* Starts and ends child processes, whatever the host does with its signals and descriptors. */
#include "measure/child.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OURS, THEIRS };

/* This and the next give 0, or an error number. */
static int redirect(posix_spawn_file_actions_t *actions, int channel, int errors) {
  const int sources[] = {[STDIN_FILENO] = channel, channel, errors};
  int failure = 0;
  for (int fd = 0; fd < COUNT_OF(sources) && !failure; fd++)
    failure = posix_spawn_file_actions_adddup2(actions, sources[fd], fd);
  return failure ? failure : posix_spawn_file_actions_addclosefrom_np(actions, COUNT_OF(sources));
}

static int spawn(const char *const *words, int channel, int errors, pid_t *pid) {
  sigset_t none, all;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int failure = redirect(&actions, channel, errors);
  if (!failure)
    failure = posix_spawn(pid, *words, &actions, &attributes, (char *const *)words, environ);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  return failure;
}

static void close_side(const int *sockets, const int *pipe_ends, int side) {
  if (sockets[side] >= 0)
    close(sockets[side]);
  if (pipe_ends[side] >= 0)
    close(pipe_ends[side]);
}

static bool set_aside(int *ends) {
  return file_set_aside(&ends[OURS]) && file_set_aside(&ends[THEIRS]);
}

pid_t child_spawn(arena *a, const char *const *words, int *channel, int *errors) {
  int sockets[2] = {-1, -1}, pipe_ends[2] = {-1, -1};
  pid_t pid = 0;
  bool connected = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) == 0 &&
                   set_aside(sockets) && pipe2(pipe_ends, O_CLOEXEC) == 0 && set_aside(pipe_ends) &&
                   fcntl(pipe_ends[OURS], F_SETFL, O_NONBLOCK) == 0;
  int failure = connected ? spawn(words, sockets[THEIRS], pipe_ends[THEIRS], &pid) : errno;
  close_side(sockets, pipe_ends, THEIRS);
  if (failure) {
    close_side(sockets, pipe_ends, OURS);
    arena_fail(a, TS_ERROR_HELPER, "cannot start %s: %s", *words, strerror(failure));
  }
  *channel = sockets[OURS];
  *errors = pipe_ends[OURS];
  return pid;
}

int child_kill(pid_t pid) {
  /* Once the child has been reaped, its number may be another's. */
  siginfo_t state;
  if (waitid(P_PID, (id_t)pid, &state, WEXITED | WNOHANG | WNOWAIT) != 0)
    return -1;
  kill(-pid, SIGKILL);
  int status = 0;
  return TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid ? status : -1;
}
