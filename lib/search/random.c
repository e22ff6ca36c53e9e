/* Random search: draws points evenly, and never the same one twice. */
#include "search/strategies.h"

static void fill(logbook *book) {
  while (logbook_offer_random(book))
    continue;
}

static ts_status begin(void *user, const ts_space *space, uint64_t seed, void **search,
                       ts_error *error) {
  (void)user;
  return logbook_begin(fill, space, seed, search, error);
}

const ts_strategy random_strategy = LOGBOOK_STRATEGY(begin);
