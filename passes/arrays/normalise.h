// The combined form, on which fusion and lowering work:
// - whatever loops over an array is a sweep, and every operation and every read has its own `Bind`;
// - scalars read no memory, and views are of named arrays; neither has a `Bind`;
// - nothing is computed twice in one scope, and nothing that is not used.
#pragma once

#include "core/compile/pass.h"
#include "core/ir/arrays.h"

namespace pleat {

enum class UsersOperators : bool { Keep, Expand };

// Takes any array code. A `Bind` of a view or a scalar is an abbreviation that this writes out,
// and it may give an outer name a meaning for the items that follow. So a transformation need
// only say what stands for what.
void normalise(Compilation& compilation, UsersOperators operators = UsersOperators::Keep);

// Drops the items, and the results of sweeps and branches, that nothing needs.
Body without_unused(Context& context, const Body& body);

// Whether the body of a pipeline has more than stages and the requirements on its arguments.
bool has_array_code(const Pipeline& pipeline);

inline Body top_level(const Pipeline& pipeline) {
    return {
        pipeline.body.is(Op::Block) ? values_of(pipeline.body.operands()) : Values{pipeline.body},
        {}};
}

// The term with `change` applied to each body directly inside it, under the facts that hold there.
Term map_bodies(Compilation& compilation, Term term,
                const std::function<Body(const Body&)>& change);

}  // namespace pleat
