/* Reads and replaces whole files. Every error starts with the file's path. */
#pragma once

#include "base/arena.h"

/* A private copy of the contents, aligned to a page, which lives until the arena is released.
 * Pipes can be read too. */
const void *file_read(arena *a, const char *path, size_t *size);

typedef struct file_piece {
  const void *bytes;
  size_t size;
} file_piece;

/* Writes the pieces end to end. A regular file, or the one that a link leads to, is replaced only
 * by a whole new one, and a failure leaves nothing behind. A device or a pipe is just written. */
ts_status file_replace(const char *path, const file_piece *pieces, int count, ts_error *error);

typedef struct file_contents {
  const char *path;
  const file_piece *pieces;
  int count;
} file_contents;

/* The same for files that belong together: none is replaced until all have been written. */
void file_replace_together(arena *a, const file_contents *files, int count);

/* Fails as file_replace would on a path that cannot be written, and changes nothing. */
ts_status file_check_replaceable(const char *path, ts_error *error);

/* Moves a descriptor that took the place of a closed standard one, where a host's stray output
 * would reach it. After a failure it is still open, and errno has the cause. */
bool file_set_aside(int *descriptor);
