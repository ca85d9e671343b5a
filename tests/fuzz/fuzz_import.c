/* Any file, as a plan or a recording. */
#include <stdint.h>

#include "tests/fuzz/import_fixture.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    import_and_check((view_t){(const char *)data, size});
    return 0;
}
