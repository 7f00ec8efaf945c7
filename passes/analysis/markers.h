#pragma once

#include "core/compile/pass.h"
#include "core/compile/steps.h"

namespace pleat {

// What a `checked`, `consume` or `produce` is once its promise is of no further use.
inline Term without_marker(Compilation& compilation, Term marker) {
    const Ruleset& rules = step_rules("flatten.markers");
    if (!marker.is(Op::Produce)) return rewritten_once(compilation, rules, marker);
    const Produce whole = Produce::of(marker);
    Term body = whole.body;
    for (size_t d = whole.region.size(); d-- > 0;) {
        const Produce dimension{{{whole.variables[d]}, whole.array, {whole.region[d]}, body}};
        body = rewritten_once(compilation, rules, dimension.term());
    }
    return body;
}

}  // namespace pleat
