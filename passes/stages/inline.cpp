#include "passes/analysis/stage_inliner.h"
#include "passes/passes.h"

namespace pleat {

void inline_stages(Compilation& compilation) {
    StageInliner inliner(compilation);
    std::vector<Term> items;
    for (const Term item : list_operands(Op::Block, compilation.pipeline.body)) {
        // In order, so that a long chain needs no deep recursion.
        if (item.is(Op::Define) && inliner.inlines(array_of(item))) {
            inliner.definition(array_of(item));
        } else {
            items.push_back(inliner.expanded(item));
        }
    }
    compilation.pipeline.body = block(compilation.context(), items);
}

}  // namespace pleat
