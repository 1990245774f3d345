// The release that this build belongs to.
#pragma once

#define SC_VERSION "0.1.0"
