/* Reads the tensors that a model keeps in other files, and confines those to its folder. */
#include "onnx/wire.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *find_entry(const wire_tensor *stored, const char *key) {
  for (size_t i = 0; i < stored->n_external_data; i++)
    if (!strcmp(stored->external_data[i]->key, key))
      return stored->external_data[i]->value;
  return NULL;
}

static int64_t number_entry(arena *a, const wire_tensor *stored, const char *key, int64_t otherwise,
                            const char *what) {
  const char *text = find_entry(stored, key);
  if (!text)
    return otherwise;
  char *end;
  errno = 0;
  int64_t number = strtoll(text, &end, 10);
  if (errno || end == text || *end || number < 0)
    arena_fail(a, TS_ERROR_FORMAT, "%s has the %s " QUOTED ", which is not a count of bytes", what,
               key, text);
  return number;
}

static const char *folder_of(arena *a, const char *path) {
  return dirname(arena_format(a, "%s", path));
}

static bool lies_in(const char *real_path, const char *folder) {
  char real_folder[PATH_MAX];
  if (!realpath(folder, real_folder))
    return false;
  size_t length = strcmp(real_folder, "/") ? strlen(real_folder) : 0;
  return !strncmp(real_path, real_folder, length) && real_path[length] == '/';
}

/* Download caches link a model and its data into one other folder, so that one counts too. */
static const char *resolve(arena *a, const char *location, const char *model_path,
                           const char *what) {
  char path[PATH_MAX], real_model[PATH_MAX];
  const char *folder = folder_of(a, model_path);
  bool relative = location[0] != '/';
  if (relative && !realpath(arena_format(a, "%s/%s", folder, location), path))
    arena_fail(a, TS_ERROR_IO, "%s cannot be found (%s); keep that file beside the model", what,
               strerror(errno));
  if (!relative || !(lies_in(path, folder) ||
                     (realpath(model_path, real_model) && lies_in(path, folder_of(a, real_model)))))
    arena_fail(a, TS_ERROR_INVALID,
               "%s lies outside the model's folder; save the model with its data beside it", what);
  return arena_format(a, "%s", path);
}

/* Gives 0, or the cause as an errno. */
static int read_range(const char *path, char *data, size_t bytes, int64_t offset) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return errno;
  int cause = 0;
  for (size_t done = 0; done < bytes && !cause;) {
    ssize_t count = pread(file, data + done, bytes - done, offset + (int64_t)done);
    if (count > 0)
      done += (size_t)count;
    else if (count == 0 || errno != EINTR)
      cause = count ? errno : ENODATA;
  }
  close(file);
  return cause;
}

static const void *held_data(arena *a, const ts_onnx_source *source, const char *location,
                             int64_t offset, size_t bytes, const char *what) {
  if (!source->find_data)
    arena_fail(a, TS_ERROR_INVALID,
               "%s is outside a model that is in memory; import the model from its file", what);
  const void *data =
      bytes ? source->find_data(source->user, location, (uint64_t)offset, bytes) : "";
  if (!data)
    arena_fail(a, TS_ERROR_CALLBACK, "%s was not found by find_data", what);
  return arena_copy(a, data, bytes, 1);
}

const void *wire_external_data(arena *a, const wire_tensor *stored, size_t bytes,
                               const ts_onnx_source *source, const char *what) {
  const char *location = find_entry(stored, "location");
  if (!location)
    arena_fail(a, TS_ERROR_FORMAT, "%s is marked as external, but has no location", what);
  what = arena_format(a, "the data of %s, in " QUOTED ",", what, location);
  int64_t offset = number_entry(a, stored, "offset", 0, what);
  int64_t length = number_entry(a, stored, "length", (int64_t)bytes, what);
  if (length != (int64_t)bytes)
    arena_fail(a, TS_ERROR_FORMAT, "%s has %" PRId64 " bytes, but its shape and type need %zu",
               what, length, bytes);
  if (source->bytes)
    return held_data(a, source, location, offset, bytes, what);

  const char *path = resolve(a, location, source->name, what);
  struct stat status;
  if (stat(path, &status) || !S_ISREG(status.st_mode))
    arena_fail(a, TS_ERROR_IO, "%s is not in a regular file", what);
  if (offset > status.st_size - length)
    arena_fail(a, TS_ERROR_FORMAT,
               "%s is truncated: it needs %zu bytes from offset %" PRId64
               ", and the file has %" PRId64,
               what, bytes, offset, (int64_t)status.st_size);
  char *data = arena_alloc(a, bytes, 1);
  int cause = read_range(path, data, bytes, offset);
  if (cause)
    arena_fail(a, TS_ERROR_IO, "%s cannot be read: %s", what, strerror(cause));
  return data;
}
