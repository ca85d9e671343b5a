/* The release that this is. The packaging reads it from here. */
#pragma once

#define THRONG_VERSION "0.1.0"
