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

#define OWN_DESCRIPTORS "/proc/thread-self/fd"

enum { MAX_LINKS = 40 }; /* as many as Linux follows */

typedef struct destination {
  bool exists, in_place, has_temporary;
  mode_t mode;
  char path[PATH_MAX]; /* past any links */
  char temporary[PATH_MAX];
} destination;

static bool fail_with(int cause) {
  errno = cause;
  return false;
}

/* With its last slash. */
static int directory_length(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? (int)(slash + 1 - path) : 0;
}

/* Links may lead to a file that is yet to be made, which realpath refuses. */
static bool name_new_file(const char *path, destination *d) {
  char target[PATH_MAX];
  for (int links = 0; links <= MAX_LINKS; links++, path = target) {
    int kept = *path == '/' ? 0 : directory_length(d->path);
    if (snprintf(d->path + kept, sizeof d->path - kept, "%s", path) >= PATH_MAX - kept)
      return fail_with(ENAMETOOLONG);
    ssize_t length = readlink(d->path, target, sizeof target - 1);
    if (length < 0)
      return errno == ENOENT || errno == EINVAL; /* another writer may just have made it */
    target[length] = '\0';
  }
  return fail_with(ELOOP);
}

static bool find_destination(const char *path, destination *d) {
  struct stat status;
  *d = (destination){.exists = !stat(path, &status)};
  if (!d->exists)
    return errno == ENOENT && *path && name_new_file(path, d);
  if (S_ISDIR(status.st_mode))
    return fail_with(EISDIR);
  /* /dev/stdout may lead to a file that has no name to take over. */
  d->in_place = !S_ISREG(status.st_mode) || !status.st_nlink;
  d->mode = status.st_mode & ACCESSPERMS;
  return !access(path, W_OK) && (d->in_place || realpath(path, d->path));
}

/* It lies beside the destination, since a rename cannot cross file systems. */
static bool name_temporary(destination *d) {
  uint64_t tag;
  if (getentropy(&tag, sizeof tag))
    return false;
  return snprintf(d->temporary, sizeof d->temporary, "%.*s.tensorsched-%016" PRIx64,
                  directory_length(d->path), d->path, tag) < PATH_MAX ||
         fail_with(ENAMETOOLONG);
}

/* Where the system allows, it has no name until it is whole, so that a kill leaves nothing behind.
 * mkstemp would not give it the mode that the umask asks for. */
static bool create_temporary(destination *d, int *descriptor) {
  if (!name_temporary(d))
    return false;
  char directory[PATH_MAX];
  (void)snprintf(directory, sizeof directory, "%.*s.", directory_length(d->path), d->path);
  *descriptor = access(OWN_DESCRIPTORS, X_OK)
                    ? -1
                    : open(directory, O_WRONLY | O_TMPFILE | O_CLOEXEC, DEFFILEMODE);
  if (*descriptor >= 0)
    return true;
  *descriptor = open(d->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
  d->has_temporary = *descriptor >= 0;
  return d->has_temporary;
}

static bool link_temporary(destination *d, int descriptor) {
  char source[sizeof OWN_DESCRIPTORS + 16];
  (void)snprintf(source, sizeof source, OWN_DESCRIPTORS "/%d", descriptor);
  d->has_temporary =
      d->has_temporary || !linkat(AT_FDCWD, source, AT_FDCWD, d->temporary, AT_SYMLINK_FOLLOW);
  return d->has_temporary;
}

static void remove_temporary(void *data) {
  const destination *d = data;
  if (d->has_temporary)
    unlink(d->temporary);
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

static bool write_temporary(destination *d, const file_piece *pieces, int count) {
  int descriptor;
  if (!create_temporary(d, &descriptor))
    return false;
  if (d->exists)
    (void)fchmod(descriptor, d->mode); /* some file systems have no modes */
  bool written = file_set_aside(&descriptor) && write_pieces(descriptor, pieces, count) &&
                 !fsync(descriptor) && link_temporary(d, descriptor);
  return close_after(written, descriptor);
}

static bool prepare(destination *d, const file_contents *f) {
  return find_destination(f->path, d) && (d->in_place ? write_in_place(f->path, f->pieces, f->count)
                                                      : write_temporary(d, f->pieces, f->count));
}

static bool take_over(destination *d) {
  if (d->has_temporary && rename(d->temporary, d->path))
    return false;
  d->has_temporary = false;
  return true;
}

static bool try_temporary(destination *d) {
  int descriptor;
  return create_temporary(d, &descriptor) && close_after(true, descriptor);
}

#define CANNOT_WRITE "%s: cannot write it: %m"

static ts_status conclude(destination *d, bool succeeded, const char *path, ts_error *error) {
  ts_status status = succeeded ? TS_OK : error_set(error, TS_ERROR_IO, CANNOT_WRITE, path);
  remove_temporary(d);
  return status;
}

ts_status file_replace(const char *path, const file_piece *pieces, int count, ts_error *error) {
  destination d;
  bool replaced = prepare(&d, &(file_contents){path, pieces, count}) && take_over(&d);
  return conclude(&d, replaced, path, error);
}

void file_replace_together(arena *a, const file_contents *files, int count) {
  destination *all = NEW_ARRAY(a, destination, count);
  for (int i = 0; i < count; i++) {
    arena_defer(a, remove_temporary, &all[i]);
    if (!prepare(&all[i], &files[i]))
      arena_fail(a, TS_ERROR_IO, CANNOT_WRITE, files[i].path);
  }
  for (int i = 0; i < count; i++)
    if (!take_over(&all[i]))
      arena_fail(a, TS_ERROR_IO, CANNOT_WRITE, files[i].path);
}

ts_status file_check_replaceable(const char *path, ts_error *error) {
  destination d;
  return conclude(&d, find_destination(path, &d) && (d.in_place || try_temporary(&d)), path, error);
}

bool file_set_aside(int *descriptor) {
  if (*descriptor > STDERR_FILENO)
    return true;
  int moved = fcntl(*descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (moved < 0)
    return false;
  close(*descriptor);
  *descriptor = moved;
  return true;
}
