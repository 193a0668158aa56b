/* The warn_of_failures of the operations on lists of vectors. */
#pragma once

#include "io/output/reader.h"

void gs_warn_of_gram(const gs_ledger_totals *totals, const gs_record *record);
void gs_warn_of_solve(const gs_ledger_totals *totals, const gs_record *record);
void gs_warn_of_eigh(const gs_ledger_totals *totals, const gs_record *record);
