/* base/remedies.h: hints that several modules give. */
#pragma once

/* For a table's file that is damaged or missing. */
#define FILE_REMEDY "Restore the file from a backup, or rebuild its table with a full refresh."
#define VANISHED_HINT "It has been removed since it was listed. Run it again to go on without it."
#define FULL_DISK_HINT "Free some space on that disk, and run it again."
