/* Recognises the files of other load testers, so that one given as a scenario is named as such. */
#pragma once

#include "common/base/error.h"

/* Fails, saying what the file is and what to do with it, if it is one. */
bool foreign_refuse(const char *path, GBytes *content, GError **error);
