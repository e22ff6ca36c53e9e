/* Reads and replaces whole files. */
#include "base/file.h"

#include "base/pages.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* ---- Reading ---- */

/* A pipe does not tell its size, and a device may have no end. */
enum { FIRST_STREAM_BYTES = 1 << 16, MAX_STREAM_BYTES = 1 << 30 };

typedef struct reading {
  int descriptor;
  char *data;
  size_t size;
} reading;

static void read_to_end(arena *a, void *data) {
  reading *r = data;
  struct stat status;
  if (fstat(r->descriptor, &status))
    arena_fail(a, TS_ERROR_IO, "cannot read it: %m");
  /* One byte more than is there lets the last call see the end. */
  size_t capacity = S_ISREG(status.st_mode) ? (size_t)status.st_size + 1 : FIRST_STREAM_BYTES;
  r->data = pages_alloc(a, capacity);
  for (;;) {
    ssize_t count = read(r->descriptor, r->data + r->size, capacity - r->size);
    if (!count)
      return;
    if (count < 0 && errno != EINTR)
      arena_fail(a, TS_ERROR_IO, "cannot read it: %m");
    r->size += count < 0 ? 0 : (size_t)count;
    if (r->size < capacity)
      continue;
    if (capacity >= MAX_STREAM_BYTES)
      arena_fail(a, TS_ERROR_LIMIT, "a stream must end within 1 GiB; save it as a file first");
    capacity *= 2;
    r->data = memcpy(pages_alloc(a, capacity), r->data, r->size);
  }
}

const void *file_read(arena *a, const char *path, size_t *size) {
  reading r = {.descriptor = open(path, O_RDONLY | O_CLOEXEC)};
  if (r.descriptor < 0)
    arena_fail(a, TS_ERROR_IO, "%s: cannot open it: %m", path);
  ts_error error = {0};
  ts_status status = arena_try(a, read_to_end, &r, &error);
  close(r.descriptor);
  if (status != TS_OK)
    arena_fail(a, status, "%s: %s", path, error.message);
  *size = r.size;
  return r.data;
}

/* ---- Replacing ----
 *
 * The functions that return a bool leave the cause of a failure in errno. */

typedef struct destination {
  bool exists, in_place;
  mode_t mode;
  char path[PATH_MAX]; /* past any links */
  char temporary[PATH_MAX];
} destination;

static bool fail_with(int cause) {
  errno = cause;
  return false;
}

static bool find_destination(const char *path, destination *d) {
  struct stat status;
  *d = (destination){.exists = !stat(path, &status)};
  if (!d->exists) {
    if (errno != ENOENT || !*path)
      return false;
    return snprintf(d->path, sizeof d->path, "%s", path) < PATH_MAX || fail_with(ENAMETOOLONG);
  }
  if (S_ISDIR(status.st_mode))
    return fail_with(EISDIR);
  /* /dev/stdout may lead to a file that has no name to take over. */
  d->in_place = !S_ISREG(status.st_mode) || !status.st_nlink;
  d->mode = status.st_mode & ACCESSPERMS;
  return !access(path, W_OK) && (d->in_place || realpath(path, d->path));
}

/* It lies beside the destination, since a rename cannot cross file systems. mkstemp would not give
 * it the mode that the umask asks for. */
static bool create_temporary(destination *d, int *descriptor) {
  uint64_t tag;
  if (getentropy(&tag, sizeof tag))
    return false;
  const char *slash = strrchr(d->path, '/');
  if (snprintf(d->temporary, sizeof d->temporary, "%.*s.tensorsched-%016" PRIx64,
               slash ? (int)(slash + 1 - d->path) : 0, d->path, tag) >= PATH_MAX)
    return fail_with(ENAMETOOLONG);
  *descriptor = open(d->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
  return *descriptor >= 0;
}

static bool write_pieces(int descriptor, const file_piece *pieces, int count) {
  for (const file_piece *piece = pieces; piece < pieces + count; piece++)
    for (size_t done = 0; done < piece->size;) {
      ssize_t written = write(descriptor, (const char *)piece->bytes + done, piece->size - done);
      if (written < 0 && errno != EINTR)
        return false;
      done += written < 0 ? 0 : (size_t)written;
    }
  return true;
}

static bool close_after(bool succeeded, int descriptor) {
  int cause = errno;
  bool closed = !close(descriptor);
  return succeeded ? closed : fail_with(cause);
}

static bool write_in_place(const char *path, const file_piece *pieces, int count) {
  int descriptor = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
  return descriptor >= 0 && close_after(write_pieces(descriptor, pieces, count), descriptor);
}

static bool write_and_rename(destination *d, const file_piece *pieces, int count) {
  int descriptor;
  if (!create_temporary(d, &descriptor))
    return false;
  if (d->exists)
    (void)fchmod(descriptor, d->mode); /* some file systems have no modes */
  bool written = write_pieces(descriptor, pieces, count) && !fsync(descriptor);
  if (close_after(written, descriptor) && !rename(d->temporary, d->path))
    return true;
  int cause = errno;
  unlink(d->temporary);
  return fail_with(cause);
}

static bool try_temporary(destination *d) {
  int descriptor;
  return create_temporary(d, &descriptor) && close_after(!unlink(d->temporary), descriptor);
}

static ts_status conclude(bool succeeded, const char *path, ts_error *error) {
  return succeeded ? TS_OK : error_set(error, TS_ERROR_IO, "%s: cannot write it: %m", path);
}

ts_status file_replace(const char *path, const file_piece *pieces, int count, ts_error *error) {
  destination d;
  bool replaced = find_destination(path, &d) && (d.in_place ? write_in_place(path, pieces, count)
                                                            : write_and_rename(&d, pieces, count));
  return conclude(replaced, path, error);
}

ts_status file_check_replaceable(const char *path, ts_error *error) {
  destination d;
  return conclude(find_destination(path, &d) && (d.in_place || try_temporary(&d)), path, error);
}
