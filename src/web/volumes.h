/* web/volumes.h: a volume's files: listing, uploading, and loading a CSV file as a table. */
#pragma once
#include "web/exchange.h"

#define MOST_UPLOAD_BYTES (UINT64_C(16) << 30)

typedef struct Upload Upload;

Handler volumes_list, volumes_preview_csv, volumes_load_csv;

/* The file appears whole when it is finished, and not at all if the exchange ends before that. */
Handler volumes_begin_upload, volumes_finish_upload;
bool upload_write(Upload *upload, const char *data, size_t size, Error *err);
