// A shipped ruleset called OWNER.STEP is applied by its owner, which walks the program itself and
// hands over one node at a time. Unlike a `Rewriter`, this leaves operands as they are.
#pragma once

#include "core/rewrite/ruleset.h"

namespace pleat {

class Compilation;

const Ruleset& step_rules(std::string_view name);

// What the first rule that fits makes of the node, under no facts. Null if none does.
Term rewritten_once(const Ruleset& rules, Term node);
// The same under the facts in scope, and in sight of whoever watches the compilation.
Term rewritten_once(Compilation& compilation, const Ruleset& rules, Term node);

}  // namespace pleat
