/* Times each launch of a whole module. */
#pragma once

#include "base/bytes.h"
#include "runner/gpu/station.h"
#include "runner/threads.h"

/* Answers PROFILE. */
void answer_profile(reader *request, const core_list *cores, const station *s);
