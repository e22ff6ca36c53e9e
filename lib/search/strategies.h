/* The built-in strategies. They see a space only through the public header. */
#pragma once

#include "search/logbook.h"

#define DEFAULT_STRATEGY "hybrid"

extern const ts_strategy droplet_strategy, evolutionary_strategy, hybrid_strategy, random_strategy,
    template_strategy;

/* ---- The parts that the hybrid is made of ---- */

typedef struct descent descent;

/* It starts from the point of that number, which has been observed, and counts no point that the
 * book has as new. It leaps until `patience` trials have not moved it; with 0, it never does. */
descent *descent_create(logbook *book, int centre, uint64_t patience);
/* Fills an empty batch, or leaves it empty when the descent has ended. */
void descent_propose(descent *s);

typedef struct evolution evolution;

evolution *evolution_create(logbook *book);
/* Fills the batch, unless the space is exhausted. */
void evolution_propose(evolution *e);
