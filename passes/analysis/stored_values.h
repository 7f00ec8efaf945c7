#pragma once

#include "core/compile/pass.h"

namespace pleat {

// A read of a stored stage could give anything of its type, but the stage's definitions say more.
// Where such a value decides a coordinate of a stage or the range of an update, this clamps it to
// what they allow. That changes no result, and gives every later analysis the bounds.
Term with_bounded_coordinates(Compilation& compilation, Term stages);

}  // namespace pleat
