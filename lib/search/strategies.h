/* The built-in strategies. They see a space only through the public header. */
#pragma once

#include <tensorsched/tensorsched.h>

#define DEFAULT_STRATEGY "droplet"

extern const ts_strategy droplet_strategy, random_strategy;
