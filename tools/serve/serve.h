/* The helper programs' side of the protocol, on standard input and output. */
#pragma once

#include "measure/protocol.h"

/* Answers one request. Its arena is released afterwards. If it fails, the program ends. */
typedef void (*request_handler)(reader *request, message kind, void *data);

/* Greets, and then handles requests until there are no more. Gives the program's exit status. The
 * program also ends, even in the middle of a request, when nobody is left to read its answers. */
int serve(const char *name, request_handler handle, void *data);

/* For a program whose every request allocates and frees megabytes. By default glibc hands them back
 * to the kernel, and each page then faults again. */
void serve_keep_freed_memory(void);

/* Safe in a signal handler. Ends the program if the frame cannot be written. */
void serve_send(message kind, const void *payload, size_t size);
/* Answers with REFUSAL. */
void serve_refuse(arena *a, const char *reason);
/* Receives a DATA frame of just this size. */
void serve_receive_data(arena *a, void *to, size_t size);
