/* The two forms in which attention's tensors come: [batch, heads, tokens, width], and packed as
 * [batch, tokens, heads * width]. */
#pragma once

#include "onnx/formula.h"

enum { BATCH, HEAD, TOKEN, WIDTH };

operand unpack_heads(node *n, const operand *packed, int64_t heads);
operand pack_heads(node *n, const operand *x);
/* An input of either form, unpacked. `count` names the attribute with the number of heads. */
operand heads_input(node *n, int input, const char *count);
/* The index of the head of `x` that serves one of `heads`, which share them in runs. */
ts_expr shared_head(node *n, const operand *x, ts_expr head, int64_t heads);
