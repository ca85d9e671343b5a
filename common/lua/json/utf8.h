/* A check of UTF-8 that takes a block at a time, where GLib's takes a byte. */
#pragma once

#include "common/base/view.h"

/* NUL counts as valid. */
bool json_is_utf8(view_t text);
