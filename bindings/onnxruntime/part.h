/* A module in the place of a fused node, which runs on ONNX Runtime's threads. */
#pragma once

#include "model.h"

#include <pthread.h>

/* Workspaces that no run is using. A session has as many as it has had runs at once. */
typedef struct workspace_pool {
  pthread_mutex_t lock;
  struct workspace *idle;
  size_t bytes; /* enough for any of its parts, which are all made before the first run */
} workspace_pool;

void workspace_pool_clear(workspace_pool *pool);

/* The part lives in the scope, and the module and the pool must outlive it. */
OrtNodeComputeInfo *part_create(scope *s, const ts_module *module, const graph *g,
                                const part_model *m, const OrtNode *fused, workspace_pool *pool);
