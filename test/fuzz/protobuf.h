/* Writes the fields of a protocol buffer, and changes one with the lengths around it kept right. */
#pragma once

#include "fuzz/mutate.h"

void put_number(writer *w, uint64_t field, uint64_t number);
void put_message(writer *w, uint64_t field, const writer *message);
void put_text(writer *w, uint64_t field, const char *text);

void mutate_protobuf(writer *out, reader input, random_state *r);
