/* bind/functions/encodings.h: bytes written as text. */
#pragma once
#include "bind/functions/bytes.h"

/* Two hexadecimal digits for each byte. */
void hex_append(GString *out, Bytes bytes, bool capitals);
/* The other way. An odd number of digits has an unwritten zero in front. */
[[nodiscard]] bool hex_decode(GString *out, Bytes text);
/* Appends to the result what the buffer holds, and then the digits of the value. */
void kernel_append_in_radix(KernelCall *call, uint64_t value, unsigned radix);
