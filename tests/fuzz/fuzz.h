/* fuzz.h: what the fuzz targets share. A target takes any bytes, and may do anything with them but
 * crash, leak, hang or break a promise that it checks with REQUIRE. */
#pragma once
#include "base/bytes.h"
#include "statement/statement.h"

#define REQUIRE(...) g_assert((__VA_ARGS__))

/* The arena and the error are the input's own. */
typedef void Target(Arena *arena, Bytes input, Error *err);
Target fuzz_sql, fuzz_json, fuzz_csv, fuzz_delta, fuzz_parquet, fuzz_postgres, fuzz_connect;

/* Changes an input of fuzz_connect in one field. Gives its new size, or 0 if it cannot. */
size_t mutate_call(uint8_t *data, size_t size, size_t room, unsigned seed);
/* libFuzzer's own changes to bytes. */
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

/* fuzz.c */

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* On a lakehouse with a few tables, as a user who may only read them. Unlike the owner, such a user
 * cannot name a path, reach Kafka or run Python. */
Session *fuzz_session(Arena *arena);
/* A place in the scratch folder. */
const char *fuzz_path(Arena *arena, const char *name);
/* Writes a file there, and gives its path. */
const char *fuzz_write(Arena *arena, const char *name, Bytes content);
/* Takes the first byte off the input; 0 if there is none. */
uint8_t fuzz_take_byte(Bytes *input);
/* Takes off all up to and with the marker, or else all, and gives what came before it. */
Bytes fuzz_take_until(Bytes *input, const char *marker);
/* Reads every value of the column. */
void fuzz_read_column(const Column *column, int64_t rows);
extern const ResultSink fuzz_sink;

/* peer.c: the client's end of a pair of sockets, whose other end a server has on another thread. */

typedef struct Peer {
    void (*serve)(void *data, int socket); /* takes over the socket */
    bool (*is_answered)(Bytes answer);     /* or NULL, to wait until the server hangs up */
    void (*interrupt)(void *data);         /* when an answer takes long; may be NULL */
    void *data;
} Peer;

/* Returns once `serve` has. */
void peer_converse(const Peer *peer, Bytes request);

/* confine.c: from now on the process can change files only below its working folder, read only
 * those and the system's, start no program and open no socket but a pair. False if the kernel
 * cannot see to that. */
bool confine_process(void);
