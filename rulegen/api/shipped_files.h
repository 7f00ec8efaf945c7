#pragma once

#include "core/support/diagnostic.h"

namespace pleat {

// The text of `rules/`. It has a source file to itself, which is compiled again for each edit.
std::vector<SourcePtr> shipped_files();

}  // namespace pleat
