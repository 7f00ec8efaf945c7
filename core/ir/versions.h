// `specialize` gives a stage's definition several versions, each known by its condition.
#pragma once

#include "core/ir/pipeline.h"

namespace pleat {

// What the directives after this `specialize` on its line apply to.
inline Term version_made_by(const Directive& specialize) {
    const Term condition = specialize.arguments.front();
    return specialize.version ? both(specialize.version, condition) : condition;
}

}  // namespace pleat
