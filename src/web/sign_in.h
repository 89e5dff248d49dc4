/* web/sign_in.h: who a request is from: a cookie that signing in gave, or a password. */
#pragma once
#include "web/exchange.h"

typedef struct SignIns SignIns;

SignIns *sign_ins_new(Arena *arena);

/* Gives the exchange its session, or refuses it. */
[[nodiscard]] bool sign_in_identify(Exchange *exchange, Error *err);

Handler sign_in_begin, sign_in_end, sign_in_describe;
