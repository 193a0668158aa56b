/* The card that the stand-in pretends to be. */
#pragma once

typedef struct stand_in_card {
  int capability, shared_bytes, multiprocessors;
  int load_result;
} stand_in_card;

extern stand_in_card card;
