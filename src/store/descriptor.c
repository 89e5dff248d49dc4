#include "store/descriptor.h"

#include <errno.h>
#include <unistd.h>

bool descriptor_read(int file, const char *path, int64_t offset, void *data, size_t size,
                     Error *err)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(file, (char *)data + done, size - done, offset + done);
        if (count == 0)
            return fail(err, "IO_ERROR", NOWHERE, "%s is shorter than it should be", path);
        if (count < 0 && errno != EINTR)
            return fail_errno(err, "read", path);
        done += MAX(count, 0);
    }
    return true;
}

bool descriptor_write(int file, const char *path, int64_t offset, const void *data, size_t size,
                      Error *err)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = pwrite(file, (const char *)data + done, size - done, offset + done);
        if (count < 0 && errno != EINTR)
            return fail_errno(err, "write", path);
        done += MAX(count, 0);
    }
    return true;
}
