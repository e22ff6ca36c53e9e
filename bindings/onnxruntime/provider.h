/* The execution provider of one session. */
#pragma once

#include "scope.h"

OrtStatus *provider_create(const engine *e, const OrtSessionOptions *options, OrtEp **made);
void provider_destroy(OrtEp *self);
