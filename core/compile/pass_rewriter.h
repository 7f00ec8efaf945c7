#pragma once

#include <boost/utility/base_from_member.hpp>

#include "core/compile/pass.h"

namespace pleat {

// How a pass applies a ruleset: behind the user's additions to it, and in sight of whoever watches.
class PassRewriter : private boost::base_from_member<Ruleset>, public Rewriter {
public:
    PassRewriter(Compilation& compilation, const Ruleset& rules, Origin origin = Origin::Shipped)
        : base_from_member(origin == Origin::Own ? rules : joined(compilation.additions, rules)),
          Rewriter(compilation.context(), member, compilation.oracle) {
        observe(compilation.observer());
    }
};

}  // namespace pleat
