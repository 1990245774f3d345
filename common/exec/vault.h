// The files of `save` and `restore`: one for each name, in NumPy's .npy format.
#pragma once

#include "common/graph/call.h"

// It borrows the directory's path. The first save makes the directory.
sc_vault sc_vault_in(const char *directory);
