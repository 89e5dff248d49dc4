/* spark/address.h: Spark Connect's addresses: sc://HOST[:PORT][/;key=value;...]. */
#pragma once
#include "rpc/client.h"

typedef struct SparkAddress {
    RpcTarget target;
    const char *name;  /* sc://HOST:PORT, which is safe to show */
    const char *token; /* or NULL */
    const char *user, *agent;
} SparkAddress;

/* The token may also come from $SPARK_CONNECT_AUTHENTICATE_TOKEN. It leaves this machine only over
 * TLS. Parameters that mean nothing here become headers. No error quotes the text. */
[[nodiscard]] const SparkAddress *spark_address_parse(Arena *arena, const char *text, Error *err);
