/* bind/functions/encodings.h: bytes written as text. */
#pragma once
#include "bind/functions/bytes.h"

/* Two hexadecimal digits for each byte. */
void hex_append(GString *out, Bytes bytes, bool capitals);
