// Atomic statements as the machine's atomic instructions.
#pragma once

#include "backend/values.h"

namespace pleat {

// Whether all the atomic statements in it only update elements, each from its own old value. Unless
// all do they all take a lock, since a lock does not keep out an instruction.
bool is_lock_free(Term body);

// For one store of such a statement.
void update_atomically(IrBuilder& builder, ValueEmitter& values, Term update);

}  // namespace pleat
