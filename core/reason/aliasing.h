#pragma once

#include "core/term/term.h"

namespace pleat {

// A fact in the scope of storage with an `alias`. Elsewhere arrays with two names are distinct.
inline Term arrays_may_alias(Context& context) {
    return context.variable("arrays may alias", Elem::Bool);
}

}  // namespace pleat
