/* web/routes.h: which code answers a request, and whether it may be asked. */
#pragma once
#include "web/exchange.h"

typedef struct Route {
    const char *method, *path;
    enum { FOR_ANYONE, FOR_USERS, FOR_OWNER } audience;
    Handler *handle; /* once the body has arrived */
    Handler *begin;  /* if there is one, it opens the upload that takes the body */
} Route;

/* From the headers alone: checks where the request comes from and who sends it. */
[[nodiscard]] const Route *routes_admit(Exchange *exchange, const char *method, Error *err);
