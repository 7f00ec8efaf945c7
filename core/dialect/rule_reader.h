#pragma once

#include "core/dialect/scope.h"

namespace pleat {

// A rule of the scope's dialect, at each combination of its types that has a typing.
DialectRule read_dialect_rule(DialectScope& scope, NodeId node);

}  // namespace pleat
