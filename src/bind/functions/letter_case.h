/* bind/functions/letter_case.h: Unicode's full case mappings, the same in every locale. */
#pragma once
#include "bind/functions/bytes.h"

void case_append_upper(GString *out, Bytes text);
