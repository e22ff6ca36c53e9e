/* Cuts a model into the small programs that the superoptimiser takes. */
#pragma once

#include "graph/menu.h"

enum { MAX_PIECE_KERNELS = 16 };

/* Kernels of the greedy plan, of which only the first, the sink, is read from outside. */
typedef struct piece {
  int count, items[MAX_PIECE_KERNELS];
} piece;

typedef struct cutter cutter;
cutter *cutter_create(arena *a, const menu *m);

/* The pieces that end in this item, each with one more product than the last. All can be lifted. */
int grow_pieces(cutter *c, int sink, piece pieces[MAX_PIECE_KERNELS]);
planned_kernel cut_piece(arena *a, const cutter *c, const piece *p);
