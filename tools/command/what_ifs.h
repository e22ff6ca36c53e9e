/* A model's layers, and changes to them, as one program in which each can be timed. */
#pragma once

#include "ir/program.h"
#include "target/target.h"

/* A sum of products with f32 weights. Equal ones count as one. */
typedef struct layer {
  const char *name;
  const program *sum; /* that stage alone */
  int uses;
  double share; /* of the model's operations, for all its uses */
} layer;

typedef enum change_kind {
  CHANGE_NONE,
  CHANGE_CHANNELS,
  CHANGE_ACTIVATION,
  CHANGE_POINTWISE
} change_kind;

/* Unless it changes that, a layer is followed by a bias and a ReLU. */
typedef struct what_if {
  const layer *layer;
  change_kind kind;
  const char *description;
  double work;  /* its products, over the layer's own */
  int baseline; /* the number of the one that leaves this layer unchanged */
} what_if;

typedef struct study {
  const what_if *items;
  int count;
  const program *program; /* each stage has its what-if's number as its source */
} study;

/* It has no items if the model has no such layer. */
study plan_study(arena *a, const program *model, const target *t);
