/* delta/protocol.h: Delta's table features: which lochan honours, and which a table needs.
 * Private to delta/. */
#pragma once
#include "delta/snapshot.h"

#define FEATURE_PREFIX "delta.feature."
#define INTERVAL_PROPERTY "delta.checkpointInterval"
#define RETENTION_PROPERTY "delta.deletedFileRetentionDuration"
#define STAMP_PROPERTY "delta.enableInCommitTimestamps"

[[nodiscard]] bool protocol_check_readable(const DeltaSnapshot *snapshot, Error *err);
[[nodiscard]] bool protocol_check_writable(const char *location, const DeltaProtocol *protocol,
                                           const DeltaMetadata *metadata, Error *err);
/* Raises *protocol, which is all zeros for a new table, as far as the metadata needs. */
[[nodiscard]] bool protocol_raise(Arena *arena, DeltaProtocol *protocol,
                                  const DeltaMetadata *metadata, Error *err);
bool protocol_equal(const DeltaProtocol *a, const DeltaProtocol *b);
/* Whether commits carry their own time. */
bool protocol_stamps_commits(const DeltaProtocol *protocol, const DeltaMetadata *metadata);

bool metadata_same_partitions(const DeltaMetadata *a, const DeltaMetadata *b);
/* Refuses names, types, partition columns and properties that a table may not have. Mends the
 * case of property keys in place. */
[[nodiscard]] bool metadata_check(DeltaMetadata *metadata, const DeltaMetadata *old, Error *err);
