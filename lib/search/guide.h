/* Estimates the points of every kernel's space with one cost model, and teaches it each time. */
#pragma once

#include "search/budget.h"
#include "search/space.h"

typedef struct guide guide;

/* The model is the extensions', or else the built-in one. Once the budget interrupts, every
 * estimate is infinity. */
guide *guide_create(arena *a, const tuning_request *request, budget *b);

/* Makes ts_space_predict work on the space. */
void guide_attach(arena *a, guide *g, ts_space *space);

/* Copies the trace, for the model to learn before it next predicts. */
void guide_note(guide *g, const ts_space *space, const char *trace, double seconds);

/* Ends a step: a model from outside, which may outlive the tuning, learns what has been noted. It
 * fails if the model or a rule has failed since, even under a strategy that ignored that. */
void guide_settle(arena *a, guide *g);
