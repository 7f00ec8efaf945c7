#pragma once

#include "core/compile/pass.h"

namespace pleat {

// A Graphviz cluster of the dependences in each body of a pipeline in combined form. The names of
// its nodes start with the title.
std::string dot_cluster(Compilation& compilation, std::string_view title);

}  // namespace pleat
