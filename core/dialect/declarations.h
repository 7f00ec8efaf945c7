#pragma once

#include "core/dialect/scope.h"

namespace pleat {

// Adds a type, class, operator, guard or constructor to the scope's dialect. An operator that is
// declared again gains typings.
void read_declaration(DialectScope& scope, NodeId node);

}  // namespace pleat
