/* spark/failure.h: a failed call of Spark as one of our errors. */
#pragma once
#include "spark/address.h"

/* Starts the text that our SQL gives to raise_error, and is followed by "[CLASS] message". */
#define OWN_FAILURE_MARK "lochan raises "

/* Rewrites an error of rpc_call(): with Spark's class, without the SQL that we wrote, Java's stack
 * or the token. `cause` is the message of the first exception in the chain, or NULL. Returns NULL,
 * like fail(). */
void *spark_explain(const SparkAddress *address, const char *cause, Error *err);
